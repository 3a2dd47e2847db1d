//! A workload has no Pod for a while, a Service selects none, or its address changes.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::workloads::{RunningPod, WorkloadChange};
use super::world::{Hidden, Transition};
use super::{Effects, Workloads, World};
use crate::kinds::workload::Workload;
use crate::model::kind::SERVICE;
use crate::model::words::count;
use crate::model::{Effect, EffectType, ObjectId};

type Labels = BTreeMap<String, String>;

pub fn find(world: &World, workloads: &Workloads, effects: &mut Effects) {
    for workload in workloads.all.iter().filter(|workload| workload.has_running_pods()) {
        if let (Some(step), Some(why)) = (workload.step, why_all_pods_stop(workload)) {
            let message = match workload.pods_before() {
                1 => format!("its only Pod stops {why}"),
                pods => format!("all its {pods} Pods stop {why}"),
            };
            effects.add(step, Effect::new(EffectType::Downtime, message, [workload.id.clone()]));
        }
    }
    // The first step in each namespace that may take Pods from a Service.
    let mut causes = BTreeMap::new();
    for service in world.transitions(|kind| *kind == SERVICE) {
        let id = &service.step.target.id;
        if let Some(message) = new_address(&service) {
            effects.add(service.index, Effect::new(EffectType::Downtime, message, [id.clone()]));
        }
        if let (Some(before), Some(after)) = (&service.before, &service.after)
            && selector(before) != selector(after)
        {
            causes.entry(&id.namespace).or_insert((service.index, id));
        }
    }
    for workload in workloads.all.iter().filter(|workload| loses_labels(workload)) {
        causes.extend(workload.step.map(|step| (&workload.id.namespace, (step, &workload.id))));
    }
    for (step, id) in causes.into_values() {
        if let Err(Hidden(why)) = emptied_services(world, workloads, id, effects) {
            effects.add(step, Effect::unknown(EffectType::Downtime, "a Service loses all its Pods", &why, id));
        }
    }
}

fn why_all_pods_stop(workload: &WorkloadChange) -> Option<&'static str> {
    let after = workload.after.as_ref()?;
    if workload.pods_after() == 0 {
        Some("for good, since it is scaled to zero")
    } else if workload.is_deleted {
        Some("before a new one starts, since it is replaced")
    } else if !workload.rolls_all_at_once() {
        None
    } else if Workload(after).recreates() {
        Some("before a new one starts, by the Recreate strategy")
    } else {
        Some("before a new one is ready")
    }
}

fn new_address(service: &Transition) -> Option<String> {
    let old = &service.before.as_ref()?["spec"];
    let new = &service.after.as_ref()?["spec"];
    let is_replaced = service.step.operation.deleted().is_some();
    let has_address = old["clusterIP"].is_string() && old["clusterIP"] != "None";
    let message = if old["type"] == "LoadBalancer" && (is_replaced || new["type"] != "LoadBalancer") {
        "it loses its load balancer, and the address of that"
    } else if old["type"] == "LoadBalancer"
        && new["loadBalancerIP"].is_string()
        && old["loadBalancerIP"] != new["loadBalancerIP"]
    {
        let has_it = service.before.as_ref()?["status"]["loadBalancer"]["ingress"][0]["ip"] == new["loadBalancerIP"];
        (!has_it).then_some("its load balancer gets a new address")?
    } else if has_address && (new["clusterIP"] == "None" || new["type"] == "ExternalName") {
        "it loses its cluster IP"
    } else if has_address && old["clusterIP"] != new["clusterIP"] {
        "it gets a new address in place of its cluster IP"
    } else if is_replaced && old["clusterIP"] == "None" && new["clusterIP"] != "None" {
        "its name leads to a new address in place of its Pods"
    } else {
        return None;
    };
    Some(message.into())
}

/// Whether its Pods go, or no longer have some label.
fn loses_labels(workload: &WorkloadChange) -> bool {
    let labels = |state: Option<&Value>| state.map(pod_labels).unwrap_or_default();
    let is_relabelled =
        !selects(&labels(workload.before.as_deref()), &labels(workload.after.as_deref())) && workload.renews_all_pods();
    workload.has_running_pods() && (workload.pods_after() == 0 || is_relabelled)
}

/// Looks at every Service in the namespace of `neighbour`, in the set or not.
fn emptied_services(
    world: &World,
    workloads: &Workloads,
    neighbour: &ObjectId,
    effects: &mut Effects,
) -> Result<(), Hidden> {
    // Both are asked for in one round.
    let pods = workloads.pods_beside(world, neighbour);
    let services = world.list(SERVICE, neighbour.namespace.as_deref())?;
    let pods = pods?;
    let remaining = workloads.beside(neighbour).filter(|it| it.runs_until_stopped() && it.pods_after() > 0);
    let mut afterwards: BTreeSet<_> = remaining.filter_map(|it| it.after.as_deref()).map(pod_labels).collect();
    afterwards.extend(pods.iter().filter_map(|pod| labels_afterwards(pod, workloads.owner_of(pod))));
    for service in services {
        let step = world.step_of(&service.id);
        let after = step.map_or_else(|| Some(service.body()), |_| world.after(&service.id).ok().flatten());
        let Some(new) = after.as_ref().map(selector) else { continue };
        let old = selector(&service.body());
        let selected: Vec<_> = pods.iter().filter(|pod| selects(&old, &pod.live.meta.labels)).collect();
        // Without a selector, its endpoints are somebody else's business.
        if old.is_empty() || new.is_empty() || selected.is_empty() || afterwards.iter().any(|it| selects(&new, it)) {
            continue;
        }
        let by_workload = selected.iter().find_map(|pod| workloads.owner_of(pod).filter(|it| loses_labels(it))?.step);
        let Some(cause) = (if old == new { by_workload } else { step }) else { continue };
        let message = format!("{} selects {} now, and none afterwards", service.id, count(selected.len(), "Pod"));
        effects.add(cause, Effect::new(EffectType::Downtime, message, [service.id.clone()]));
    }
    Ok(())
}

/// The labels of a Pod or of its successor, which gets those that controllers add again.
fn labels_afterwards(pod: &RunningPod, owner: Option<&WorkloadChange>) -> Option<Labels> {
    let mut labels = pod.live.meta.labels.clone();
    if let Some(owner) = owner.filter(|owner| owner.renews_all_pods()) {
        let old = pod_labels(owner.before.as_ref()?);
        let new = pod_labels(owner.after.as_ref()?);
        labels.retain(|key, _| !old.contains_key(key));
        labels.extend(new);
        return (owner.pods_after() > 0).then_some(labels);
    }
    Some(labels)
}

fn pod_labels(workload: &Value) -> Labels {
    Workload(workload).pod().labels()
}

fn selector(service: &Value) -> Labels {
    Labels::deserialize(&service["spec"]["selector"]).unwrap_or_default()
}

fn selects(selector: &Labels, labels: &Labels) -> bool {
    selector.iter().all(|(key, value)| labels.get(key) == Some(value))
}
