//! Which set of a Stack wants which object on one cluster.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::kinds::cascade::Contents;
use crate::model::{Code, FieldPath, GroupKind, HookEvent, ObjectId, Problem, SetId};
use crate::plan::desired::Desired;
use crate::plan::{Goal, Inventory, JobRecord, ReleaseKey};

#[derive(Default)]
pub struct ObjectOwners {
    sets: Vec<(SetId, Arc<Goal>)>,
    /// By their index in `sets`.
    objects: BTreeMap<ObjectId, usize>,
    /// The same for charts.
    releases: HashMap<ReleaseKey, usize>,
    /// The CRDs that the charts of several sets bring, each with those sets.
    shared: BTreeMap<ObjectId, Vec<SetId>>,
    /// By their labels, the sets that hand over what they no longer have. Those that have left the Stack are among them.
    old_sets: HashMap<String, SetId>,
    /// The sets that could not be rendered, by name.
    pub(in crate::plan) unknown: Vec<String>,
    pub inventories: Arc<Inventories>,
    /// A set is deleted only for having left the Stack: the command is no `delete`.
    pub is_sync: bool,
}

/// The inventories of a Stack on one cluster, as they were before the run.
#[derive(Default)]
pub struct Inventories(pub BTreeMap<SetId, Inventory>);

impl Inventories {
    pub fn sets_with(&self, release: &ReleaseKey) -> impl Iterator<Item = &SetId> {
        self.0.iter().filter(|(_, inventory)| inventory.release(release).is_some()).map(|(set, _)| set)
    }

    /// The sets in which a Job has run, each with the digest of that run.
    pub(in crate::plan) fn runs_of(&self, job: &ObjectId) -> impl Iterator<Item = (&SetId, &String)> {
        self.0.iter().filter_map(|(set, inventory)| match inventory.job(job)? {
            JobRecord::Ran(digest) => Some((set, digest)),
            JobRecord::Due(_) => None,
        })
    }
}

impl ObjectOwners {
    /// From each set with its goal, if it has one, and whether it is selected. Also returns the errors of each selected
    /// set that has an object which another has too.
    pub fn of<'a>(
        sets: impl IntoIterator<Item = (&'a SetId, Option<&'a Arc<Goal>>, bool)>,
    ) -> (Self, BTreeMap<SetId, Vec<Problem>>) {
        let mut owners = Self::default();
        let mut conflicts = BTreeMap::new();
        let mut sets = Vec::from_iter(sets);
        // The second set to claim an object gets the error.
        sets.sort_by_key(|(.., is_selected)| *is_selected);
        for (set, goal, _) in sets {
            let Some(goal) = goal else {
                owners.unknown.push(set.name.clone());
                continue;
            };
            owners.old_sets.insert(set.label(), set.clone());
            let problems = if goal.is_delete() { Vec::new() } else { owners.add(set, goal) };
            if !problems.is_empty() {
                conflicts.insert(set.clone(), problems);
            }
        }
        (owners, conflicts)
    }

    pub fn set_of(&self, id: &ObjectId) -> Option<&SetId> {
        self.objects.get(id).map(|index| &self.sets[*index].0)
    }

    /// Whether the Stack has the set, which has then not left it.
    pub fn is_in_stack(&self, set: &SetId) -> bool {
        self.sets.iter().any(|(other, _)| other == set) || self.unknown.contains(&set.name)
    }

    /// For each CRD that is shared, the sets that have it.
    pub fn sharers(&self) -> impl Iterator<Item = &[SetId]> {
        self.shared.values().map(Vec::as_slice)
    }

    /// Whether a set has an object after the run. `None` for one that is not in the Stack.
    pub(in crate::plan) fn has(&self, set: &SetId, id: &ObjectId) -> Option<bool> {
        self.old_sets.get(&set.label())?;
        Some(self.sets.iter().any(|(other, goal)| other == set && goal.desired().has(id)))
    }

    /// An ordinary object as its set has it.
    pub(in crate::plan) fn desired(&self, id: &ObjectId) -> Option<&Desired> {
        self.sets[*self.objects.get(id)?].1.desired().ordinary_named(id)
    }

    pub(in crate::plan) fn set_of_release(&self, key: &ReleaseKey) -> Option<&SetId> {
        self.releases.get(key).map(|index| &self.sets[*index].0)
    }

    /// The ordinary objects of all sets but `own`.
    pub(in crate::plan) fn of_others(&self, own: &SetId) -> impl Iterator<Item = (&SetId, &Desired)> {
        let others = self.sets.iter().filter(move |(set, _)| set != own);
        others.flat_map(|(set, goal)| goal.desired().ordinary().map(move |desired| (set, desired)))
    }

    pub fn set_of_crd(&self, kind: &GroupKind) -> Option<&SetId> {
        self.sets.iter().find(|(_, goal)| goal.desired().crd_of(kind).is_some()).map(|(set, _)| set)
    }

    /// Whether an object may have come from another set.
    pub(in crate::plan) fn has_several_sets(&self) -> bool {
        self.old_sets.len() > 1
    }

    /// The set with this label, if it hands its objects over.
    pub(in crate::plan) fn old_set(&self, label: &str) -> Option<&SetId> {
        self.old_sets.get(label)
    }

    /// An object of another set than `own` that would go with a Namespace or a CRD.
    pub(in crate::plan) fn first_among(&self, contents: &Contents, own: &SetId) -> Option<&ObjectId> {
        let mut objects = self.objects.iter();
        objects.find(|(id, index)| contents.include(id) && self.sets[**index].0 != *own).map(|(id, _)| id)
    }

    fn add(&mut self, set: &SetId, goal: &Arc<Goal>) -> Vec<Problem> {
        let index = self.sets.len();
        let mut problems = Vec::new();
        self.sets.push((set.clone(), goal.clone()));
        self.objects.insert(Inventory::target(set).id, index);
        for (key, _) in goal.desired().releases.iter().filter(|(_, it)| it.chart.is_some() && it.dropped.is_none()) {
            self.releases.insert(key.clone(), index);
        }
        for desired in goal.desired().iter().filter(|it| !it.event().is_some_and(HookEvent::is_delete)) {
            let first = *self.objects.entry(desired.id().clone()).or_insert(index);
            if first == index {
                continue;
            }
            let (other, goal) = &self.sets[first];
            let is_same_crd =
                |it: &Desired| it.id().kind.is_crd() && it.release.is_some() && it.body["spec"] == desired.body["spec"];
            if is_same_crd(desired) && goal.desired().ordinary_named(desired.id()).is_some_and(is_same_crd) {
                self.shared.entry(desired.id().clone()).or_insert_with(|| vec![other.clone()]).push(set.clone());
            } else {
                problems.push(self.conflict(first, desired));
            }
        }
        // A hook is here once for each of its events.
        problems.dedup();
        problems
    }

    fn conflict(&self, first: usize, second: &Desired) -> Problem {
        let (set, goal) = &self.sets[first];
        let id = second.id();
        let other = goal.desired().iter().find(|other| other.id() == id);
        let at = other.map(|other| format!(", at {}", other.origin.locate(&FieldPath::root()))).unwrap_or_default();
        let hint = if id.kind.is_crd() {
            "leave it to one set, and have the other `needs` that; a chart leaves its CRDs out with `crds: skip`"
        } else {
            "remove it from one of the two sets, or rename it"
        };
        second.problem(Code::DuplicateObject, format!("{id} is also in the set {}{at}", set.name)).hint(hint)
    }
}
