//! How much of a ResourceQuota an object uses.

use serde_json::Value;

use super::pod::{Container, Pod};
use super::service;
use super::workload::Workload;
use crate::model::kind::{CORE, POD, PVC, SERVICE};
use crate::model::rejection::Shortfall;
use crate::model::{GroupKind, Quantity, Resource, json};

/// Whether it is enough to delete these objects, which are of the refused object's kind.
pub fn is_freed_by(shortfalls: &[Shortfall], objects: &[Value]) -> bool {
    let room =
        |short: &Shortfall| objects.iter().fold(short.limit, |room, object| room + usage(&short.resource, object));
    // `used` can lag behind, and then does not include what these objects would free.
    let fits = |short: &Shortfall| short.requested + short.used <= room(short) && short.requested <= short.limit;
    !shortfalls.is_empty() && shortfalls.iter().all(fits)
}

pub fn is_used_by(shortfalls: &[Shortfall], object: &Value) -> bool {
    shortfalls.iter().any(|short| usage(&short.resource, object) > Quantity::default())
}

/// Each resource that a quota limits. One with scopes counts only some objects, and is left to the server.
pub fn limits(quota: &Value) -> Vec<(&str, Quantity)> {
    let spec = &quota["spec"];
    if !json::items(&spec["scopes"]).is_empty() || !spec["scopeSelector"].is_null() {
        return Vec::new();
    }
    json::entries(&spec["hard"])
        .filter_map(|(name, limit)| Some((name.as_str(), Quantity::from_json(limit)?)))
        .collect()
}

pub fn used(quota: &Value, name: &str) -> Quantity {
    Quantity::from_json(&quota["status"]["used"][name]).unwrap_or_default()
}

/// How many more objects of a kind it allows, if it limits their number.
pub fn free(quota: &Value, resource: &Resource) -> Option<Quantity> {
    let limits = limits(quota).into_iter().filter(|(name, _)| counts(name, resource));
    limits.map(|(name, limit)| limit - used(quota, name)).min()
}

/// Whether an update can make an object of this kind use more.
pub fn is_measured(kind: &GroupKind) -> bool {
    matches!(kind.to_ref(), SERVICE | PVC)
}

/// Whether objects of this kind count towards the quota's resource `name`.
pub fn counts(name: &str, resource: &Resource) -> bool {
    let kind = resource.gvk.group_kind();
    let (_, name) = by_class(name);
    match name.strip_prefix("count/") {
        Some(counted) => counted == resource.crd_name().trim_end_matches('.'),
        None if name == "requests.storage" => kind == PVC,
        None if name.starts_with("services.") => kind == SERVICE,
        None if name == resource.plural => kind.group == CORE,
        None => kind == POD && is_compute(name),
    }
}

/// The share of an object that counts. What is not understood counts as nothing, so that nothing is deleted for it.
pub fn usage(name: &str, object: &Value) -> Quantity {
    let spec = &object["spec"];
    let (class, name) = by_class(name);
    match name {
        _ if class.is_some_and(|class| spec["storageClassName"] != class) => Quantity::default(),
        "requests.storage" => Quantity::from_json(&spec["resources"]["requests"]["storage"]).unwrap_or_default(),
        "services.nodeports" => {
            let has_one = |port: &&Value| service::gets_node_ports(object) || port["nodePort"].is_number();
            Quantity::whole(json::items(&spec["ports"]).iter().filter(has_one).count())
        }
        "services.loadbalancers" => Quantity::whole((spec["type"] == "LoadBalancer").into()),
        _ if is_compute(name) => compute(name, Workload(object).pod()),
        _ => Quantity::whole(1),
    }
}

/// The share of one Pod.
pub fn of_pod(name: &str, pod: Pod) -> Quantity {
    match name {
        "pods" | "count/pods" => Quantity::whole(1),
        _ if is_compute(name) => compute(name, pod),
        _ => Quantity::default(),
    }
}

fn by_class(name: &str) -> (Option<&str>, &str) {
    name.split_once(".storageclass.storage.k8s.io/").map_or((None, name), |(class, name)| (Some(class), name))
}

fn is_compute(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage")
        || ["requests.", "limits.", "hugepages-"].iter().any(|start| name.starts_with(start))
            && name != "requests.storage"
}

/// As the server adds it up. An init container runs alone with the sidecars before it, and what the Pod states for
/// itself replaces the sum. A request that is left out is the limit.
fn compute(name: &str, pod: Pod) -> Quantity {
    let (side, name) =
        name.strip_prefix("limits.").map_or(("requests", name.trim_start_matches("requests.")), |it| ("limits", it));
    let amount = |container: Container| {
        let amounts = [side, "limits"].map(|side| &container.0["resources"][side][name]);
        amounts.into_iter().find_map(Quantity::from_json).unwrap_or_default()
    };
    let none = Quantity::default();
    let mut sidecars = none;
    let mut peak = none;
    for container in pod.init_containers() {
        peak = peak.max(sidecars + amount(container));
        if container.is_sidecar() {
            sidecars = sidecars + amount(container);
        }
    }
    let of_containers = pod.app_containers().fold(sidecars, |sum, it| sum + amount(it)).max(peak);
    let own = |side: &str| Quantity::from_json(&pod.spec()["resources"][side][name]);
    let total = own(side).or(if of_containers == none { own("limits") } else { None }).unwrap_or(of_containers);
    let overhead = Quantity::from_json(&pod.spec()["overhead"][name]).unwrap_or_default();
    if side == "limits" && total == none { none } else { total + overhead }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_costs_what_the_server_charges() {
        let app = |cpu: &str| json!({"resources": {"requests": {"cpu": cpu}}});
        let sidecar = |cpu: &str| json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": cpu}}});
        for (spec, name, expected) in [
            (json!({"containers": [app("1"), app("2")]}), "cpu", "3"),
            (json!({"containers": [{"resources": {"limits": {"cpu": "2"}}}]}), "requests.cpu", "2"),
            (json!({"initContainers": [app("4")], "containers": [app("1")]}), "requests.cpu", "4"),
            (json!({"initContainers": [sidecar("2"), app("4")], "containers": [app("1")]}), "requests.cpu", "6"),
            (json!({"initContainers": [app("4"), sidecar("2")], "containers": [app("1")]}), "requests.cpu", "4"),
            (json!({"initContainers": [app("2"), sidecar("2")], "containers": [app("1")]}), "requests.cpu", "3"),
            (json!({"resources": {"requests": {"cpu": "5"}}, "containers": [app("1")]}), "requests.cpu", "5"),
            (json!({"resources": {"limits": {"cpu": "5"}}, "containers": [{}]}), "requests.cpu", "5"),
            (json!({"resources": {"limits": {"cpu": "5"}}, "containers": [app("1")]}), "requests.cpu", "1"),
            (json!({"resources": {"limits": {"cpu": "5"}}, "containers": [app("1")]}), "limits.cpu", "5"),
            (json!({"overhead": {"cpu": "1"}, "containers": [app("1")]}), "requests.cpu", "2"),
            (json!({"overhead": {"cpu": "1"}, "containers": [app("1")]}), "limits.cpu", "0"),
        ] {
            assert_eq!(of_pod(name, Pod(&json!({"spec": spec}))).to_string(), expected, "{name} of {spec}");
        }
    }
}
