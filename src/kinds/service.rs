//! Services, and the addresses and ports that the server allocates to them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::controller::ROLLOUT_HASH;
use super::pod;
use crate::model::kind::SERVICE;
use crate::model::{FieldPath, GroupKind, Live, json};

pub fn is_load_balancer(kind: &GroupKind, body: &Value) -> bool {
    *kind == SERVICE && body["spec"]["type"] == "LoadBalancer"
}

/// Empty if Kubernetes does not choose its endpoints.
pub fn selector(service: &Value) -> BTreeMap<String, String> {
    let is_alias = service["spec"]["type"] == "ExternalName";
    if is_alias { BTreeMap::new() } else { BTreeMap::deserialize(&service["spec"]["selector"]).unwrap_or_default() }
}

/// One port of a Service, and where it leads.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub port: i64,
    pub protocol: String,
    pub target: TargetPort,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TargetPort {
    Number(i64),
    Name(String),
}

pub fn routes(service: &Value) -> Vec<Route> {
    let route = |entry: &Value| {
        let port = entry["port"].as_i64()?;
        let target = match &entry["targetPort"] {
            target if !is_given(target) => TargetPort::Number(port),
            Value::String(name) => TargetPort::Name(name.clone()),
            number => TargetPort::Number(number.as_i64().unwrap_or(port)),
        };
        Some(Route { port, protocol: pod::protocol(entry), target })
    };
    json::items(&service["spec"]["ports"]).iter().filter_map(route).collect()
}

pub fn is_headless(service: &Value) -> bool {
    service["spec"]["clusterIP"] == "None"
}

/// The key that Argo Rollouts keeps in the selector of a Service, if this is such a Service.
pub fn rollout_hash(live: &Live) -> Option<FieldPath> {
    let is_managed = live.annotation("argo-rollouts.argoproj.io/managed-by-rollouts").is_some()
        || live.meta.managed_fields.iter().any(|entry| entry.manager == "rollouts-controller");
    (live.id.kind == SERVICE && is_managed).then(|| FieldPath::of(&["spec", "selector", ROLLOUT_HASH]))
}

/// Whether `live` is headless, and would stay so although a new Service made from `wanted` gets an address.
pub fn stays_headless(live: &Live, wanted: &Value) -> bool {
    let spec = &wanted["spec"];
    live.id.kind == SERVICE
        && !is_given(&spec["clusterIP"])
        && !is_given(&spec["clusterIPs"][0])
        && spec["type"] != "ExternalName"
        && is_headless(&live.body())
}

/// Whether a Service of this type cannot be headless.
pub fn is_exposed(service: &Value) -> bool {
    matches!(json::text(&service["spec"]["type"]), "NodePort" | "LoadBalancer")
}

/// The `ipFamilyPolicy` of a new Service that names none. An update that names none keeps the old one instead.
pub fn default_family_policy(service: &Value) -> &'static str {
    let is_bare = is_headless(service) && json::entries(&service["spec"]["selector"]).next().is_none();
    if is_bare { "RequireDualStack" } else { "SingleStack" }
}

pub fn leaves_family_policy_open(wanted: &Value) -> bool {
    let spec = &wanted["spec"];
    let names_two = ["ipFamilies", "clusterIPs"].iter().any(|field| json::items(&spec[field]).len() > 1);
    is_service(wanted) && spec["ipFamilyPolicy"].is_null() && spec["type"] != "ExternalName" && !names_two
}

pub fn gets_node_ports(service: &Value) -> bool {
    is_exposed(service) && service["spec"]["allocateLoadBalancerNodePorts"] != false
}

/// Whether `holder` has an address or port that `wanted` asks for.
pub fn overlap(wanted: &Value, holder: &Value) -> bool {
    let held = allocations(holder);
    allocations(wanted).iter().any(|value| held.contains(value))
}

pub fn asks_for_any(wanted: &Value) -> bool {
    !allocations(wanted).is_empty()
}

/// `wanted`, with what the server carries over from `live` when it is left unsaid.
pub fn after_apply(live: &Value, wanted: &Value) -> Value {
    let mut result = wanted.clone();
    let old = &live["spec"];
    let new = &wanted["spec"];
    let is_replaced = is_given(&new["clusterIP"]) && new["clusterIP"] != old["clusterIP"];
    if is_replaced || new["type"] == "ExternalName" {
        return result;
    }
    json::set(&mut result, &["spec", "clusterIPs"], old["clusterIPs"].clone());
    if new["externalTrafficPolicy"] == "Local" && !is_given(&new["healthCheckNodePort"]) {
        json::set(&mut result, &["spec", "healthCheckNodePort"], old["healthCheckNodePort"].clone());
    }
    let ports = result.pointer_mut("/spec/ports").and_then(Value::as_array_mut).into_iter().flatten();
    for port in ports.filter(|port| is_exposed(wanted) && !is_given(&port["nodePort"])) {
        if let Some(same_name) = json::items(&old["ports"]).iter().find(|other| other["name"] == port["name"]) {
            json::set(port, &["nodePort"], same_name["nodePort"].clone());
        }
    }
    result
}

/// `wanted` without what `holder` has, so that a dry run finds only the clashes that would remain.
pub fn without_those_of(wanted: &Value, holder: &Value) -> Value {
    let mut body = wanted.clone();
    let held = allocations(holder);
    let clear = |map: &mut Value, field| {
        if held.contains(&map[field].get(0).unwrap_or(&map[field])) {
            json::remove(map, &[field]);
        }
    };
    if let Some(spec) = body.get_mut("spec") {
        for field in ["clusterIP", "clusterIPs", "healthCheckNodePort"] {
            clear(spec, field);
        }
        for port in spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten() {
            clear(port, "nodePort");
        }
    }
    body
}

/// A dry run makes up the addresses and ports of a Service. Only those that stand in one of `real` are true.
pub fn hide_dry_run_addresses(result: &mut Value, real: &[&Value]) {
    if !is_service(result) {
        return;
    }
    let assigned = json!("(assigned by the server)");
    for field in ["clusterIP", "clusterIPs", "healthCheckNodePort"] {
        let given = |service: &&Value| {
            [field, field.trim_end_matches('s')].iter().any(|field| is_given(&service["spec"][field]))
        };
        if result["spec"].get(field).is_some() && !real.iter().any(given) {
            json::set(result, &["spec", field], assigned.clone());
        }
    }
    let known: Vec<_> =
        real.iter().flat_map(|service| json::items(&service["spec"]["ports"])).map(|port| &port["nodePort"]).collect();
    let ports = result.pointer_mut("/spec/ports").and_then(Value::as_array_mut).into_iter().flatten();
    for number in ports.filter_map(|port| port.get_mut("nodePort")).filter(|number| !known.contains(&&**number)) {
        *number = assigned.clone();
    }
}

/// An empty address and a zero port leave the choice to the server.
fn is_given(value: &Value) -> bool {
    !value.is_null() && *value != "" && *value != 0
}

pub fn allocations(service: &Value) -> Vec<&Value> {
    let spec = if is_service(service) { &service["spec"] } else { &Value::Null };
    let ports = json::items(&spec["ports"]).iter().map(|port| &port["nodePort"]).chain([&spec["healthCheckNodePort"]]);
    let all = ports.chain([&spec["clusterIP"]]).chain(json::items(&spec["clusterIPs"]));
    all.filter(|held| is_given(held) && *held != "None").collect()
}

fn is_service(object: &Value) -> bool {
    GroupKind::of(object) == SERVICE
}
