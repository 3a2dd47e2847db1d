//! The kinds that a CRD defines.

use std::collections::BTreeSet;

use serde_json::Value;

use super::check::Check;
use super::findings::Findings;
use crate::model::{FieldPath, Manifest, Problem, json};

/// What is wrong with a custom resource, according to its CustomResourceDefinition.
pub fn check_custom(manifest: &Manifest, crd: &Value) -> Vec<Problem> {
    let mut findings = Findings::new(manifest);
    let served = json::items(&crd["spec"]["versions"]).iter().filter(|version| version["served"] == true);
    match served.clone().find(|version| version["name"] == *manifest.gvk.version) {
        Some(version) => {
            let mut skipped = vec!["apiVersion", "kind", "metadata"];
            if version["subresources"]["status"].is_object() {
                skipped.push("status");
            }
            Check::new(&mut findings, &Value::Null).object(&version["schema"]["openAPIV3Schema"], &skipped);
        }
        None => {
            let names: Vec<_> = served.map(|version| json::text(&version["name"])).collect();
            let hint = (!names.is_empty()).then(|| format!("it serves {}", names.join(", ")));
            let message = format!("its CustomResourceDefinition does not serve version {}", manifest.gvk.version);
            findings.unknown_kind("apiVersion", message, hint);
        }
    }
    findings.problems
}

/// The fields of a live instance whose values break a rule of `schema`.
pub fn invalid_fields(instance: &Value, schema: &Value) -> BTreeSet<String> {
    let manifest = Manifest::without_source(instance.clone());
    let mut findings = Findings::new(&manifest);
    Check::new(&mut findings, &Value::Null).object(schema, &["apiVersion", "kind", "metadata", "status"]);
    findings.invalid_fields.iter().map(FieldPath::for_any_item).collect()
}
