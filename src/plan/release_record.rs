//! What the inventory remembers of a release.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::ReleaseId;

/// The objects whose change sets off a group of hooks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ReleaseKey {
    Chart(ReleaseId),
    /// All that no chart rendered, for the Helm hooks among them.
    Manifests,
    /// Everything, for Argo CD's hooks.
    Set,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReleaseRecord {
    /// False until its first install has succeeded.
    pub installed: bool,
    pub progress: Progress,
    /// Salted digests: of its chart and values (with no chart, of its install hooks), and of the hooks that an upgrade runs.
    pub inputs: String,
    pub hooks: String,
    /// What its hooks may have left in the cluster, each as `KIND.GROUP/NAMESPACE/NAME`.
    pub hook_objects: BTreeSet<String>,
    pub has_delete_hooks: bool,
}

/// How far its last install, upgrade or delete came.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Progress {
    Begun,
    PreHooksDone,
    #[default]
    Done,
    PreDeleteHooksDone,
}

/// Its key in the inventory.
impl fmt::Display for ReleaseKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Chart(id) => id.fmt(f),
            Self::Manifests => f.write_str("manifests"),
            Self::Set => f.write_str("set"),
        }
    }
}
