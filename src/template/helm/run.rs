//! Runs Helm.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tempfile::TempDir;

use super::chart::{Chart, ChartSource, Crds};
use super::cluster::ChartCluster;
use super::output::without_prose;
use super::output_folder::OutputFolder;
use crate::model::{Code, HelmMarks, Problem, Resource, Secrets};
use crate::template::program::{self, Failure};

/// The first with `--dry-run=server`, without which `lookup` finds nothing.
const OLDEST: (u32, u32) = (3, 13);

pub struct Helm<'a> {
    pub(super) cluster: Option<&'a dyn ChartCluster>,
    marks: Arc<HelmMarks>,
    secrets: &'a Secrets,
    renders_twice: bool,
    major_version: OnceLock<Result<u32, Failure>>,
    /// Each remote chart's package, in a folder of its own.
    pulled: HashMap<ChartSource, (PathBuf, TempDir)>,
}

/// What a rendering depends on, besides the chart, its values and the cluster.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Conditions {
    /// The kinds that the chart sees, although the cluster does not serve them yet.
    pub added: Vec<Arc<Resource>>,
    pub is_upgrade: bool,
}

pub struct Rendering {
    pub output: Vec<u8>,
    /// For a plan, a second rendering, which shows what the chart makes up anew each time.
    pub again: Option<Vec<u8>>,
    /// A rendering with the look-alikes, if the chart accepts them.
    pub decoy: Option<Vec<u8>>,
}

impl<'a> Helm<'a> {
    pub fn new(
        cluster: Option<&'a dyn ChartCluster>,
        marks: HelmMarks,
        secrets: &'a Secrets,
        renders_twice: bool,
    ) -> Self {
        let renders_twice = renders_twice || cluster.is_some();
        Self {
            cluster,
            marks: marks.into(),
            secrets,
            renders_twice,
            major_version: OnceLock::new(),
            pulled: HashMap::new(),
        }
    }

    /// Downloads a remote chart, so that no rendering has to. With nowhere to put it, each of them does.
    pub(super) fn pull(&mut self, chart: &Chart) -> Result<(), Failure> {
        let (None, ChartSource::Remote { name, .. }) = (self.path(chart), &chart.source) else { return Ok(()) };
        let Ok(folder) = tempfile::tempdir() else { return Ok(()) };
        let mut arguments = vec!["pull".into(), flag("destination", folder.path())];
        arguments.extend(remote_flags(&chart.source).chain(["--".into(), name.into()]));
        program::run("helm", &arguments, "", self.secrets)?;
        if let Some(package) = fs::read_dir(&folder).into_iter().flatten().flatten().next() {
            self.pulled.insert(chart.source.clone(), (package.path(), folder));
        }
        Ok(())
    }

    /// Where the chart is on this machine.
    pub(super) fn path<'b>(&'b self, chart: &'b Chart) -> Option<&'b Path> {
        match &chart.source {
            ChartSource::Local(path) => Some(path),
            remote => self.pulled.get(remote).map(|(package, _)| &**package),
        }
    }

