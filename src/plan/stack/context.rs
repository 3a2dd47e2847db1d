//! What a set in a Stack knows of the other sets on its cluster. A set on its own has none.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::model::{Discovery, GroupKind, Live, ObjectId, Resource, Secrets, SetId};
use crate::plan::{DesiredObjects, Goal, ObjectOwners, Observed, Operation, Plan, Prior, StackMembership};

#[derive(Clone, Default)]
pub struct StackContext {
    /// What its inventory is to say of the Stack.
    pub membership: Option<StackMembership>,
    pub owners: Arc<ObjectOwners>,
    pub earlier: EarlierSets,
}

/// The sets that have run by the time one does, directly or not: those that it needs, or in a delete, that need it.
#[derive(Clone, Default)]
pub struct EarlierSets {
    sets: Vec<Arc<EarlierSet>>,
    /// They have run, so the cluster shows what they have done.
    pub have_run: bool,
}

pub struct EarlierSet {
    set: SetId,
    goal: Arc<Goal>,
    /// The objects that it has yet to write, each as it is now.
    writes: HashMap<ObjectId, Option<Live>>,
    /// Its members, if the whole set is deleted.
    deleted: Vec<Live>,
}

/// An object that an earlier set has yet to write.
pub struct Pending<'a> {
    pub live: Option<&'a Live>,
    pub body: &'a Arc<Value>,
}

impl Pending<'_> {
    /// The object afterwards, roughly: fields that the set drops are still there.
    pub fn result(&self) -> Value {
        let mut object = self.live.map(Live::body).unwrap_or_default();
        json_patch::merge(&mut object, self.body);
        object
    }
}

impl EarlierSet {
    /// Before it has a plan.
    pub fn rendered(set: &SetId, goal: Arc<Goal>) -> Self {
        Self { set: set.clone(), goal, writes: HashMap::new(), deleted: Vec::new() }
    }

    pub fn planned(set: &SetId, goal: Arc<Goal>, plan: &Plan, observed: &Observed) -> Self {
        let mut earlier = Self::rendered(set, goal);
        for step in plan.steps().filter(|step| step.change.hook.is_none()) {
            let Operation::Apply(apply) = &step.operation else { continue };
            let live = if let Prior::Updated(update) = &apply.prior { Some(update.live.clone()) } else { None };
            if !step.target.id.kind.is_crd() || !step.change.only_changes_metadata() {
                earlier.writes.insert(step.target.id.clone(), live);
            }
        }
        if plan.creates_namespace {
            earlier.writes.insert(ObjectId::of_namespace(&set.namespace), None);
        }
        if earlier.goal.is_delete() {
            earlier.deleted = observed.live_members().cloned().collect();
        }
        earlier
    }
}

impl FromIterator<Arc<EarlierSet>> for EarlierSets {
    fn from_iter<T: IntoIterator<Item = Arc<EarlierSet>>>(sets: T) -> Self {
        Self { sets: Vec::from_iter(sets), have_run: false }
    }
}

impl EarlierSets {
    /// The secret variables of their templates, which the charts of a later set may look up.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        for set in &self.sets {
            secrets.add_variables_of(set.goal.desired().secrets());
        }
        secrets
    }

    /// The objects of each earlier set.
    pub(in crate::plan) fn templates(&self) -> impl Iterator<Item = &DesiredObjects> {
        self.sets.iter().filter(|it| !it.goal.is_delete()).map(|it| it.goal.desired())
    }

    /// The Secrets in which their charts renew a made-up value, each with its set.
    pub fn renewed_secrets(&self) -> impl Iterator<Item = (&SetId, &ObjectId)> {
        self.sets.iter().flat_map(|earlier| {
            let renewed = earlier.goal.desired().charts().iter().flat_map(|chart| &chart.made_up.linked);
            renewed.filter(|id| id.kind.is_secret()).map(|id| (&earlier.set, id))
        })
    }

    pub fn kinds(&self) -> impl Iterator<Item = Arc<Resource>> {
        self.templates().flat_map(DesiredObjects::crds).flat_map(Resource::defined_by)
    }

    /// The cluster's kinds once the earlier sets have run.
    pub fn add_kinds(&self, discovery: &Discovery) -> Discovery {
        let mut discovery = discovery.clone();
        discovery.resources.extend(self.kinds());
        discovery
    }

    /// What an earlier set applies to an object, for a chart that looks it up. One that `exists` may be left as it is.
    pub fn applied_to(&self, id: &ObjectId, exists: bool) -> Option<Arc<Value>> {
        let desired = self.templates().find_map(|all| all.ordinary_named(id))?;
        (!self.have_run && (!exists || !desired.is_left_to_others())).then(|| desired.body.clone())
    }

    /// An object as an earlier set has it.
    pub(in crate::plan) fn body(&self, id: &ObjectId) -> Option<&Arc<Value>> {
        self.templates().find_map(|all| Some(&all.ordinary_named(id)?.body))
    }

    pub(in crate::plan) fn crd_of(&self, kind: &GroupKind) -> Option<(&ObjectId, &Arc<Value>)> {
        self.templates().find_map(|all| all.crd_of(kind).map(|index| (all[index].id(), &all[index].body)))
    }

    pub(in crate::plan) fn pending(&self, id: &ObjectId) -> Option<Pending<'_>> {
        Some(Pending { live: self.writes(id)?.as_ref(), body: self.body(id)? })
    }

    /// Whether an earlier set has yet to create it.
    pub(in crate::plan) fn creates(&self, id: &ObjectId) -> bool {
        self.writes(id).is_some_and(Option::is_none)
    }

    pub(in crate::plan) fn all_created(&self) -> impl Iterator<Item = &ObjectId> {
        let writes = self.to_run().flat_map(|earlier| &earlier.writes);
        writes.filter(|(_, live)| live.is_none()).map(|(id, _)| id)
    }

    /// The sets that are deleted first, with the members that they had.
    pub(in crate::plan) fn deleted(&self) -> impl Iterator<Item = (&SetId, &[Live])> {
        self.sets.iter().filter(|it| it.goal.is_delete()).map(|it| (&it.set, &it.deleted[..]))
    }

    fn writes(&self, id: &ObjectId) -> Option<&Option<Live>> {
        self.to_run().find_map(|earlier| earlier.writes.get(id))
    }

    fn to_run(&self) -> impl Iterator<Item = &Arc<EarlierSet>> {
        let sets = if self.have_run { &[] } else { &self.sets[..] };
        sets.iter()
    }
}
