//! The effects of a plan, each with the step that causes it.

use serde_json::Value;

use super::world::{StepIndex, World};
use crate::model::{Effect, Note, Secrets};
use crate::plan::{Operation, Plan, consent};

#[derive(Default)]
pub struct Effects {
    effects: Vec<(StepIndex, Effect)>,
    notes: Vec<(StepIndex, Note)>,
}

impl Effects {
    pub(super) fn add(&mut self, step: StepIndex, effects: impl Into<Option<Effect>>) {
        self.effects.extend(effects.into().map(|effect| (step, effect)));
    }

    /// `lost` is the PVC or PV that it is about, or null. To release an object is the remedy for any loss by its destroy.
    pub(super) fn add_loss(&mut self, world: &World, index: StepIndex, mut effect: Effect, lost: &Value) {
        let step = world.steps[index.0];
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

    pub fn add_to(mut self, plan: &mut Plan, secrets: &Secrets) {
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
