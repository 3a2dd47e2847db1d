//! A plan: its steps, in phases.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use json_patch::PatchOperation;
use serde_json::Value;

use super::fields::others::LeftToOthers;
use super::fingerprint::Fingerprint;
use super::scope::Filter;
use super::{DesiredIndex, Inventory, ReleaseKey, ReleaseRecord};
use crate::kinds::{cascade, workload};
use crate::model::kind::{API_SERVICE, RBAC};
use crate::model::{
    Change, Cleanup, Found, GroupKind, HookEvent, KeptReason, Live, MadeUp, ObjectId, OwnerReference, Problem,
    ReleaseId, SetId, Target,
};
use crate::ssa::Takeover;

#[derive(Debug, Default)]
pub struct Plan {
    /// Creates, updates and replaces, and the destroys that they cannot do without. Each follows only some of the
    /// earlier ones, so that releases do not wait for each other.
    pub phases: Vec<Phase>,
    /// The destroys and releases of pruned members, and delete hooks: last, in order, and only if all else succeeded.
    pub teardown: Vec<Phase>,
    /// Every ordinary object that the set holds afterwards, and the hooks that can be awaited.
    pub members: BTreeMap<DesiredIndex, Member>,
    /// The members that are awaited even without `--wait`.
    pub awaited: BTreeSet<DesiredIndex>,
    /// With `--wait`, a release has succeeded once these members are ready, whatever becomes of the others.
    pub records_once_ready: Vec<(Vec<DesiredIndex>, (ReleaseKey, ReleaseRecord))>,
    pub unchanged: usize,
    /// How many changes a partial sync leaves for later.
    pub pending: usize,
    /// In a Stack, the `--only` filters that match no object of this set.
    pub unused_filters: Vec<Filter>,
    /// The members that stay until another set of the Stack takes them over.
    pub handed_over: Vec<(ObjectId, SetId)>,
    /// What a rollback leaves as it is.
    pub kept: Vec<(ObjectId, KeptReason)>,
    /// Why some of that is refused. The run fails with these once it has done the rest.
    pub unrestored: Vec<Problem>,
    /// `--create-namespace` has work to do.
    pub creates_namespace: bool,
    /// The inventory gets another `deny`, `allow` or `confirm`, even if there is no step.
    pub changes_policy: bool,
    /// While the plan runs: it covers both what the set holds and what it will hold.
    pub inventory_during: Inventory,
    /// Once the plan has succeeded.
    pub inventory_after: Inventory,
    /// Our admission webhooks by name, each with its configuration.
    pub webhooks: BTreeMap<String, ObjectId>,
    /// Some kinds could not be searched for what the garbage collector deletes.
    pub has_unknown_dependents: bool,
    /// The chart and the values of each release that makes up a part of a step, which its fingerprint has to leave out.
    pub random_charts: BTreeMap<String, Fingerprint>,
    /// The rest of those parts, if the plan is saved or compared with a saved one.
    pub random_fields: BTreeMap<ObjectId, RandomFields>,
    /// The Secrets that get new made-up values, which another chart may look up.
    pub may_copy: BTreeSet<ObjectId>,
    /// The objects that it creates under a name that is made up, each with its number among those of the template.
    pub random_names: HashMap<ObjectId, usize>,
    /// What each release keeps and renews.
    pub made_up: Vec<(ReleaseId, MadeUp)>,
    /// The `NOTES.txt` of each release that it installs or upgrades, masked.
    pub notes: Vec<(ReleaseId, String)>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
}

/// The fields of one object in which its chart makes something up.
#[derive(Clone, Copy, Debug)]
pub struct RandomFields {
    /// Of all in them that is not made up, and of the values that `--regenerate` replaces.
    pub fingerprint: Fingerprint,
    /// One of them gets a value that the cluster does not have.
    pub renews: bool,
}

