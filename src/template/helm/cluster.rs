//! What rendering a chart needs of a cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversation::Conversation;
use super::made_up::LiveObject;
use crate::kinds::secret;
use crate::model::{
    GroupKind, Gvk, HelmMarks, HelmRelease, Manifest, ObjectId, Problem, ReleaseId, Resource, Secrets, SetId,
};
use crate::plan::Past;
use crate::plan::scope::Filter;

/// The calls block. The namespace of an object is ignored if its kind has none.
pub trait ChartCluster: Sync {
    fn serves(&self, gvk: &Gvk) -> bool;

    /// The address of an API server for one run of Helm.
    fn address(&self, view: ChartView) -> Result<String, Problem>;

    /// Asks what these paths of a `lookup` give now, as a run of Helm would. The answers go to `view`.
    fn look_up(&self, view: ChartView, paths: &[&str]) -> Result<(), Problem>;

    /// A random text that only those know who may read the set. `None` if that does not exist yet.
    fn salt(&self) -> Option<String>;

    /// With no record, whether it exists is a guess, which its objects have to confirm.
    fn past(&self, release: &HelmRelease) -> Past;

    fn helm_record(&self, release: &ReleaseId) -> Option<HelmRecord>;

    /// The sets of the Stack that have synced one of these releases.
    fn sets_with_any(&self, releases: &[ReleaseId]) -> Vec<SetId>;

    /// Equal for clusters that look the same to `.Capabilities`.
    fn capabilities(&self) -> Result<u64, Problem>;

    /// Those that the charts have looked up or listed so far.
    fn looked_up_secrets(&self) -> LookedUpSecrets;

    /// The text without the value of any Secret that a chart has looked up.
    fn scrub(&self, text: &str) -> String;

    /// Whether one of the objects exists. `None` if the user can read none of them.
    fn has_any(&self, objects: &[ObjectId]) -> Result<Option<bool>, Problem>;

    /// At `version`, if the cluster serves that.
    fn read(&self, id: &ObjectId, version: &str) -> Result<LiveObject, Problem>;

    /// What `--regenerate` asks for.
    fn regenerated(&self) -> &[Filter];

    /// Whether the plan is to be saved, or compared with a saved one.
    fn has_saved_plan(&self) -> bool;
}

#[derive(Clone, Default)]
pub struct LookedUpSecrets {
    /// In the objects that they have rendered themselves.
    pub own: Secrets,
    pub of_others: Secrets,
}

/// How one run of Helm sees the cluster.
pub struct ChartView {
    pub release: ReleaseId,
    /// The kinds that it sees, although the cluster does not serve them yet.
    pub added: Vec<Arc<Resource>>,
    pub marks: Arc<HelmMarks>,
    pub brought: Arc<[Brought]>,
    /// `lookup` does not find these, so the chart makes them up anew.
    pub hidden: Vec<ObjectId>,
    pub conversation: Arc<Conversation>,
    /// It is told each kind that is looked up.
    pub looked_up: Arc<Mutex<BTreeSet<GroupKind>>>,
    pub answers: Arc<Mutex<Answers>>,
}

/// What a rendering has asked the cluster.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Question {
    /// The path of a request of Helm's.
    Lookup(String),
    /// An object in which the chart makes something up, at this version.
    Object(ObjectId, String),
}

/// A digest of the answer to each.
pub type Answers = BTreeMap<Question, String>;

/// An object that is applied before the chart's own, since its include is needed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Brought {
    /// With a namespace, whatever its kind.
    pub id: ObjectId,
    pub body: Value,
}

impl Brought {
    pub(super) fn of(manifest: &Manifest) -> Self {
        let id = manifest.id();
        let mut body = manifest.body.clone();
        if id.kind.is_secret() {
            secret::fold_string_data(&mut body);
        }
        Self { id, body }
    }
}

/// The latest revision of a release that Helm has installed.
#[derive(Clone)]
pub struct HelmRecord {
    pub revision: u32,
    /// Its objects, apart from hooks. Empty if they cannot be read.
    pub manifest: String,
}
