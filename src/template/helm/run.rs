//! Runs Helm. The sets of a Stack share downloads, and renderings that are the same anywhere, so it does nothing twice.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::Hash;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread::ScopedJoinHandle;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::Semaphore;

use super::chart::{Chart, ChartSource, Crds};
use super::output::{OutputFolder, without_prose};
use crate::model::{Code, Gvk, HelmMarks, ObjectId, Problem, ReleaseId, Resource, Secrets, SetId, digest};
use crate::template::parallel;
use crate::template::program::{self, Failure};

/// The first with `--dry-run=server`, without which `lookup` finds nothing.
const OLDEST: (u32, u32) = (3, 13);

pub struct Helm<'a> {
    pub(super) cluster: Option<&'a dyn ChartCluster>,
    marks: Arc<HelmMarks>,
    secrets: &'a Secrets,
    renders_twice: bool,
    shared: &'a SharedCharts,
}

/// What a rendering depends on, besides the chart, its values and the cluster.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Conditions {
    /// The kinds that the chart sees, although the cluster does not serve them yet.
    pub added: Vec<Arc<Resource>>,
    pub is_upgrade: bool,
}

impl<'a> Helm<'a> {
    pub fn new(
        cluster: Option<&'a dyn ChartCluster>,
        marks: HelmMarks,
        secrets: &'a Secrets,
        renders_twice: bool,
        shared: &'a SharedCharts,
    ) -> Self {
        Self { cluster, marks: marks.into(), secrets, renders_twice: renders_twice || cluster.is_some(), shared }
    }

    /// Where the chart is on this machine. A remote one is downloaded, so that no rendering has to. With nowhere to put
    /// it, each of them does.
    pub(super) fn path(&self, chart: &Chart) -> Result<Option<PathBuf>, Failure> {
        let name = match &chart.source {
            ChartSource::Local(path) => return Ok(Some(path.clone())),
            ChartSource::Remote { name, .. } => name,
        };
        let pull = || {
            let Ok(folder) = tempfile::tempdir() else { return Ok(None) };
            let mut arguments = vec!["pull".into(), flag("destination", folder.path())];
            arguments.extend(remote_flags(&chart.source).chain(["--".into(), name.into()]));
            program::run("helm", &arguments, "", self.secrets)?;
            let package = fs::read_dir(&folder).into_iter().flatten().flatten().next();
            Ok(package.map(|package| Arc::new((package.path(), folder))))
        };
        Ok(self.shared.packages.get_or_make(chart.source.clone(), pull)?.map(|package| package.0.clone()))
    }

    /// Another cluster's rendering will do if it looked nothing up, and made nothing up: no two clusters get one password.
    pub(super) fn render(&self, chart: &Chart, conditions: &Conditions) -> Result<Rendering, Failure> {
        let renderings = match &self.shared.renderings {
            Some(renderings) if self.renders_twice => renderings,
            _ => return self.render_anew(chart, conditions),
        };
        let mut own = None;
        let shared = renderings.get_or_make(self.key(chart, conditions)?, || {
            let rendering = own.insert(self.render_anew(chart, conditions)).as_ref().ok()?;
            let is_stable = rendering.second_render.as_ref() == Some(&rendering.output);
            (is_stable && !self.cluster.is_some_and(ChartCluster::was_looked_up)).then(|| rendering.clone())
        });
        own.or(shared.map(Ok)).unwrap_or_else(|| self.render_anew(chart, conditions))
    }

    /// A digest of all that goes into a rendering, apart from `lookup`.
    fn key(&self, chart: &Chart, conditions: &Conditions) -> Result<String, Failure> {
        let path = self.path(chart)?;
        let capabilities = match (self.cluster, &path) {
            (Some(_), Some(path)) if !chart.may_read_capabilities(path) => None,
            (cluster, _) => cluster.map(ChartCluster::capabilities).transpose().map_err(Failure::Other)?,
        };
        let arguments = self.arguments(chart, conditions, offline_flags(chart, &conditions.added))?;
        let inputs = (arguments, &chart.values, &chart.decoy_values, self.cluster.is_some(), capabilities);
        Ok(digest::of(format!("{inputs:?}").as_bytes()))
    }

    /// Renders with the values, with them again, and with the decoys, all at once. An output that is the one of the
    /// last sync has nothing random in it, so where that may be so, the second rendering waits for the first.
    fn render_anew(&self, chart: &Chart, conditions: &Conditions) -> Result<Rendering, Failure> {
        let template = |values: &String| {
            // See `may_drop_last_line`.
            let input = format!("{values}\n");
            if let Some(cluster) = self.cluster {
                return self.template_against(cluster, chart, conditions, &input);
            }
            let arguments = self.arguments(chart, conditions, offline_flags(chart, &conditions.added))?;
            self.shared.with_permit(|| program::run("helm", &arguments, &input, self.secrets)).map(without_prose)
        };
        let synced = self.cluster.filter(|cluster| cluster.knows_outputs(&chart.release));
        std::thread::scope(|scope| {
            let spawn = |values| scope.spawn(move || template(values));
            let second_render = (self.renders_twice && synced.is_none()).then(|| spawn(&chart.values));
            let decoy = chart.decoy_values.as_ref().map(spawn);
            let join = |thread: ScopedJoinHandle<_>| thread.join().unwrap_or_else(|panic| resume_unwind(panic));
            let output = template(&chart.values)?;
            let second_render = match synced {
                Some(cluster) if cluster.has_output(&chart.release, &digest::of(&output)) => Some(output.clone()),
                Some(_) => Some(template(&chart.values)?),
                None => second_render.map(join).transpose()?,
            };
            Ok(Rendering { output, second_render, decoy: decoy.map(join).and_then(Result::ok) })
        })
    }

