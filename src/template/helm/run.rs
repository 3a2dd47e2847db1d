//! Runs Helm.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use serde_json::Value;

use super::calls::Script;
use super::chart::{Chart, ChartSource, Crds};
use super::cluster::{Brought, ChartCluster, ChartView};
use super::conversation::Conversation;
use super::made_up::Version;
use super::output::{self, OutputFolder, without_prose};
use super::package::{self, Purpose};
use super::{SharedCharts, contents, schema};
use crate::model::{Code, GroupKind, HelmMarks, ObjectId, Problem, ReleaseId, Resource, Secrets, digest, json};
use crate::plan::Occasion;
use crate::template::program::{self, Failure};

/// The first with `--dry-run=server`, without which `lookup` finds nothing.
const OLDEST: (u32, u32) = (3, 13);
const MEMORY: &str = "/dev/shm";

pub struct Helm<'a> {
    pub cluster: Option<&'a dyn ChartCluster>,
    pub marks: Arc<HelmMarks>,
    pub secrets: &'a Secrets,
    /// What a chart makes up gets a placeholder.
    pub is_preview: bool,
    pub upgrades: &'a Upgrades,
    pub shared: &'a SharedCharts,
}

/// The releases that count as installed where there is no cluster to ask.
#[derive(Clone, Default)]
pub enum Upgrades {
    #[default]
    None,
    All,
    Of(Arc<BTreeSet<ReleaseId>>),
}

impl Upgrades {
    pub fn has(&self, release: &ReleaseId) -> bool {
        matches!(self, Self::All) || matches!(self, Self::Of(releases) if releases.contains(release))
    }
}

/// What a rendering depends on, besides the chart, its values and the cluster.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Conditions {
    /// The kinds that the chart sees, although the cluster does not serve them yet.
    pub added: Vec<Arc<Resource>>,
    /// What the chart is told, which may differ from the occasion.
    pub is_upgrade: bool,
    pub occasion: Occasion,
    pub brought: Arc<[Brought]>,
    /// Its objects that `--regenerate` names.
    pub hidden: Vec<ObjectId>,
}

/// One chart, ready to be rendered any number of times.
pub struct Invocation<'a> {
    helm: &'a Helm<'a>,
    chart: &'a Chart,
    pub(super) path: PathBuf,
    pub looked_up: Arc<Mutex<BTreeSet<GroupKind>>>,
}

