//! Checks the names, labels and keys in an object.

use serde_json::Value;

use super::Findings;
use crate::model::words::quoted;
use crate::model::{FieldPath, Manifest, Naming, json};

/// The rule for the names of a kind, where it is certain.
fn naming_of(manifest: &Manifest) -> Option<Naming> {
    let kind = manifest.gvk.group_kind();
    match kind.parts() {
        ("", "Namespace" | "Service") | ("apps", "StatefulSet") => Some(Naming::Label),
        ("", "Event") | ("networking.k8s.io", "IPAddress") | ("policy", _) => None,
        ("" | "apps" | "batch" | "autoscaling" | "networking.k8s.io" | "apiextensions.k8s.io", _) => {
            Some(Naming::Subdomain)
        }
        _ => (!kind.is_built_in()).then_some(Naming::Subdomain),
    }
}

/// Checks the names of an object, and its labels wherever it has them.
pub fn check(findings: &mut Findings) {
    let manifest = findings.manifest;
    let mut require = |naming: Naming, text: &str, path: FieldPath, what: &str| {
        if !naming.allows(text) {
            findings.add(&path, format!("{} is not a valid {what}", quoted(text)), Some(naming.rule().into()));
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
    let pod = super::preflight::pod_path(&kind);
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
    labels.extend((kind.parts() == ("", "Service")).then(|| FieldPath::of(&["spec", "selector"])));
    for path in &labels {
        for (key, value) in entries(path) {
            require(Naming::LabelKey, key, path.key(key), "label key");
            require(Naming::LabelValue, json::text(value), path.key(key), "label value");
        }
    }
    for path in &annotations {
        entries(path)
            .for_each(|(key, _)| require(Naming::LabelKey, &key.to_lowercase(), path.key(key), "annotation key"));
    }
    if matches!(kind.parts(), ("", "ConfigMap" | "Secret")) {
        for path in ["data", "stringData", "binaryData"].map(|key| FieldPath::of(&[key])) {
            entries(&path).for_each(|(key, _)| require(Naming::DataKey, key, path.key(key), "key"));
        }
    }
}
