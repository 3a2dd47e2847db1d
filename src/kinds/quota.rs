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

/// The share of so many Pods of a workload, and of the PVCs that they get.
pub fn of_pods(name: &str, workload: &Value, pods: i64) -> Quantity {
    let one = match by_class(name).1 {
        "pods" | "count/pods" => Quantity::whole(1),
        "requests.storage" | "persistentvolumeclaims" | "count/persistentvolumeclaims" => {
            let claims = Workload(workload).claim_templates().iter();
            claims.fold(Quantity::default(), |sum, claim| sum + usage(name, claim))
        }
        name if is_compute(name) => compute(name, Workload(workload).pod()),
        _ => Quantity::default(),
    };
    one * pods
}

fn by_class(name: &str) -> (Option<&str>, &str) {
    name.split_once(".storageclass.storage.k8s.io/").map_or((None, name), |(class, name)| (Some(class), name))
}

fn is_compute(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage")
        || ["requests.", "limits.", "hugepages-"].iter().any(|start| name.starts_with(start))
            && name != "requests.storage"
}

/// Init containers run one by one, except sidecars. A request that is left out is the limit.
fn compute(name: &str, pod: Pod) -> Quantity {
    let (side, name) =
        name.strip_prefix("limits.").map_or(("requests", name.trim_start_matches("requests.")), |it| ("limits", it));
    let amount = |container: Container| {
        let amounts = [side, "limits"].map(|side| &container.0["resources"][side][name]);
        amounts.into_iter().find_map(Quantity::from_json).unwrap_or_default()
    };
    let (sidecars, first): (Vec<_>, Vec<_>) = pod.init_containers().partition(|it| it.is_sidecar());
    let running = pod.app_containers().chain(sidecars).fold(Quantity::default(), |sum, it| sum + amount(it));
    first.into_iter().map(amount).fold(running, Quantity::max)
}