#[derive(Debug, Default)]
pub struct Phase {
    /// The phases that must have ended before it begins, by their index.
    pub follows: BTreeSet<usize>,
    /// The members that must be ready then.
    pub waits_for: BTreeSet<DesiredIndex>,
    /// The Jobs of hooks that were left running.
    pub awaits_end_of: Vec<Found>,
    pub steps: Vec<Step>,
    /// The objects of hooks that are deleted when it has succeeded.
    pub cleans_up: Vec<ObjectId>,
    /// How far releases have come then.
    pub records: Vec<(ReleaseKey, ReleaseRecord)>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub target: Target,
    /// It runs to completion, and is awaited even without `--wait`.
    pub runs: bool,
    /// It is not the run's concern, and is never awaited.
    pub is_held: bool,
    /// As it was observed.
    pub live: Option<Live>,
    /// What the inventory remembers of a Job once it has run.
    pub job_digest: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub change: Change,
    pub target: Target,
    pub operation: Operation,
    pub fingerprint: Fingerprint,
}

/// Tells the steps of a plan apart. Only hooks can give an object more than one.
pub type StepKey = (ObjectId, Option<DesiredIndex>);

#[derive(Clone, Debug)]
pub enum Operation {
    Apply(Apply),
    Destroy(Live),
    Release(Live),
    /// One of Helm's records, which is no member.
    WriteRecord(Arc<Value>),
    DeleteRecord(Live),
}

#[derive(Clone, Debug)]
pub struct Apply {
    pub desired: DesiredIndex,
    pub body: Arc<Value>,
    /// What an update or a replace makes of the object.
    pub after: Option<Live>,
    pub prior: Prior,
    /// A replace leaves the Pods of the old object running.
    pub keeps_pods: bool,
    pub grace: Grace,
    pub cleanup: Cleanup,
}

/// Whether a write that the server refuses is tried again for a moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grace {
    None,
    /// It relies on something done earlier in the run, which the server's caches may not show at once.
    ForCaches,
}

/// What stands where an object is applied.
#[derive(Clone, Debug)]
pub enum Prior {
    Nothing,
    /// Awaited first.
    Terminating(Live),
    /// Deleted and awaited first.
    Replaced(Live),
    /// A Job or a hook that runs again: like `Replaced`, but no guard applies.
    EarlierRun(Live),
    Updated(Update),
}

#[derive(Clone, Debug)]
pub struct Update {
    pub live: Live,
    pub takeover: Takeover,
    pub left_to_others: LeftToOthers,
    /// `spec.replicas` goes to a placeholder manager, so that dropping it does not scale down under an autoscaler.
    pub hands_over_replicas: bool,
}

impl Step {
    pub(super) fn apply(&self) -> Option<&Apply> {
        match &self.operation {
            Operation::Apply(apply) => Some(apply),
            _ => None,
        }
    }

    /// Whether it removes a field, changes one that other objects go by, or changes who may do what.
    pub fn may_break_others(&self) -> bool {
        let is_named =
            |path: &str| ["/template/metadata/labels", "/ports", "/selector"].iter().any(|it| path.contains(it));
        let mut edits = self.change.delta.iter().flat_map(|delta| &delta.patch.0);
        self.target.id.kind.group == RBAC
            || edits.any(|edit| matches!(edit, PatchOperation::Remove(_)) || is_named(edit.path().as_str()))
    }

    pub fn applied_body(&self) -> Option<&Value> {
        Some(&self.apply()?.body)
    }

    pub fn key(&self) -> StepKey {
        (self.target.id.clone(), self.hook().map(|apply| apply.desired))
    }

    /// Its write, if it runs a hook.
    pub fn hook(&self) -> Option<&Apply> {
        self.change.hook.and(self.apply())
    }
}

impl Apply {
    /// The object afterwards: as predicted, or else as it is sent.
    pub(super) fn result(&self) -> Value {
        self.after.as_ref().map_or_else(|| (*self.body).clone(), Live::body)
    }
}

