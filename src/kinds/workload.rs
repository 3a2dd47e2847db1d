//! The Pod template inside a workload.

use serde_json::Value;

use crate::model::{GroupKind, ObjectId, json};

pub fn template_path(workload: &Value) -> Option<&'static [&'static str]> {
    let paths: [&[&str]; 2] = [&["spec", "template"], &["spec", "jobTemplate", "spec", "template"]];
    paths.into_iter().find(|path| json::at(workload, path).is_object())
}

/// The spec of a Pod, or of the Pods that a workload makes.
pub fn spec(object: &Value) -> &Value {
    &template_path(object).map_or(object, |path| json::at(object, path))["spec"]
}

pub fn containers(spec: &Value) -> impl Iterator<Item = &Value> {
    json::items(&spec["initContainers"]).iter().chain(json::items(&spec["containers"]))
}

/// The objects without which the Pods of `object` cannot start.
pub fn needs(object: &Value, namespace: Option<&str>) -> Vec<ObjectId> {
    let spec = spec(object);
    let mut holders = vec![("ServiceAccount", spec, "serviceAccountName")];
    for volume in json::items(&spec["volumes"]) {
        holders.push(("PersistentVolumeClaim", &volume["persistentVolumeClaim"], "claimName"));
        holders.extend([("ConfigMap", &volume["configMap"], "name"), ("Secret", &volume["secret"], "secretName")]);
        for source in json::items(&volume["projected"]["sources"]) {
            holders.extend([("ConfigMap", &source["configMap"], "name"), ("Secret", &source["secret"], "name")]);
        }
    }
    for container in containers(spec) {
        for source in json::items(&container["envFrom"]) {
            holders.extend([("ConfigMap", &source["configMapRef"], "name"), ("Secret", &source["secretRef"], "name")]);
        }
        for source in json::items(&container["env"]).iter().map(|variable| &variable["valueFrom"]) {
            holders.extend([
                ("ConfigMap", &source["configMapKeyRef"], "name"),
                ("Secret", &source["secretKeyRef"], "name"),
            ]);
        }
    }
    let required = holders.into_iter().filter(|(_, holder, _)| holder["optional"] != true);
    required
        .filter_map(|(kind, holder, key)| {
            Some(ObjectId::new(GroupKind::new("", kind), namespace, holder[key].as_str()?))
        })
        .collect()
}

/// Whether a live workload may have Pods, which must be gone before it counts as gone.
pub fn has_pods(kind: &GroupKind, body: &Value) -> bool {
    let any = |counts: &[&Value]| counts.iter().any(|count| count.as_i64().is_some_and(|count| count > 0));
    match kind.parts() {
        ("batch", _) => true,
        ("apps", _) | ("", "ReplicationController") => {
            any(&[&body["spec"]["replicas"], &body["status"]["replicas"], &body["status"]["currentNumberScheduled"]])
        }
        _ => false,
    }
}
