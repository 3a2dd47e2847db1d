//! The order in which pruned members are destroyed or released.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use typed_index_collections::TiVec;

use crate::kinds::cascade::cascades_on_delete;
use crate::kinds::finalizers;
use crate::kinds::order::{self, TeardownRank};
use crate::model::{Note, ObjectId};
use crate::plan::annotations::{Annotations, Wave};
use crate::plan::decide::Draft;
use crate::plan::links::Names;
use crate::plan::{Phase, graph};

/// Takes pruned members out of their turn, as a phase of their own.
pub fn early_phase(pruned: &mut Vec<Draft>, blockers: &HashSet<ObjectId>) -> Option<Phase> {
    let mut steps = Vec::new();
    for mut draft in pruned.extract_if(.., |draft| blockers.contains(&draft.step.target.id)) {
        draft.step.change.notes.push(Note::GoesEarly);
        steps.push(draft.step);
    }
    if steps.is_empty() { None } else { Some(Phase { steps, ..Phase::default() }) }
}

/// What decides when a member goes.
struct Order {
    wave: Wave,
    rank: TeardownRank,
    has_third_party_finalizer: bool,
}

pub fn phases(mut pruned: Vec<Draft>, set_namespace: &str) -> Vec<Phase> {
    let blockers = pruned.iter().flat_map(|draft| draft.blockers.clone()).collect();
    let early = early_phase(&mut pruned, &blockers);
    let names = Names::new(pruned.iter().map(|draft| &draft.step.target.id).enumerate());
    let mut orders = Vec::new();
    let mut follows = TiVec::<usize, _>::from(vec![Vec::new(); pruned.len()]);
    for (index, live) in pruned.iter().filter_map(|draft| draft.step.operation.pruned()).enumerate() {
        let body = live.body();
        // A Namespace or a CRD goes after its content in any case.
        let mut wave = Wave::FOUNDATION;
        if !cascades_on_delete(&live.id.kind) {
            let (annotations, _) = Annotations::read(&live.id.kind, &body);
            wave = annotations.wave(&live.id.kind);
            for dependency in annotations.depends_on.iter().filter_map(|named| names.find(named, &live.id)) {
                follows[dependency].push(index);
            }
        }
        let rank = order::teardown_rank(live, &body, set_namespace);
        orders.push(Order { wave, rank, has_third_party_finalizer: !finalizers::third_party(live).is_empty() });
    }
    // Any workload may be the controller that a finalizer waits for, whatever the waves say.
    let workloads = orders.iter().filter(|order| order.rank == TeardownRank::Workload);
    let highest_workload = workloads.map(|order| order.wave).max().unwrap_or(Wave::FOUNDATION);
    let key = |Order { wave, rank, has_third_party_finalizer }| {
        let precedes_workloads = has_third_party_finalizer && rank == TeardownRank::NeedsController;
        (Reverse(if precedes_workloads { wave.max(highest_workload) } else { wave }), rank, Reverse(wave))
    };
    let keys = orders.into_iter().map(key).collect();
    let mut phases: BTreeMap<_, Phase> = BTreeMap::new();
    for (level, draft) in graph::level(&keys, &follows).into_iter().zip(pruned) {
        phases.entry(level).or_default().steps.push(draft.step);
    }
    early.into_iter().chain(phases.into_values()).collect()
}
