//! The changes that `--no-prune` leaves pending, because they delete something without pruning it.

use std::collections::BTreeMap;

use super::hold;
use crate::kinds::storage;
use crate::model::kind::PV;
use crate::model::{Code, EffectType, Note, ObjectId, Problem};
use crate::plan::desired::Desired;
use crate::plan::{Observed, Plan, Step};

#[derive(Default)]
pub struct Postponed(BTreeMap<ObjectId, Part>);

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Replicas,
    Whole,
}

impl Postponed {
    /// Returns whether `plan` has any more of them. Of a scale-down, it first tries to leave only the replicas.
    pub fn add_from(&mut self, plan: &Plan) -> bool {
        let mut has_grown = false;
        for step in plan.steps().filter(|step| deletes(step)) {
            let id = &step.target.id;
            let is_by_policy = step.change.notes.iter().any(|note| matches!(note, Note::DeletesPvcs(_)));
            let is_scaled = is_by_policy && step.operation.deleted().is_none() && !self.0.contains_key(id);
            let part = if is_scaled { Part::Replicas } else { Part::Whole };
            has_grown |= self.0.insert(id.clone(), part) != Some(part);
        }
        has_grown
    }

    /// Whether all of its change is left for later.
    pub(super) fn has(&self, id: &ObjectId) -> bool {
        self.0.get(id) == Some(&Part::Whole)
    }

    pub(super) fn keep_replicas(&self, desired: &mut Desired, observed: &Observed) {
        if self.0.get(desired.id()) == Some(&Part::Replicas)
            && let Some(live) = observed.live(desired.id())
        {
            hold::keep_replicas(desired, live);
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = Problem> {
        self.0.iter().map(|(id, part)| {
            let message = match part {
                Part::Replicas => format!("{id} keeps its replicas, since fewer would delete PVCs"),
                Part::Whole => format!("{id} is left as it is, since its change would delete data or other objects"),
            };
            Problem::new(Code::NotPruned, message).object(id).hint("a sync without --no-prune makes that change")
        })
    }
}

/// What an earlier run of a Job owns is meant to go with that, unless it is a volume.
fn deletes(step: &Step) -> bool {
    let change = &step.change;
    let is_rerun = step.operation.deleted().is_some() && !change.is_loss();
    let is_volume = |id: &ObjectId| storage::is_pvc_or_pv(&id.kind);
    change.also_deleted().any(|id| !is_rerun || is_volume(id))
        || change.notes.iter().any(|note| matches!(note, Note::Cascades(_)))
        || change.is_loss() && is_volume(&change.id)
        || change.id.kind == PV && change.effects.iter().any(|effect| effect.r#type == EffectType::DataLoss)
}