    fn template_against(
        &self,
        cluster: &dyn ChartCluster,
        chart: &Chart,
        conditions: &Conditions,
        values: &str,
    ) -> Result<Vec<u8>, Failure> {
        let major_version = self.shared.major_version.get_or_init(|| major_version(self.secrets)).clone()?;
        let address = cluster.address(&chart.release, &conditions.added, &self.marks).map_err(Failure::Other)?;
        // Helm needs no credentials, and must neither use nor fill the user's cache of discovery.
        let environment =
            [("HELM_KUBEAPISERVER", &*address), ("KUBECONFIG", "/dev/null"), ("KUBECACHEDIR", "/dev/null")];
        let unusable =
            |error| Failure::Other(Problem::new(Code::SystemError, format!("cannot use a temporary folder: {error}")));
        // In memory if it can be: what sops has decrypted must not reach a disk.
        let folder = match OutputFolder::new(Path::new("/dev/shm")) {
            Err(_) if !chart.may_hold_plaintext => Some(OutputFolder::new(&std::env::temp_dir()).map_err(unusable)?),
            folder => folder.ok(),
        };
        let mut flags = vec!["--dry-run=server".into(), "--disable-openapi-validation".into()];
        flags.extend(folder.iter().map(|folder| flag("output-dir", folder.path())));
        // Without it Helm 3 makes up the capabilities. Helm 4 refuses it.
        flags.extend((major_version == 3).then(|| "--validate".into()));
        let arguments = self.arguments(chart, conditions, flags.into_iter())?;
        let log =
            self.shared.with_permit(|| program::run_with("helm", &arguments, &environment, values, self.secrets))?;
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
    ) -> Result<Vec<OsString>, Failure> {
        let mut arguments = vec!["template".into()];
        arguments.extend((chart.crds != Crds::Skip).then(|| "--include-crds".into()));
        arguments.push(flag("namespace", &chart.release.namespace));
        arguments.extend(conditions.is_upgrade.then(|| "--is-upgrade".into()));
        arguments.extend(flags.chain(chart.values_files.iter().map(|file| flag("values", as_csv(file)))));
        let path = self.path(chart)?;
        if path.is_none() {
            arguments.extend(remote_flags(&chart.source));
        }
        arguments.extend(["--values=-", "--", &chart.release.name].map(OsString::from));
        arguments.push(path.map_or(chart.name.clone().into(), PathBuf::into_os_string));
        Ok(arguments)
    }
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

/// What rendering a chart needs to know of a cluster. The calls block.
pub trait ChartCluster: Sync {
    fn serves(&self, gvk: &Gvk) -> bool;

    /// The address of an API server for Helm, at which a chart of `release` sees the `added` kinds too, and the
    /// `marks` on what it looks up.
    fn address(&self, release: &ReleaseId, added: &[Arc<Resource>], marks: &Arc<HelmMarks>) -> Result<String, Problem>;

    fn is_installed(&self, release: &ReleaseId) -> Installed;

    /// The sets of the Stack that have synced one of these releases.
    fn sets_with_any(&self, releases: &[ReleaseId]) -> Vec<SetId>;

    /// Whether the inventory has the digests of what the release's charts printed when it was last synced.
    fn knows_outputs(&self, release: &ReleaseId) -> bool;

    fn has_output(&self, release: &ReleaseId, digest: &str) -> bool;

    /// Equal for clusters that look the same to `.Capabilities`.
    fn capabilities(&self) -> Result<u64, Problem>;

    /// Whether any chart has called `lookup` so far.
    fn was_looked_up(&self) -> bool;

    /// Those of other sets and of plain manifests that the charts have looked up so far.
    fn looked_up_secrets(&self) -> Secrets;

    /// Whether one of the objects exists. `None` if the user can read none of them.
    fn has_any(&self, objects: &[ObjectId]) -> Result<Option<bool>, Problem>;
}

pub enum Installed {
    Recorded(bool),
    /// There is no record, so the release is installed if some of its objects exist.
    Guessed(bool),
}

pub struct SharedCharts {
    /// Helm takes tens of megabytes, and spends some of its time waiting for a lookup.
    permits: Semaphore,
    major_version: OnceLock<Result<u32, Failure>>,
    /// Each remote chart's package, in a folder of its own. `None` if there is nowhere to put it.
    packages: Memo<ChartSource, Result<Option<Package>, Failure>>,
    /// By a digest of all that goes into them. `None` for one that cannot be shared.
    renderings: Option<Memo<String, Option<Rendering>>>,
}

type Package = Arc<(PathBuf, TempDir)>;

#[derive(Clone)]
pub struct Rendering {
    pub output: Vec<u8>,
    /// For a plan, a second rendering, which shows what the chart makes up anew each time.
    pub second_render: Option<Vec<u8>>,
    /// A rendering with the look-alikes, if the chart accepts them.
    pub decoy: Option<Vec<u8>>,
}

impl SharedCharts {
    pub fn new(has_several_clusters: bool) -> Self {
        Self {
            permits: Semaphore::new(2 * parallel::cores()),
            major_version: OnceLock::new(),
            packages: Memo::default(),
            renderings: has_several_clusters.then(Memo::default),
        }
    }

    /// Blocks while too many are rendering.
    fn with_permit<T>(&self, render: impl FnOnce() -> T) -> T {
        let _permit = futures::executor::block_on(self.permits.acquire());
        render()
    }
}

impl Default for SharedCharts {
    fn default() -> Self {
        Self::new(false)
    }
}

/// Each value is made once. Other threads that want it wait.
struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> V {
        let cell = self.0.lock().entry(key).or_default().clone();
        cell.get_or_init(make).clone()
    }
}
