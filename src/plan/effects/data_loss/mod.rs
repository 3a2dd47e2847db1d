//! A volume goes, a StatefulSet starts without its volumes, or a CRD stops holding what its instances have.

mod custom_resources;
mod stateful_sets;
mod volumes;

use serde_json::Value;

use super::{Effects, World};
use crate::model::words::some_of;
use crate::model::{Effect, EffectType};
use crate::plan::fields::others::filled_keys;

pub fn find(world: &World, effects: &mut Effects) {
    volumes::find(world, effects);
    stateful_sets::find(world, effects);
    custom_resources::find(world, effects);
    of_recreated_secrets(world, effects);
}

/// A Secret that is created again starts from its template.
fn of_recreated_secrets(world: &World, effects: &mut Effects) {
    for (index, step) in world.indexed_steps() {
        let Some((apply, live)) = step.apply().zip(step.operation.deleted()) else { continue };
        let keys = filled_keys(&apply.body, live);
        if !keys.is_empty() && !apply.cleanup.on_success {
            let message = format!("it is created again, which empties what others have filled in: {}", some_of(&keys));
            let effect = Effect::new(EffectType::DataLoss, message, [live.id.clone()]);
            let effect = effect.with_remedy("take back the change, or put those values in the template");
            effects.add_loss(world, index, effect, &Value::Null);
        }
    }
}