impl Prior {
    /// The object that stands there, unless it is on its way out.
    pub(super) fn live(&self) -> Option<&Live> {
        match self {
            Self::Nothing | Self::Terminating(_) => None,
            Self::Replaced(live) | Self::EarlierRun(live) | Self::Updated(Update { live, .. }) => Some(live),
        }
    }
}

impl Operation {
    /// The member that leaves the set.
    pub fn pruned(&self) -> Option<&Live> {
        match self {
            Self::Destroy(live) | Self::Release(live) => Some(live),
            Self::Apply(_) | Self::WriteRecord(_) | Self::DeleteRecord(_) => None,
        }
    }

    /// The object that is deleted, for good or to be created again.
    pub fn replaced_or_destroyed(&self) -> Option<&Live> {
        match self {
            Self::Destroy(live) | Self::Apply(Apply { prior: Prior::Replaced(live) | Prior::EarlierRun(live), .. }) => {
                Some(live)
            }
            _ => None,
        }
    }

    /// The same, if what it owns goes with it.
    pub fn deleted(&self) -> Option<&Live> {
        match self {
            Self::Apply(Apply { keeps_pods: true, .. }) => None,
            _ => self.replaced_or_destroyed(),
        }
    }
}

impl Plan {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.phases.iter().chain(&self.teardown).flat_map(|phase| &phase.steps)
    }

    pub fn steps_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        self.phases.iter_mut().chain(&mut self.teardown).flat_map(|phase| &mut phase.steps)
    }

    pub fn last_phase(&self) -> usize {
        self.steps().last().map_or(0, |step| step.change.phase)
    }

    pub fn is_empty(&self) -> bool {
        self.steps().next().is_none()
    }

    /// Whether it fails if it cannot lock the set and write the inventory.
    pub fn must_write(&self) -> bool {
        !self.is_empty() || self.changes_policy
    }

    /// By a CRD or an APIService, or by a program that it starts.
    pub fn may_change_kinds(&self) -> bool {
        let may = |kind: &GroupKind| kind.is_crd() || *kind == API_SERVICE || workload::can_complete(kind);
        self.steps().any(|step| may(&step.target.id.kind))
    }

    /// What controllers delete because of the steps, apart from Pods and the like.
    pub fn also_deleted(&self) -> impl Iterator<Item = &ObjectId> {
        self.steps().flat_map(|step| step.change.also_deleted()).filter(|id| !cascade::is_disposable(&id.kind))
    }

    /// How many objects are lost: those destroyed or replaced, and what controllers delete because of the plan.
    pub fn losses(&self) -> usize {
        let own = self.steps().filter(|step| step.change.is_loss()).map(|step| &step.target.id);
        own.chain(self.also_deleted()).collect::<BTreeSet<_>>().len()
    }

    /// Each object that stays, in the set or released from it, with the ownerReferences that it has after the plan.
    pub(super) fn owners_afterwards(&self) -> BTreeMap<&ObjectId, Vec<OwnerReference>> {
        let mut owners = BTreeMap::new();
        for live in self.members.values().filter_map(|member| member.live.as_ref()) {
            owners.insert(&live.id, live.meta.owner_references.clone());
        }
        for step in self.steps() {
            let references = match &step.operation {
                _ if step.change.hook.is_some_and(HookEvent::is_delete) => continue,
                Operation::Apply(Apply { prior: Prior::Updated(_), after: Some(after), .. }) => {
                    after.meta.owner_references.clone()
                }
                Operation::Apply(apply) => OwnerReference::all_of(&apply.body),
                Operation::Release(live) => live.meta.owner_references.clone(),
                Operation::Destroy(_) | Operation::WriteRecord(_) | Operation::DeleteRecord(_) => continue,
            };
            owners.insert(&step.target.id, references);
        }
        owners
    }
}
