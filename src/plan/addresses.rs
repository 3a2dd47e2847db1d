//! The addresses and ports that the server allocates to Services.

use serde_json::{Value, json};

use crate::model::{ApiError, json};

/// The only complaint is that an address or port is taken.
pub fn is_clash(error: &ApiError) -> bool {
    !error.causes().is_empty() && error.causes().iter().all(|cause| cause.message.contains("already allocated"))
}

/// Whether `holder` has an address or port that `wanted` asks for.
pub fn overlap(wanted: &Value, holder: &Value) -> bool {
    let held = allocations(holder);
    allocations(wanted).iter().any(|value| held.contains(value))
}

/// `wanted` without what `holder` has, so that a dry run finds only the clashes that would remain.
pub fn without_those_of(wanted: &Value, holder: &Value) -> Value {
    let (mut body, held) = (wanted.clone(), allocations(holder));
    let clear = |map: &mut Value, field| {
        if held.contains(&map[field].get(0).unwrap_or(&map[field])) {
            json::remove(map, &[field]);
        }
    };
    if let Some(spec) = body.get_mut("spec").filter(|_| !held.is_empty()) {
        ["clusterIP", "clusterIPs", "healthCheckNodePort"].into_iter().for_each(|field| clear(spec, field));
        spec.get_mut("ports")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .for_each(|port| clear(port, "nodePort"));
    }
    body
}

/// A dry run makes up the addresses and ports of a Service. Only those that stand in one of `real` are true.
pub fn hide_invented(result: &mut Value, real: &[&Value]) {
    if !is_service(result) {
        return;
    }
    let assigned = json!("(assigned by the server)");
    for field in ["clusterIP", "clusterIPs", "healthCheckNodePort"] {
        let given = |service: &&Value| {
            service["spec"].get(field).or(service["spec"].get(field.trim_end_matches('s'))).is_some()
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

fn allocations(service: &Value) -> Vec<&Value> {
    let spec = if is_service(service) { &service["spec"] } else { &Value::Null };
    let ports = json::items(&spec["ports"]).iter().map(|port| &port["nodePort"]).chain([&spec["healthCheckNodePort"]]);
    let all = ports.chain([&spec["clusterIP"]]).chain(json::items(&spec["clusterIPs"]));
    all.filter(|held| !held.is_null() && *held != "None").collect()
}

fn is_service(object: &Value) -> bool {
    object["kind"] == "Service" && object["apiVersion"] == "v1"
}
