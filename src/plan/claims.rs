//! Which set of a Stack wants which object on one cluster.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::desired::Desired;
use super::{Goal, Inventory};
use crate::kinds::cascade::Contents;
use crate::model::{Code, FieldPath, GroupKind, HookEvent, ObjectId, Problem, SetId};

#[derive(Default)]
pub struct Claims {
    sets: Vec<(SetId, Arc<Goal>)>,
    /// By their place in `sets`.
    objects: BTreeMap<ObjectId, usize>,
    /// The same for charts, by their keys in an inventory.
    releases: HashMap<String, usize>,
    /// By their labels, the sets that hand over what they no longer have. Those that have left the Stack are among them.
    givers: HashMap<String, SetId>,
    /// The sets that could not be rendered, by name.
    pub(super) unknown: Vec<String>,
}

impl Claims {
    /// From each set with its goal, if it has one, and whether it is selected. Also returns the errors of each selected
    /// set that has an object which another has too.
    pub fn of<'a>(
        sets: impl IntoIterator<Item = (&'a SetId, Option<&'a Arc<Goal>>, bool)>,
    ) -> (Arc<Self>, BTreeMap<SetId, Vec<Problem>>) {
        let (mut claims, mut conflicts, mut sets) = (Self::default(), BTreeMap::new(), Vec::from_iter(sets));
        // The second set to claim an object gets the error.
        sets.sort_by_key(|(.., is_selected)| *is_selected);
        for (set, goal, _) in sets {
            let Some(goal) = goal else {
                claims.unknown.push(set.name.clone());
                continue;
            };
            claims.givers.insert(set.label(), set.clone());
            let problems = if goal.is_delete() { Vec::new() } else { claims.add(set, goal) };
            if !problems.is_empty() {
                conflicts.insert(set.clone(), problems);
            }
        }
        (claims.into(), conflicts)
    }

    pub fn set_of(&self, id: &ObjectId) -> Option<&SetId> {
        self.objects.get(id).map(|place| &self.sets[*place].0)
    }

    /// An ordinary object as its set has it.
    pub(super) fn desired(&self, id: &ObjectId) -> Option<&Desired> {
        self.sets[*self.objects.get(id)?].1.desired().ordinary_named(id)
    }

    pub(super) fn set_of_release(&self, name: &str) -> Option<&SetId> {
        self.releases.get(name).map(|place| &self.sets[*place].0)
    }

    /// The ordinary objects of all sets but `own`.
    pub(super) fn of_others(&self, own: &SetId) -> impl Iterator<Item = (&SetId, &Desired)> {
        let others = self.sets.iter().filter(move |(set, _)| set != own);
        others.flat_map(|(set, goal)| goal.desired().ordinary().map(move |desired| (set, desired)))
    }

    pub fn set_of_crd(&self, kind: &GroupKind) -> Option<&SetId> {
        self.sets.iter().find(|(_, goal)| goal.desired().crd_of(kind).is_some()).map(|(set, _)| set)
    }

    /// The set with this label, if it hands its objects over.
    pub(super) fn giver(&self, label: &str) -> Option<&SetId> {
        self.givers.get(label)
    }

    /// An object of another set than `own` that would go with a Namespace or a CRD.
    pub(super) fn first_among(&self, contents: &Contents, own: &SetId) -> Option<&ObjectId> {
        let mut objects = self.objects.iter();
        objects.find(|(id, place)| contents.include(id) && self.sets[**place].0 != *own).map(|(id, _)| id)
    }

    fn add(&mut self, set: &SetId, goal: &Arc<Goal>) -> Vec<Problem> {
        let (place, mut problems) = (self.sets.len(), Vec::new());
        self.sets.push((set.clone(), goal.clone()));
        self.objects.insert(Inventory::target(set).id, place);
        for (key, _) in goal.desired().releases.iter().filter(|(_, it)| it.chart.is_some() && it.dropped.is_none()) {
            self.releases.insert(key.to_string(), place);
        }
        for desired in goal.desired().iter().filter(|it| !it.event().is_some_and(HookEvent::is_delete)) {
            let first = *self.objects.entry(desired.id().clone()).or_insert(place);
            if first != place {
                problems.push(self.conflict(first, desired));
            }
        }
        // A hook is here once for each of its events.
        problems.dedup();
        problems
    }

    fn conflict(&self, first: usize, second: &Desired) -> Problem {
        let ((set, goal), id) = (&self.sets[first], second.id());
        let other = goal.desired().iter().find(|other| other.id() == id);
        let place = other.map(|other| format!(", at {}", other.origin.locate(&FieldPath::root()))).unwrap_or_default();
        let hint = match id.kind.is_crd() {
            true => {
                "leave it to one set, and have the other `needs` that; a chart leaves its CRDs out with `crds: skip`"
            }
            false => "remove it from one of the two sets, or rename it",
        };
        second.problem(Code::DuplicateObject, format!("{id} is also in the set {}{place}", set.name)).hint(hint)
    }
}
