//! What the sets of a Stack share, so that Helm does nothing twice: downloads, and renderings that are the same anywhere.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::chart::ChartSource;
use super::made_up::Version;
use super::output::OutputFolder;
use super::package::Purpose;
use crate::template::parallel;
use crate::template::program::Failure;

pub struct SharedCharts {
    /// Helm takes tens of megabytes, and spends some of its time waiting for a lookup.
    permits: Semaphore,
    pub(super) major_version: OnceLock<Result<u32, Failure>>,
    /// It holds the downloads and the copies.
    pub(super) folder: OnceLock<Result<OutputFolder, Failure>>,
    pub(super) downloads: Memo<ChartSource, Result<PathBuf, Failure>>,
    /// Also by whether the user's values make something up.
    pub(super) copies: Memo<(ChartSource, Purpose, bool), Result<PathBuf, Failure>>,
    /// With their decoys, by a digest of all that goes into them. `None` for one that cannot be shared.
    pub(super) renderings: Option<Memo<String, Option<WithDecoy>>>,
}

pub type WithDecoy = (Version, Option<Version>);

impl SharedCharts {
    pub fn new(has_several_clusters: bool) -> Self {
        Self {
            permits: Semaphore::new(2 * parallel::cores()),
            major_version: OnceLock::new(),
            folder: OnceLock::new(),
            downloads: Memo::default(),
            copies: Memo::default(),
            renderings: has_several_clusters.then(Memo::default),
        }
    }

    /// Blocks while too many are rendering.
    pub(super) fn with_permit<T>(&self, render: impl FnOnce() -> T) -> T {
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
pub struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> V {
        let cell = self.0.lock().entry(key).or_default().clone();
        cell.get_or_init(make).clone()
    }
}