impl Helm<'_> {
    pub(super) fn invocation<'a>(&'a self, chart: &'a Chart) -> Result<Invocation<'a>, Failure> {
        let path = match self.cluster {
            _ if self.is_preview => self.copy(chart, Purpose::Preview)?,
            Some(_) => self.copy(chart, Purpose::Plan)?,
            None => self.path(chart)?,
        };
        Ok(Invocation { helm: self, chart, path, looked_up: Arc::default() })
    }

    /// What the chart has as `.Values`.
    pub fn values(&self, chart: &Chart) -> Result<Value, Problem> {
        let output = self.copy(chart, Purpose::Values).and_then(|path| {
            let invocation = Invocation { helm: self, chart, path, looked_up: Arc::default() };
            invocation.run(&Conditions::default(), &chart.values, Script::new())
        });
        let output =
            output.map_err(|it| it.explain("helm", &format!("merge the values of the chart {}", chart.name)))?;
        let mut texts =
            output::manifests(output.output).into_iter().map(|it| STANDARD.decode(json::text(&it.body["data"])));
        Ok(texts.find_map(|text| serde_json::from_slice(&text.ok()?).ok()).unwrap_or_default())
    }

    /// Where the chart is on this machine. A remote one is downloaded, so that no rendering has to.
    pub(super) fn path(&self, chart: &Chart) -> Result<PathBuf, Failure> {
        let (name, repo, version) = match &chart.source {
            ChartSource::Local(path) => return Ok(path.clone()),
            ChartSource::Remote { name, repo, version } => (name, repo, version),
        };
        let pull = || {
            let folder = self.new_folder()?;
            let mut arguments = vec!["pull".into(), flag("destination", &folder)];
            arguments
                .extend(repo.iter().map(|it| flag("repo", it)).chain(version.iter().map(|it| flag("version", it))));
            arguments.extend(["--".into(), name.into()]);
            program::run("helm", &arguments, "", self.secrets)?;
            let package = fs::read_dir(folder).map_err(unusable)?.flatten().next();
            Ok(package.ok_or(Failure::Exited("it has downloaded nothing".into()))?.path())
        };
        self.shared.downloads.get_or_make(chart.source.clone(), pull)
    }

    fn copy(&self, chart: &Chart, purpose: Purpose) -> Result<PathBuf, Failure> {
        let original = self.path(chart)?;
        let values_make_up = package::may_make_up(&String::from_utf8_lossy(&chart.all_values()));
        let copy = || {
            let files = contents::read(&original).map_err(Failure::Other)?.files;
            if purpose == Purpose::Preview {
                schema::refuse_other_files(&files).map_err(Failure::Other)?;
            }
            let files = package::adapt(files, purpose, values_make_up);
            let path = self.new_folder()?.join("chart.tgz");
            package::write(&files, &path).map_err(unusable)?;
            Ok(path)
        };
        self.shared.copies.get_or_make((chart.source.clone(), purpose, values_make_up), copy)
    }

    /// It lasts as long as the charts are shared.
    fn new_folder(&self) -> Result<PathBuf, Failure> {
        let make = || OutputFolder::new(&std::env::temp_dir()).or_else(|_| OutputFolder::new(Path::new(MEMORY)));
        let parent = self.shared.folder.get_or_init(|| make().map_err(unusable)).as_ref().map_err(Failure::clone)?;
        Ok(tempfile::tempdir_in(parent.path()).map_err(unusable)?.keep())
    }
}

