//! A Service has no ready Pod for a while, or its address changes. Or all the Pods of a workload stop.
//!
//! What a prune can avoid by waiting is no effect: it gets that wait here.

mod address;
mod backends;
mod findings;
mod ingress;
mod outage;

use std::collections::BTreeMap;

use super::pod_rejected::QuotaObstacles;
use super::workloads::WorkloadChange;
use super::world::Unreadable;
use super::{Effects, Workloads, World};
use crate::kinds::service;
use crate::kinds::workload::Workload;
use crate::model::kind::{SERVICE, STATEFUL_SET};
use crate::model::{Effect, EffectType, ObjectId};
use backends::Backends;
use findings::{Findings, is_ready_at_once};
use ingress::Switch;
use outage::ServiceChange;

pub fn find(world: &World, workloads: &Workloads, quota_obstacles: &QuotaObstacles, effects: &mut Effects) {
    // Each namespace to check, with an object in it.
    let mut namespaces = BTreeMap::new();
    // For a namespace, the step that gets an unknown effect if it cannot be checked.
    let mut doubts = BTreeMap::new();
    for it in world.transitions(|kind| *kind == SERVICE) {
        let id = &it.step.target.id;
        if let Some(message) = address::change(&it) {
            effects.add(it.index, Effect::new(EffectType::Downtime, message.into(), [id.clone()]));
        }
        let routing = |object| (service::selector(object), service::routes(object));
        let is_in_doubt = match (&it.before, &it.after) {
            (Some(before), Some(after)) => routing(before) != routing(after),
            (Some(before), None) => service::is_load_balancer(&id.kind, before) && !world.inputs.goal.is_delete(),
            _ => false,
        };
        if is_in_doubt {
            namespaces.insert(&id.namespace, id);
            doubts.entry(&id.namespace).or_insert((it.index, id));
        }
    }
    for workload in workloads.all.iter().filter(|it| it.has_running_pods()) {
        let Some(step) = workload.step else { continue };
        let id = &workload.id;
        if may_leave_a_service(workload) {
            doubts.entry(&id.namespace).or_insert((step, id));
        }
        let rolls_with_gaps = workload.rolling() > 0 && (id.kind == STATEFUL_SET || is_ready_at_once(workload));
        if may_leave_a_service(workload) || workload.stops_all_pods() || rolls_with_gaps {
            namespaces.insert(&id.namespace, id);
        }
    }
    let switches = ingress::switches(world);
    for (namespace, switches) in &switches {
        namespaces.extend(switches.first().map(|it| (*namespace, it.id)));
    }
    for (namespace, neighbour) in namespaces {
        let switches = switches.get(namespace).map_or(&[][..], Vec::as_slice);
        let checked = in_namespace(world, workloads, neighbour, quota_obstacles, switches, effects);
        if let Err(Unreadable(why)) = checked
            && let Some((step, id)) = doubts.get(namespace)
        {
            effects.add(*step, Effect::unknown(EffectType::Downtime, "a Service loses all its Pods", &why, id));
        }
    }
}

/// Whether its Pods go, or no longer have some label or port.
fn may_leave_a_service(workload: &WorkloadChange) -> bool {
    let (Some(before), Some(after)) = (&workload.before, &workload.after) else { return true };
    let old = Workload(before).pod();
    let new = Workload(after).pod();
    let differs =
        !backends::selects(&old.labels(), &new.labels()) || old.ports().iter().any(|it| !new.ports().contains(it));
    workload.pods_after() == 0 || differs && workload.renews_all_pods()
}

/// Looks at every Service in the namespace of `neighbour`, in the set or not. If Pods or Services cannot be listed, it
/// goes by the set's own objects, and says why.
fn in_namespace(
    world: &World,
    workloads: &Workloads,
    neighbour: &ObjectId,
    quota_obstacles: &QuotaObstacles,
    switches: &[Switch],
    effects: &mut Effects,
) -> Result<(), Unreadable> {
    let pods = workloads.pods_beside(world, neighbour);
    let listed = world.list(SERVICE, neighbour.namespace.as_deref());
    let own = |_| world.inputs.observed.members_of(SERVICE, neighbour.namespace.as_deref()).collect();
    let services = listed.clone().map_or_else(own, Vec::from_iter);
    let known_pods = workloads.known_pods_beside(world, neighbour);
    let backends = Backends::new(world, workloads, neighbour, known_pods.as_deref());
    let mut findings = Findings::default();
    for live in services {
        let step = world.step_of(&live.id);
        let before = live.body();
        let after = if step.is_some() { world.after(&live.id)? } else { Some(before.clone()) };
        match after {
            Some(after) if service::selector(&after).is_empty() => {}
            Some(after) => {
                findings.add(world, &backends, quota_obstacles, &ServiceChange { id: &live.id, step, before, after })
            }
            None => {
                let stays = |it: &&backends::Backend| it.owner.is_none_or(|owner| owner.pods_after() > 0);
                let has_pods = backends.matching(&service::selector(&before)).iter().any(stays);
                if let Some(step) = step
                    && has_pods
                    && service::is_load_balancer(&live.id.kind, &before)
                {
                    let message = format!("{}, while its Pods stay", address::LOSES_LOAD_BALANCER);
                    effects.add(step, Effect::new(EffectType::Downtime, message, [live.id.clone()]));
                }
            }
        }
    }
    for switch in switches {
        effects.add(switch.step, switch.outage(world, &backends));
    }
    findings.report(world, workloads.beside(neighbour), &backends, effects);
    pods.and(listed).map(drop)
}
