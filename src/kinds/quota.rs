//! Whether deleting some objects makes room for one that a ResourceQuota refused.

use serde_json::Value;

use super::workload;
use crate::model::rejection::Shortfall;
use crate::model::{Quantity, json};

/// Whether it is enough to delete these objects, which are of the refused object's kind.
pub fn is_freed_by(shortfalls: &[Shortfall], objects: &[Value]) -> bool {
    let room = |short: &Shortfall| objects.iter().fold(short.limit, |room, object| room + usage(short, object));
    // `used` can lag behind, and then does not include what these objects would free.
    let fits = |short: &Shortfall| short.requested + short.used <= room(short) && short.requested <= short.limit;
    !shortfalls.is_empty() && shortfalls.iter().all(fits)
}

pub fn is_used_by(shortfalls: &[Shortfall], object: &Value) -> bool {
    shortfalls.iter().any(|short| usage(short, object) > Quantity::default())
}

/// What is not understood counts as nothing, so that nothing is deleted for it.
fn usage(short: &Shortfall, object: &Value) -> Quantity {
    let spec = &object["spec"];
    let count = |number: usize| Quantity::from_json(&number.into()).unwrap_or_default();
    let (class, name) = short
        .resource
        .split_once(".storageclass.storage.k8s.io/")
        .map_or((None, &*short.resource), |(class, name)| (Some(class), name));
    match name {
        _ if class.is_some_and(|class| spec["storageClassName"] != class) => count(0),
        "requests.storage" => Quantity::from_json(&spec["resources"]["requests"]["storage"]).unwrap_or_default(),
        "services.nodeports" => {
            count(json::items(&spec["ports"]).iter().filter(|port| port["nodePort"].is_number()).count())
        }
        "services.loadbalancers" => count((spec["type"] == "LoadBalancer").into()),
        _ if name.starts_with("count/") || name == format!("{}s", json::text(&object["kind"]).to_lowercase()) => {
            count(1)
        }
        _ => {
            let (side, name) = name
                .split_once('.')
                .filter(|(side, _)| matches!(*side, "requests" | "limits"))
                .unwrap_or(("requests", name));
            let amounts = json::items(&workload::pod_spec(object)["containers"])
                .iter()
                .filter_map(|container| Quantity::from_json(&container["resources"][side][name]));
            amounts.fold(count(0), |sum, amount| sum + amount)
        }
    }
}
