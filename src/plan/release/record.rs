//! What the inventory remembers of a release.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{HelmRelease, Manifest, ObjectId, ReleaseId};
use crate::plan::fingerprint::Fingerprint;

/// The objects whose change sets off a group of hooks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum ReleaseKey {
    Chart(ReleaseId),
    /// All that no chart rendered, for the Helm hooks among them.
    Manifests,
    /// Everything, for Argo CD's hooks.
    Set,
}

pub type ReleaseRecords = BTreeMap<ReleaseKey, ReleaseRecord>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReleaseRecord {
    /// False until its first install has succeeded.
    pub installed: bool,
    pub progress: ReleaseProgress,
    /// Salted digests: of its chart and values (with no chart, of its install hooks), and of the hooks that an upgrade runs.
    pub inputs: String,
    pub hooks: String,
    /// The SHA-256 of each of its charts that was downloaded. Empty if that is not known.
    #[serde(skip_serializing_if = "is_default")]
    pub packages: Vec<String>,
    /// What its hooks may have left in the cluster, each as `KIND.GROUP/NAMESPACE/NAME`.
    pub hook_objects: BTreeSet<String>,
    pub has_delete_hooks: bool,
    /// The number of its latest install, upgrade or rollback. Zero counts as the first.
    #[serde(skip_serializing_if = "is_default")]
    pub revision: u32,
    /// After a rollback, the earlier revision whose objects it has.
    #[serde(skip_serializing_if = "is_default")]
    pub restored_revision: Option<u32>,
    /// Its objects whose names are made up. During an upgrade, those from before it follow.
    #[serde(skip_serializing_if = "is_default")]
    pub random_names: Vec<ObjectId>,
    /// Some of its objects may still have the made-up annotations of an earlier revision.
    #[serde(skip_serializing_if = "is_default")]
    pub has_old_annotations: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_empty_chart: bool,
    /// The names of the CRDs that its charts bring. `None` if that is not known.
    #[serde(skip_serializing_if = "is_default")]
    pub crds: Option<BTreeSet<String>>,
}

/// How far its last install, upgrade or delete came.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ReleaseProgress {
    Begun,
    PreHooksDone,
    #[default]
    Done,
    PreDeleteHooksDone,
}

impl ReleaseKey {
    pub fn of(manifest: &Manifest) -> Self {
        manifest.release.clone().map_or(Self::Manifests, Self::Chart)
    }
}

impl ReleaseRecord {
    /// For a release that a rollback has dropped, and of which it may have left some objects.
    pub(in crate::plan) fn of_leftovers() -> Self {
        Self::default()
    }

    /// With only the inputs of a release, as the set with this label records them.
    pub fn of_inputs(label: &str, release: &HelmRelease) -> Self {
        let seal = || Fingerprint::of_secret(&release.inputs).seal(label).predicted;
        let inputs = release.sealed_inputs.clone().unwrap_or_else(seal);
        Self { inputs, packages: release.packages.clone(), ..Self::default() }
    }

    pub fn has_same_inputs(&self, other: &Self) -> bool {
        let is_unknown = self.packages.is_empty() || other.packages.is_empty();
        self.inputs == other.inputs && (is_unknown || self.packages == other.packages)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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

impl From<ReleaseKey> for String {
    fn from(key: ReleaseKey) -> Self {
        key.to_string()
    }
}

impl TryFrom<String> for ReleaseKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match (text.as_str(), text.split_once('/')) {
            (_, Some((namespace, name))) => {
                Ok(Self::Chart(ReleaseId { namespace: namespace.into(), name: name.into() }))
            }
            ("manifests", _) => Ok(Self::Manifests),
            ("set", _) => Ok(Self::Set),
            _ => Err("it names no release"),
        }
    }
}
