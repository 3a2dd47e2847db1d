//! What the sets of a Stack share, so that Helm does nothing twice: downloads, and renderings that are the same anywhere.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::Semaphore;

use super::chart::ChartSource;
use crate::template::parallel;
use crate::template::program::Failure;

pub struct SharedCharts {
    /// Helm takes tens of megabytes, and spends some of its time waiting for a lookup.
    permits: Semaphore,
    pub(super) major_version: OnceLock<Result<u32, Failure>>,
    /// Each remote chart's package, in a folder of its own. `None` if there is nowhere to put it.
    pub(super) packages: Memo<ChartSource, Result<Option<Package>, Failure>>,
    /// By a digest of all that goes into them. `None` for one that cannot be shared.
    pub(super) renderings: Option<Memo<String, Option<Rendering>>>,
}

pub type Package = Arc<(PathBuf, TempDir)>;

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