    /// Renders with the values, with them again, and with the decoys, all at once.
    pub(super) fn render(&self, chart: &Chart, conditions: &Conditions) -> Result<Rendering, Failure> {
        let template = |values: &String| match self.cluster {
            Some(cluster) => self.template_against(cluster, chart, conditions, values),
            None => {
                let arguments = self.arguments(chart, conditions, offline_flags(chart, &conditions.added));
                program::run("helm", &arguments, values, self.secrets).map(without_prose)
            }
        };
        let (output, [again, decoy]) = std::thread::scope(|scope| {
            let others = [self.renders_twice.then_some(&chart.values), chart.decoy_values.as_ref()]
                .map(|values| values.map(|values| scope.spawn(|| template(values))));
            let output = template(&chart.values);
            (output, others.map(|thread| Some(thread?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))))
        });
        Ok(Rendering { output: output?, again: again.transpose()?, decoy: decoy.and_then(Result::ok) })
    }

    fn template_against(
        &self,
        cluster: &dyn ChartCluster,
        chart: &Chart,
        conditions: &Conditions,
        values: &str,
    ) -> Result<Vec<u8>, Failure> {
        let major_version = self.major_version.get_or_init(|| self.check_version()).clone()?;
        let address = cluster.address(&chart.release, &conditions.added, &self.marks).map_err(Failure::Other)?;
        // Helm needs no credentials, and must neither use nor fill the user's cache of discovery.
        let environment =
            [("HELM_KUBEAPISERVER", &*address), ("KUBECONFIG", "/dev/null"), ("KUBECACHEDIR", "/dev/null")];
        let unusable =
            |error| Failure::Other(Problem::new(Code::SystemError, format!("cannot use a temporary folder: {error}")));
        let folder = match OutputFolder::in_memory() {
            Err(_) if !chart.may_hold_plaintext => Some(OutputFolder::on_disk().map_err(unusable)?),
            folder => folder.ok(),
        };
        let mut flags = vec!["--dry-run=server".into(), "--disable-openapi-validation".into()];
        flags.extend(folder.iter().map(|folder| flag("output-dir", folder.path())));
        // Without it Helm 3 makes up the capabilities. Helm 4 refuses it.
        flags.extend((major_version == 3).then(|| "--validate".into()));
        let arguments = self.arguments(chart, conditions, flags.into_iter());
        let log = program::run_with("helm", &arguments, &environment, values, self.secrets)?;
        match folder {
            Some(folder) => folder.collect(&log).map_err(unusable),
            None => Ok(without_prose(log)),
        }
    }

    /// The arguments of `helm template`, with more `flags`.
    fn arguments(
        &self,
        chart: &Chart,
        conditions: &Conditions,
        flags: impl Iterator<Item = OsString>,
    ) -> Vec<OsString> {
        let mut arguments = vec!["template".into()];
        arguments.extend((chart.crds != Crds::Skip).then(|| "--include-crds".into()));
        arguments.push(flag("namespace", &chart.release.namespace));
        arguments.extend(conditions.is_upgrade.then(|| "--is-upgrade".into()));
        arguments.extend(flags.chain(chart.values_files.iter().map(|file| flag("values", as_csv(file)))));
        let path = self.path(chart);
        if path.is_none() {
            arguments.extend(remote_flags(&chart.source));
        }
        arguments.extend(["--values=-", "--", &chart.release.name].map(OsString::from));
        arguments.push(path.map_or(chart.name.as_ref(), Path::as_os_str).into());
        arguments
    }

    fn check_version(&self) -> Result<u32, Failure> {
        let output = program::run("helm", &["version".into(), "--short".into()], "", self.secrets)?;
        let text = String::from_utf8_lossy(&output);
        let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
        match numbers.next().zip(numbers.next()) {
            Some(version) if version >= OLDEST => Ok(version.0),
            _ => {
                let (found, (major, minor)) = (text.lines().next().unwrap_or("unknown"), OLDEST);
                let message = format!("kubeplan needs Helm {major}.{minor} or later, and this one is {found}");
                Err(Failure::Other(Problem::new(Code::ProgramFailed, message).hint("put a newer helm on PATH")))
            }
        }
    }
}

fn remote_flags(source: &ChartSource) -> impl Iterator<Item = OsString> {
    let flags = match source {
        ChartSource::Remote { repo, version, .. } => vec![("repo", repo), ("version", version)],
        ChartSource::Local(_) => Vec::new(),
    };
    flags.into_iter().filter_map(|(name, value)| Some(flag(name, value.as_ref()?)))
}

fn offline_flags(chart: &Chart, added: &[Arc<Resource>]) -> impl Iterator<Item = OsString> {
    let added = added.iter().flat_map(|it| [it.gvk.api_version(), format!("{}/{}", it.gvk.api_version(), it.gvk.kind)]);
    let api_versions = chart.api_versions.iter().cloned().chain(added).map(|version| flag("api-versions", version));
    chart.kube_version.iter().map(|version| flag("kube-version", version)).chain(api_versions)
}

/// In one argument, so that no value can pass for a flag.
fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut flag = OsString::from(format!("--{name}="));
    flag.push(value);
    flag
}

/// Helm reads `--values` as a line of CSV.
fn as_csv(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('"', "\"\""))
}
