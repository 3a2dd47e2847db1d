//! A volume goes, a StatefulSet starts without its volumes, or a CRD stops holding what its instances have.

mod custom_resources;
mod stateful_sets;
mod volumes;

use serde_json::Value;

use super::world::StepIndex;
use super::{Effects, World};
use crate::model::Effect;
use crate::plan::{Operation, consent};

pub fn find(world: &World, effects: &mut Effects) {
    volumes::find(world, effects);
    stateful_sets::find(world, effects);
    custom_resources::find(world, effects);
}

/// `lost` is the PVC or PV that it is about, or null. To release an object is the remedy for any loss by its destroy.
fn add(world: &World, effects: &mut Effects, index: StepIndex, mut effect: Effect, lost: &Value) {
    let step = world.steps[index.0];
    effect.has_consent |= consent::is_given(world.inputs, world.plan, step, lost);
    if effect.remedy.is_none() && matches!(step.operation, Operation::Destroy(_)) {
        effect.remedy = Some(consent::how_to_keep(world.inputs, &step.target.id));
    }
    effects.add(index, effect);
}
