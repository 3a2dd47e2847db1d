//! What rendering a chart needs to know of a cluster.

use std::sync::Arc;

use crate::model::{Gvk, HelmMarks, ObjectId, Problem, ReleaseId, Resource, Secrets, SetId};

/// The calls block.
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
