//! Checks the names, labels and keys of an object.

use serde_json::Value;

use super::findings::Findings;
use crate::kinds::workload::pod_path;
use crate::model::kind::{
    API_EXTENSIONS, APPS, AUTOSCALING, BATCH, CONFIG_MAP, CORE, EVENT, IP_ADDRESS, NAMESPACE, NETWORKING, SECRET,
    SERVICE, STATEFUL_SET,
};
use crate::model::words::quoted;
use crate::model::{FieldPath, KindRef, Manifest, Naming, json};

/// The rule for the names of a kind, where it is known.
fn naming_of(manifest: &Manifest) -> Option<Naming> {
    let kind = manifest.gvk.group_kind();
    match kind.to_ref() {
        NAMESPACE | SERVICE | STATEFUL_SET => Some(Naming::Label),
        EVENT | IP_ADDRESS => None,
        KindRef { group: CORE | APPS | BATCH | AUTOSCALING | NETWORKING | API_EXTENSIONS, .. } => {
            Some(Naming::Subdomain)
        }
        _ if kind.is_built_in() => None,
        _ => Some(Naming::Subdomain),
    }
}

/// Checks the names of an object, and its labels wherever it has them.
pub fn check(findings: &mut Findings) {
    let manifest = findings.manifest;
    let mut require = |naming: Naming, text: &str, path: FieldPath, what: &str| {
        if !naming.allows(text) {
            findings.invalid(&path, format!("{} is not a valid {what}", quoted(text)), Some(naming.rule().into()));
        }
    };
    if let Some(naming) = naming_of(manifest) {
        require(naming, &manifest.name, FieldPath::of(&["metadata", "name"]), "name");
    }
    if let Some(namespace) = &manifest.namespace {
        require(Naming::Label, namespace, FieldPath::of(&["metadata", "namespace"]), "namespace");
    }
    let kind = manifest.gvk.group_kind();
    let entries = |path: &FieldPath| path.get(&manifest.body).into_iter().flat_map(json::entries);
    let pod = pod_path(&kind);
    let mut labels = vec![FieldPath::of(&["metadata", "labels"])];
    let mut annotations = vec![FieldPath::of(&["metadata", "annotations"])];
    if let Some(pod) = pod.map(FieldPath::of) {
        labels.extend([pod.key("metadata").key("labels"), FieldPath::of(&["spec", "selector", "matchLabels"])]);
        annotations.push(pod.key("metadata").key("annotations"));
        for list in ["containers", "initContainers", "volumes"].map(|key| pod.key("spec").key(key)) {
            for (index, item) in json::items(list.get(&manifest.body).unwrap_or(&Value::Null)).iter().enumerate() {
                let Some(name) = item["name"].as_str() else { continue };
                require(Naming::Label, name, list.index(index).key("name"), "name");
            }
        }
    }
    if kind == SERVICE {
        labels.push(FieldPath::of(&["spec", "selector"]));
    }
    for path in &labels {
        for (key, value) in entries(path) {
            require(Naming::LabelKey, key, path.key(key), "label key");
            require(Naming::LabelValue, json::text(value), path.key(key), "label value");
        }
    }
    for path in &annotations {
        for (key, _) in entries(path) {
            require(Naming::LabelKey, &key.to_lowercase(), path.key(key), "annotation key");
        }
    }
    if matches!(kind.to_ref(), CONFIG_MAP | SECRET) {
        for path in ["data", "stringData", "binaryData"].map(|key| FieldPath::of(&[key])) {
            for (key, _) in entries(&path) {
                require(Naming::DataKey, key, path.key(key), "key");
            }
        }
    }
}
