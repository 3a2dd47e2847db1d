//! CustomResourceDefinitions and APIServices, which add kinds to a cluster.

use serde_json::Value;

use super::conditions;
use crate::model::{Live, ObjectId, json};

/// The group that a CRD or an APIService serves, which its name ends with.
pub fn served_group(id: &ObjectId) -> Option<&str> {
    id.name.split_once('.').map(|(_, group)| group)
}

/// Only then can a CRD have instances.
pub fn is_established(crd: &Value) -> bool {
    conditions::is_true(crd, "Established")
}

/// Whether Kubernetes made this APIService for the group of a CRD.
pub fn is_for_crds(api_service: &Live) -> bool {
    api_service.label("kube-aggregator.kubernetes.io/automanaged") == Some("true")
}

/// The validation rules of a CRD that compare a field with its old value.
pub fn transition_rules(node: &Value) -> Vec<&Value> {
    let own = json::items(&node["x-kubernetes-validations"]).iter().map(|validation| &validation["rule"]);
    own.filter(|rule| json::text(rule).contains("oldSelf"))
        .chain(json::children(node).flat_map(transition_rules))
        .collect()
}

pub fn versions(crd: &Value) -> &[Value] {
    json::items(&crd["spec"]["versions"])
}

/// Its entry for a version, or null.
pub fn version<'a>(crd: &'a Value, name: &str) -> &'a Value {
    versions(crd).iter().find(|entry| entry["name"] == name).unwrap_or(&Value::Null)
}

/// `None` if it has no such version, and null if that has no schema.
pub fn schema_of<'a>(crd: &'a Value, version_name: &str) -> Option<&'a Value> {
    let entry = version(crd, version_name);
    if entry.is_null() { None } else { Some(&entry["schema"]["openAPIV3Schema"]) }
}

pub fn storage_version(crd: &Value) -> &str {
    versions(crd).iter().find(|entry| entry["storage"] == true).map_or("", |entry| json::text(&entry["name"]))
}

/// Whether a webhook converts between its versions.
pub fn has_webhook(crd: &Value) -> bool {
    crd["spec"]["conversion"]["strategy"] == "Webhook"
}

/// Whether `kubectl get` has a column for the `Ready` condition of each instance.
pub fn prints_ready(crd: &Value, version_name: &str) -> bool {
    json::items(&version(crd, version_name)["additionalPrinterColumns"]).iter().any(|column| {
        json::text(&column["jsonPath"]).replace([' ', '"', '\''], "") == ".status.conditions[?(@.type==Ready)].status"
    })
}

/// Whether a CRD leads one to expect a status on each instance.
pub fn promises_status(crd: &Value, version_name: &str) -> bool {
    let entry = version(crd, version_name);
    let fields = &entry["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"];
    let reports = |field: &&str| fields.get(field).is_some();
    fields.get("conditions").is_some()
        || entry["subresources"]["status"].is_object()
            && (fields.is_null() || ["observedGeneration", "phase", "ready", "state"].iter().any(reports))
}

/// An instance as the server reads it, which is with the defaults of its CRD as that is then.
pub fn with_defaults(mut object: Value, crd: &Value, version_name: &str) -> Value {
    add_defaults(&mut object, &version(crd, version_name)["schema"]["openAPIV3Schema"]);
    object
}

pub fn add_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(fields) if !schema.is_null() => {
            for (name, property) in json::entries(&schema["properties"]).filter(|(_, it)| !it["default"].is_null()) {
                fields.entry(name).or_insert_with(|| property["default"].clone());
            }
            for (name, field) in fields {
                add_defaults(field, schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]));
            }
        }
        Value::Array(items) => {
            for item in items {
                add_defaults(item, &schema["items"]);
            }
        }
        _ => {}
    }
}
