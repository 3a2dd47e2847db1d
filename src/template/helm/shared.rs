//! What all the sets of a command share, so that no chart is read twice and Helm does nothing twice.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tokio::sync::Semaphore;

use super::loaded::{ChartSource, LoadedChart};
use super::made_up::Version;
use super::package::Purpose;
use super::stored::StoredRenderings;
use crate::model::parallel::{self, Memo};
use crate::model::{Code, HelmRelease, Problem, Secrets, SetId, digest};
use crate::plan::ReleaseRecord;
use crate::template::program::{self, Failure};
use crate::template::sources::Cache;
use crate::template::temp_folder::{TempFolder, unusable};

/// The first with `--dry-run=server`, without which `lookup` finds nothing.
const OLDEST: (u32, u32) = (3, 13);

pub struct SharedCharts {
    /// Helm takes tens of megabytes, and spends some of its time waiting for a lookup.
    permits: Semaphore,
    version: OnceLock<Result<String, Failure>>,
    programs: OnceLock<Option<String>>,
    /// It holds the copies.
    folder: OnceLock<Result<TempFolder, Problem>>,
    /// Also by all that decides which files it has, and whether those may be read.
    pub(super) charts: Memo<(ChartSource, String), Result<Arc<LoadedChart>, Problem>>,
    /// By the digest of the chart, and whether the user's values make something up.
    pub(super) copies: Memo<(String, Purpose, bool), Result<PathBuf, Failure>>,
    /// `None` if every chart is to be rendered, as with `--recheck`.
    pub(super) reused: Option<Reused>,
}

/// Renderings by a digest of all that goes into them.
pub struct Reused {
    /// Those of this command. `None` for one that another cluster or side cannot have.
    pub own: Memo<String, Option<Arc<Runs>>>,
    pub stored: StoredRenderings,
}

/// What Helm has printed for one rendering.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Runs {
    pub first: Version,
    /// With the same values, if that differs.
    pub second: Option<Version>,
    /// With the look-alikes, if the chart accepts them.
    pub decoy: Option<Version>,
}

impl SharedCharts {
    /// With no `cache`, no rendering is skipped.
    pub fn new(cache: Option<Cache>) -> Self {
        Self {
            permits: Semaphore::new(2 * parallel::cores()),
            version: OnceLock::new(),
            programs: OnceLock::new(),
            folder: OnceLock::new(),
            charts: Memo::default(),
            copies: Memo::default(),
            reused: cache.map(|cache| Reused { own: Memo::default(), stored: StoredRenderings::new(cache) }),
        }
    }

    /// What the inventory of a set stores for the inputs of a release.
    pub fn seal(&self, release: &HelmRelease, set: &SetId, salt: Option<&str>) -> String {
        let seal = || ReleaseRecord::of_inputs(&set.label(), release).inputs;
        let Some((Reused { stored, .. }, salt)) = self.reused.as_ref().zip(salt) else { return seal() };
        let inputs = format!("seal {salt} {set} {}", release.inputs);
        stored.read(&inputs, |_| Some(Vec::new())).unwrap_or_else(|| {
            let sealed = seal();
            stored.write(&inputs, Default::default(), None, &sealed);
            sealed
        })
    }

    /// Blocks while too many are rendering.
    pub(super) fn with_permit<T>(&self, render: impl FnOnce() -> T) -> T {
        let _permit = futures::executor::block_on(self.permits.acquire());
        render()
    }

    /// It lasts as long as the charts are shared.
    pub(super) fn new_folder(&self) -> Result<PathBuf, Problem> {
        let parent = self.folder.get_or_init(TempFolder::new).as_ref().map_err(Problem::clone)?;
        Ok(tempfile::tempdir_in(parent.path()).map_err(unusable)?.keep())
    }

    /// Fails if Helm is too old.
    pub fn major_version(&self) -> Result<u32, Failure> {
        let text = self.version()?;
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

    /// What tells this Helm and this kubeplan from any other, with the settings that Helm reads from the environment.
    pub(super) fn programs(&self) -> Option<&str> {
        let identify = || {
            let helm = program::find("helm")?;
            let (start, is_whole) = start_of(&helm)?;
            // A script or the shim of a version manager stays the same when the Helm behind it changes.
            let is_shim = is_whole || helm.canonicalize().ok()?.file_name()? != "helm";
            let version = if is_shim { self.version().ok()? } else { "" };
            let own = start_of(&std::env::current_exe().ok()?)?.0;
            let is_setting = |name: &str| name == "TZ" || name.starts_with("HELM_");
            let mut settings =
                Vec::from_iter(std::env::vars_os().filter(|(name, _)| is_setting(&name.to_string_lossy())));
            settings.sort();
            Some(format!("{start} {version} {own} {settings:?}"))
        };
        self.programs.get_or_init(identify).as_deref()
    }

    fn version(&self) -> Result<&str, Failure> {
        let ask = || program::run("helm", &["version".into(), "--short".into()], "", &Secrets::default());
        self.version.get_or_init(|| Ok(String::from_utf8_lossy(&ask()?).into())).as_deref().map_err(Failure::clone)
    }
}

impl Default for SharedCharts {
    fn default() -> Self {
        Self::new(Some(Cache::default()))
    }
}

/// A digest of a program's length and start, where the linker puts the ID of its build, and whether that is all of it.
fn start_of(path: &Path) -> Option<(String, bool)> {
    const LENGTH: u64 = 1 << 20;
    let file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len();
    let mut bytes = length.to_le_bytes().to_vec();
    file.take(LENGTH).read_to_end(&mut bytes).ok()?;
    Some((digest::of(&bytes), length <= 16 * LENGTH))
}
