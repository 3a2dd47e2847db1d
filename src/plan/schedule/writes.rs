//! The order of creates, updates and replaces.

use std::collections::{BTreeMap, HashSet};

use super::teardown;
use crate::kinds::order::{self, Rank};
use crate::model::ObjectId;
use crate::plan::annotations::Wave;
use crate::plan::decide::{Decision, Draft};
use crate::plan::desired::PerDesired;
use crate::plan::{DesiredIndex, DesiredObjects, Phase, graph};

/// When an object is applied. Those with equal slots share a phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub wave: Wave,
    rank: Rank,
    /// How many dependencies pushed it further back.
    depth: usize,
}

pub fn slots(objects: &DesiredObjects, decisions: &PerDesired<Decision>) -> PerDesired<Slot> {
    let (mut keys, mut follows) = (PerDesired::new(), PerDesired::new());
    for (desired, decision) in objects.iter().zip(decisions) {
        let id = desired.id();
        keys.push((decision.wave, order::rank(&id.kind, &desired.body)));
        let mut leaders = [&desired.links.depends_on[..], &desired.links.restart_on].concat();
        leaders.extend(id.namespace.as_deref().and_then(|name| objects.find(&ObjectId::of_namespace(name))));
        leaders.extend(objects.crd_of(&id.kind));
        leaders.extend(decision.verdict.draft().into_iter().flat_map(|draft| &draft.after));
        follows.push(leaders);
    }
    graph::level(&keys, &follows).into_iter().map(|((wave, rank), depth)| Slot { wave, rank, depth }).collect()
}

/// Takes out of `pruned` the members that must be gone before a write.
pub fn phases(
    objects: &DesiredObjects,
    drafts: Vec<(DesiredIndex, Draft)>,
    slots: &PerDesired<Slot>,
    pruned: &mut Vec<Draft>,
) -> Vec<Phase> {
    let mut by_slot: BTreeMap<Slot, Vec<_>> = BTreeMap::new();
    for (index, draft) in drafts {
        by_slot.entry(slots[index]).or_default().push((index, draft));
    }
    let (mut phases, mut awaited_below) = (Vec::new(), Wave::FOUNDATION);
    for (Slot { wave, .. }, drafts) in by_slot {
        let blockers: HashSet<_> = drafts.iter().flat_map(|(_, draft)| draft.blockers.clone()).collect();
        phases.extend(teardown::early_phase(pruned, &blockers));
        let earlier_waves = slots.keys().filter(|index| (awaited_below..wave).contains(&slots[*index].wave));
        let dependencies = drafts.iter().flat_map(|(index, _)| objects[*index].links.depends_on.iter().copied());
        let waits_for = earlier_waves.chain(dependencies).collect();
        phases.push(Phase { waits_for, steps: drafts.into_iter().map(|(_, draft)| draft.step).collect() });
        awaited_below = wave;
    }
    phases
}
