//! A Service becomes reachable from outside the cluster.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::kinds::{references, service};
use crate::model::kind::{INGRESS, SERVICE};
use crate::model::words::some_of;
use crate::model::{Effect, EffectType, ObjectId, json};
use crate::plan::effects::{Effects, World};

pub fn find(world: &World, effects: &mut Effects) {
    for it in world.transitions(|kind| *kind == SERVICE) {
        let Some(after) = &it.after else { continue };
        if let Some(how) = opening(it.before.as_ref().unwrap_or(&Value::Null), after) {
            let message = format!("it becomes reachable from outside the cluster, {how}");
            effects.add(it.index, Effect::new(EffectType::Access, message, [it.step.target.id.clone()]));
        }
    }
    let ingresses = world.transitions(|kind| *kind == INGRESS);
    if ingresses.is_empty() {
        return;
    }
    let backends = |id: &ObjectId, ingress: &Value| {
        references::targets(ingress, id.namespace.as_deref()).into_iter().map(|it| it.id)
    };
    let members = world.inputs.observed.members_of(INGRESS, None);
    let mut reachable: BTreeSet<_> = members.flat_map(|live| backends(&live.id, &live.body())).collect();
    for it in &ingresses {
        let id = &it.step.target.id;
        reachable.extend(it.before.iter().flat_map(|before| backends(id, before)));
        let added: Vec<_> =
            it.after.iter().flat_map(|after| backends(id, after)).filter(|id| reachable.insert(id.clone())).collect();
        if !added.is_empty() {
            let message = format!("it makes {} reachable from outside the cluster", some_of(&added));
            effects.add(it.index, Effect::new(EffectType::Access, message, added));
        }
    }
}

fn opening(before: &Value, after: &Value) -> Option<&'static str> {
    let old = &before["spec"];
    let new = &after["spec"];
    let gains = |field: &str| json::items(&new[field]).iter().any(|item| !json::items(&old[field]).contains(item));
    let is_restricted = |spec: &Value| {
        let ranges = json::items(&spec["loadBalancerSourceRanges"]);
        !ranges.is_empty() && !ranges.iter().any(|range| json::text(range).trim().ends_with("/0"))
    };
    if new["type"] == "LoadBalancer" && old["type"] != "LoadBalancer" {
        Some("through a load balancer")
    } else if service::is_exposed(after) && !service::is_exposed(before) {
        Some("through a port on every node")
    } else if gains("externalIPs") {
        Some("at an external IP")
    } else if new["type"] == "LoadBalancer" && is_restricted(old) && !is_restricted(new) {
        Some("from any address")
    } else {
        None
    }
}
