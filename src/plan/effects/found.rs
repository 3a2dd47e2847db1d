//! The effects of a plan, each with the step that causes it.

use super::world::StepIndex;
use crate::model::{Effect, Secrets};
use crate::plan::Plan;

#[derive(Default)]
pub struct Effects(Vec<(StepIndex, Effect)>);

impl Effects {
    pub(super) fn add(&mut self, step: StepIndex, effects: impl Into<Option<Effect>>) {
        self.0.extend(effects.into().map(|effect| (step, effect)));
    }

    pub fn add_to(mut self, plan: &mut Plan, secrets: &Secrets) {
        self.0.sort();
        self.0.dedup();
        let mut steps: Vec<_> = plan.steps_mut().collect();
        for (StepIndex(index), effect) in self.0 {
            let change = &mut steps[index].change;
            change.effects.push(effect.masked(&change.id, secrets));
        }
    }
}
