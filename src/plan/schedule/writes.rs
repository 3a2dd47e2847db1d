//! The phases of creates, updates and replaces, and what each has to wait for.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::slots::{Lane, Order, Slot, Stage, is_of_release};
use super::teardown;
use crate::kinds::order::Rank;
use crate::plan::decide::Draft;
use crate::plan::{DesiredIndex, Inputs, Phase};

/// Takes out of `pruned` the members that must be gone before a write.
pub fn phases(
    inputs: Inputs,
    drafts: Vec<(DesiredIndex, Draft)>,
    order: &Order,
    pruned: &mut Vec<Draft>,
) -> Vec<Phase> {
    let objects = inputs.desired();
    let mut groups: BTreeMap<(Slot, Lane), Vec<_>> = BTreeMap::new();
    for (index, draft) in drafts {
        groups.entry((order.slots[index], order.lane(objects, &objects[index]))).or_default().push((index, draft));
    }
    let mut phases = Vec::new();
    let mut phase_of = HashMap::new();
    let mut awaited = HashMap::<Lane, HashSet<_>>::new();
    // For each lane: its last phase, and its last one that is neither a hook nor of custom resources.
    let mut last = HashMap::new();
    let mut last_built_in = HashMap::new();
    for ((slot, lane), drafts) in groups {
        let indexes: Vec<_> = drafts.iter().map(|(index, _)| *index).collect();
        let mut follows =
            BTreeSet::from_iter([last.get(&lane), last_built_in.get(&Lane::Shared)].into_iter().flatten().copied());
        let mut waits_for = must_be_ready(inputs, order, slot, &indexes);
        waits_for.retain(|index| awaited.entry(lane.clone()).or_default().insert(*index));
        let leaders = indexes.iter().flat_map(|index| &order.leaders[*index]);
        follows.extend(waits_for.iter().chain(leaders).filter_map(|index| phase_of.get(index)));
        // A custom resource comes after the operator and the webhooks that came with its CRD.
        if slot.stage == Stage::Main {
            for crd in indexes.iter().filter_map(|index| objects.crd_of(&objects[*index].id().kind)) {
                follows.extend(last_built_in.get(&order.lane_of_release(objects, &objects[crd])));
            }
        }
        let blockers = drafts.iter().flat_map(|(_, draft)| draft.blockers.clone()).collect();
        if let Some(early) = teardown::early_phase(pruned, &blockers) {
            phases.push(Phase { follows, ..early });
            follows = [phases.len() - 1].into();
        }
        phase_of.extend(indexes.iter().map(|index| (*index, phases.len())));
        if slot.rank < Rank::Custom && matches!(slot.stage, Stage::Configuration | Stage::Main) {
            last_built_in.insert(lane.clone(), phases.len());
        }
        last.insert(lane, phases.len());
        let steps = drafts.into_iter().map(|(_, draft)| draft.step).collect();
        phases.push(Phase { follows, waits_for, steps, ..Phase::default() });
    }
    phases
}

/// What must be ready before the objects `indexes` are applied, which share `slot`.
fn must_be_ready(inputs: Inputs, order: &Order, slot: Slot, indexes: &[DesiredIndex]) -> BTreeSet<DesiredIndex> {
    let objects = inputs.desired();
    let own = || indexes.iter().map(|index| &objects[*index]);
    let includes: HashSet<_> =
        if slot.tier > 0 { own().filter_map(|desired| desired.include.as_ref()).collect() } else { HashSet::new() };
    // An include with nothing to do must not let through what needs it, while its own needs are not ready.
    let mut needed = HashSet::new();
    let mut open = Vec::from_iter(includes.iter().copied());
    while let Some(name) = open.pop() {
        open.extend(objects.needs().get(name).into_iter().flatten().filter(|other| needed.insert(*other)));
    }
    let follows_release = inputs.options.wait && matches!(slot.stage, Stage::PostHook(_));
    let release = if follows_release { own().next().map(|hook| hook.release_key()) } else { None };
    let mut ready: BTreeSet<_> = own().flat_map(|desired| desired.links.depends_on.iter().copied()).collect();
    for ((index, other), theirs) in objects.iter_enumerated().zip(&order.slots) {
        let include = other.include.as_ref();
        let is_awaited = theirs.wave < slot.wave
            || include.is_some_and(|name| needed.contains(name)) && is_of_release(other)
            || include.is_some_and(|name| includes.contains(name)) && theirs.own_wave < slot.own_wave
            || release.as_ref().is_some_and(|release| other.is_part_of(release));
        if is_awaited && *theirs < slot {
            ready.insert(index);
        }
    }
    ready
}
