//! Whether deleting some objects makes room for one that a quota refused.

use serde_json::Value;

use crate::kinds::workload;
use crate::model::{ApiError, Quantity, json};

/// One resource of a quota that a write would exceed.
pub struct Shortfall {
    resource: String,
    requested: Quantity,
    used: Quantity,
    limit: Quantity,
}

/// Reads `exceeded quota: q, requested: a=1,b=2, used: a=3,b=4, limited: a=3,b=5`. Empty for any other error.
pub fn shortfalls(error: &ApiError) -> Vec<Shortfall> {
    let amounts = |label: &str| {
        let list = error.message().split_once("exceeded quota: ")?.1.split_once(label)?.1.split(", ").next()?;
        list.split(',')
            .map(|pair| pair.split_once('=').and_then(|(name, amount)| Some((name, Quantity::parse(amount)?))))
            .collect::<Option<Vec<_>>>()
    };
    let [requested, used, limited]: [Vec<_>; 3] =
        ["requested: ", "used: ", "limited: "].map(|label| amounts(label).unwrap_or_default());
    let shortfall = |(((name, requested), (_, used)), (_, limit)): (((&str, _), (_, _)), (_, _))| Shortfall {
        resource: name.into(),
        requested,
        used,
        limit,
    };
    requested.into_iter().zip(used).zip(limited).map(shortfall).collect()
}

/// Whether it is enough to delete these objects, which are of the refused object's kind.
pub fn is_freed_by(shortfalls: &[Shortfall], objects: &[Value]) -> bool {
    let room = |short: &Shortfall| objects.iter().fold(short.limit, |room, object| room + short.usage(object));
    // `used` can lag behind, and then does not include what these objects would free.
    let fits = |short: &Shortfall| short.requested + short.used <= room(short) && short.requested <= short.limit;
    !shortfalls.is_empty() && shortfalls.iter().all(fits)
}

pub fn is_used_by(shortfalls: &[Shortfall], object: &Value) -> bool {
    shortfalls.iter().any(|short| short.usage(object) > Quantity::default())
}

impl Shortfall {
    /// What is not understood counts as nothing, so that nothing is deleted for it.
    fn usage(&self, object: &Value) -> Quantity {
        let spec = &object["spec"];
        let count = |number: usize| Quantity::from_json(&number.into()).unwrap_or_default();
        let (class, name) = self
            .resource
            .split_once(".storageclass.storage.k8s.io/")
            .map_or((None, &*self.resource), |(class, name)| (Some(class), name));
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
                let amounts = json::items(&workload::spec(object)["containers"])
                    .iter()
                    .filter_map(|container| Quantity::from_json(&container["resources"][side][name]));
                amounts.fold(count(0), |sum, amount| sum + amount)
            }
        }
    }
}
