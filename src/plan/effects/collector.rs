//! Collects the effects, notes and waits that are found, and adds them to the plan.

use std::collections::BTreeMap;

use serde_json::Value;

use super::world::{StepIndex, World};
use crate::model::{Effect, Note, ObjectId};
use crate::plan::{Inputs, Operation, Plan, consent};

/// The effects of a plan, each with the step that causes it.
#[derive(Default)]
pub struct Effects {
    effects: Vec<(StepIndex, Effect)>,
    notes: Vec<(StepIndex, Note)>,
    /// The members that must be ready before a destroy.
    waits: BTreeMap<StepIndex, Vec<ObjectId>>,
}

impl Effects {
    pub(super) fn add(&mut self, step: StepIndex, effects: impl Into<Option<Effect>>) {
        self.effects.extend(effects.into().map(|effect| (step, effect)));
    }

    /// `lost` is the PVC or PV that it is about, or null. To release an object is the remedy for any loss by its destroy.
    pub(super) fn add_loss(&mut self, world: &World, index: StepIndex, mut effect: Effect, lost: &Value) {
        let step = world.step(index);
        effect.has_consent |= consent::is_given(world.inputs, world.plan, step, lost);
        if effect.remedy.is_none() && matches!(step.operation, Operation::Destroy(_)) {
            effect.remedy = Some(consent::how_to_keep(world.inputs, &step.target.id));
        }
        self.add(index, effect);
    }

    /// For what is worth knowing, and nothing to deny.
    pub(super) fn note(&mut self, step: StepIndex, note: Note) {
        self.notes.push((step, note));
    }

    /// For an effect that a destroy avoids by waiting until these members are ready.
    pub(super) fn wait(&mut self, step: StepIndex, members: Vec<ObjectId>) {
        if !members.is_empty() {
            self.notes.push((step, Note::AwaitsReady(members.clone())));
            self.waits.insert(step, members);
        }
    }

    pub fn add_to(mut self, plan: &mut Plan, inputs: Inputs) {
        let secrets = inputs.secrets;
        let mut first = 0;
        for phase in plan.phases.iter_mut().chain(&mut plan.teardown) {
            let end = first + phase.steps.len();
            let members = self.waits.range(StepIndex(first)..StepIndex(end)).flat_map(|(_, members)| members);
            phase.waits_for.extend(members.filter_map(|id| inputs.desired().find(id)));
            plan.awaited.extend(&phase.waits_for);
            first = end;
        }
        self.effects.sort();
        self.effects.dedup();
        let mut steps: Vec<_> = plan.steps_mut().collect();
        for (StepIndex(index), effect) in self.effects {
            let change = &mut steps[index].change;
            change.effects.push(effect.masked(&change.id, secrets));
        }
        for (StepIndex(index), note) in self.notes {
            steps[index].change.notes.push(note);
        }
    }
}
