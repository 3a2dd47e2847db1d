//! An Ingress moves on to a Service that has no ready Pod yet, as when a whole release is renamed.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::backends::{Backend, BackendState, Backends};
use super::findings::can_await;
use crate::kinds::{references, service};
use crate::model::kind::{INGRESS, SERVICE};
use crate::model::{Effect, EffectType, ObjectId};
use crate::plan::effects::World;
use crate::plan::effects::world::StepIndex;

/// An Ingress that drops some Services, and gets others.
pub struct Switch<'a> {
    pub id: &'a ObjectId,
    pub step: StepIndex,
    old: Vec<ObjectId>,
    new: Vec<ObjectId>,
}

/// By their namespaces.
pub fn switches<'a>(world: &World<'a>) -> BTreeMap<&'a Option<String>, Vec<Switch<'a>>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for it in world.transitions(|kind| *kind == INGRESS) {
        let id = &it.step.target.id;
        let services = |ingress: &Option<Value>| {
            let targets = ingress.iter().flat_map(|it| references::targets(it, id.namespace.as_deref()));
            BTreeSet::from_iter(targets.map(|it| it.id).filter(|it| it.kind == SERVICE))
        };
        let before = services(&it.before);
        let after = services(&it.after);
        let old = Vec::from_iter(before.difference(&after).cloned());
        let new = Vec::from_iter(after.difference(&before).cloned());
        if !old.is_empty() && !new.is_empty() {
            all.entry(&id.namespace).or_default().push(Switch { id, step: it.index, old, new });
        }
    }
    all
}

impl Switch<'_> {
    pub fn outage(&self, world: &World, backends: &Backends) -> Option<Effect> {
        let behind = |service: Option<Value>| backends.matching(&service::selector(&service.unwrap_or_default()));
        let is_ready = |backend: &&Backend| match (backend.state, backend.owner) {
            (BackendState::New, Some(owner)) => can_await(world, owner) && world.awaits_before(&owner.id, self.step),
            (state, _) => state != BackendState::Failing,
        };
        if !self.old.iter().any(|id| behind(world.before(id).ok().flatten()).iter().any(|it| it.serves_now())) {
            return None;
        }
        let is_empty = |id: &&ObjectId| {
            let pods = behind(world.after(id).ok().flatten());
            !pods.is_empty() && !pods.iter().any(is_ready)
        };
        let empty = self.new.iter().find(is_empty)?;
        let message = format!("it moves on to {empty} before that has a ready Pod");
        Some(Effect::new(EffectType::Downtime, message, [self.id.clone(), empty.clone()]))
    }
}
