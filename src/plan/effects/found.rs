//! The effects of a plan, each with the step that causes it.

use super::world::StepIndex;
use crate::model::{Effect, Note, Secrets};
use crate::plan::Plan;

#[derive(Default)]
pub struct Effects {
    effects: Vec<(StepIndex, Effect)>,
    notes: Vec<(StepIndex, Note)>,
}

impl Effects {
    pub(super) fn add(&mut self, step: StepIndex, effects: impl Into<Option<Effect>>) {
        self.effects.extend(effects.into().map(|effect| (step, effect)));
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