impl Invocation<'_> {
    /// Neither a look-alike nor a placeholder has to fit the chart's schema.
    pub fn run(&self, conditions: &Conditions, values: &str, script: Script) -> Result<Version, Failure> {
        let is_decoy = values != self.chart.values;
        match self.run_with(conditions, values, script.clone(), None) {
            Err(Failure::Exited(stderr))
                if schema::complaints(&stderr)
                    .is_some_and(|all| is_decoy || schema::are_all_about(all, &self.chart.placeholders)) =>
            {
                match self.run_with(conditions, values, script, Some("--skip-schema-validation")) {
                    // Helm has that from 3.16.
                    Err(Failure::Exited(other)) if other.contains("unknown flag") => Err(Failure::Exited(stderr)),
                    result => result,
                }
            }
            result => result,
        }
    }

    fn run_with(
        &self,
        conditions: &Conditions,
        values: &str,
        script: Script,
        more: Option<&str>,
    ) -> Result<Version, Failure> {
        let more = more.map(OsString::from);
        let Helm { shared, secrets, .. } = self.helm;
        // See `may_drop_last_line`.
        let input = format!("{values}\n");
        let Some(cluster) = self.helm.cluster else {
            let arguments = self.arguments(conditions, offline_flags(self.chart, &conditions.added).chain(more));
            let output = shared.with_permit(|| program::run("helm", &arguments, &input, secrets))?;
            return Ok(Version { output: without_prose(output), ..Version::default() });
        };
        let major_version = shared.major_version.get_or_init(|| major_version(secrets)).clone()?;
        let conversation = Arc::new(Conversation::new(conditions.occasion.revision, script));
        let view = ChartView {
            release: self.chart.release.clone(),
            added: conditions.added.clone(),
            marks: self.helm.marks.clone(),
            brought: conditions.brought.clone(),
            hidden: conditions.hidden.clone(),
            conversation: conversation.clone(),
            looked_up: self.looked_up.clone(),
        };
        let address = cluster.address(view).map_err(Failure::Other)?;
        // Helm needs no credentials, and must neither use nor fill the user's cache of discovery.
        let environment =
            [("HELM_KUBEAPISERVER", &*address), ("KUBECONFIG", "/dev/null"), ("KUBECACHEDIR", "/dev/null")];
        // In memory if it can be: what sops has decrypted must not reach a disk.
        let folder = match OutputFolder::new(Path::new(MEMORY)) {
            Err(_) if !self.chart.may_hold_plaintext => {
                Some(OutputFolder::new(&std::env::temp_dir()).map_err(unusable)?)
            }
            folder => folder.ok(),
        };
        let mut flags = vec!["--dry-run=server".into(), "--disable-openapi-validation".into()];
        flags.extend(folder.iter().map(|folder| flag("output-dir", folder.path())));
        // Without it Helm 3 makes up the capabilities. Helm 4 refuses it.
        flags.extend((major_version == 3).then(|| "--validate".into()));
        let arguments = self.arguments(conditions, flags.into_iter().chain(more));
        let log = shared.with_permit(|| program::run_with("helm", &arguments, &environment, &input, secrets))?;
        let output = match folder {
            Some(folder) => folder.collect(&log).map_err(unusable)?,
            None => without_prose(log),
        };
        Ok(Version { output, transcript: conversation.transcript() })
    }

    /// A digest of all that goes into a rendering, apart from `lookup` and the revision.
    pub fn key(&self, conditions: &Conditions) -> Result<String, Failure> {
        let Self { helm, chart, .. } = *self;
        let capabilities = match helm.cluster {
            Some(cluster) if chart.may_read_capabilities(&helm.path(chart)?) => {
                Some(cluster.capabilities().map_err(Failure::Other)?)
            }
            _ => None,
        };
        let arguments = self.arguments(conditions, offline_flags(chart, &conditions.added));
        let inputs = (arguments, &chart.values, &chart.decoy_values, helm.cluster.is_some(), capabilities);
        Ok(digest::of(format!("{inputs:?}").as_bytes()))
    }

    /// The arguments of `helm template`, with more `flags`.
    fn arguments(&self, conditions: &Conditions, flags: impl Iterator<Item = OsString>) -> Vec<OsString> {
        let chart = self.chart;
        let mut arguments = vec!["template".into()];
        arguments.extend((chart.crds != Crds::Skip).then(|| "--include-crds".into()));
        arguments.push(flag("namespace", &chart.release.namespace));
        arguments.extend(conditions.is_upgrade.then(|| "--is-upgrade".into()));
        arguments.extend(flags.chain(chart.values_files.iter().map(|file| flag("values", as_csv(file)))));
        arguments.extend(["--values=-", "--", &chart.release.name].map(OsString::from));
        arguments.push(self.path.clone().into());
        arguments
    }
}

fn unusable(error: std::io::Error) -> Failure {
    let problem = Problem::new(Code::SystemError, format!("cannot use a temporary folder: {error}"));
    Failure::Other(problem.hint("set TMPDIR to one that can be written"))
}

/// Fails if Helm is too old.
pub fn major_version(secrets: &Secrets) -> Result<u32, Failure> {
    let output = program::run("helm", &["version".into(), "--short".into()], "", secrets)?;
    let text = String::from_utf8_lossy(&output);
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
    match numbers.next().zip(numbers.next()) {
        Some(version) if version >= OLDEST => Ok(version.0),
        _ => {
            let found = text.lines().next().unwrap_or("unknown");
            let (major, minor) = OLDEST;
            let message = format!("kubeplan needs Helm {major}.{minor} or later, and this one is {found}");
            Err(Failure::Other(Problem::new(Code::ProgramFailed, message).hint("put a newer helm on PATH")))
        }
    }
}

/// Helm 4 reads values through a buffer of 4,096 bytes. It ignores a last line that has no line break and ends where
/// the buffer does.
pub fn may_drop_last_line(values: &[u8]) -> bool {
    values.rsplit(|byte| *byte == b'\n').next().is_some_and(|line| line.len() >= 4096)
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
