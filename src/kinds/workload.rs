//! Workloads, and the Pods that they make.

use serde_json::Value;

use crate::model::kind::{APPS, BATCH, CONFIG_MAP, JOB, POD, PVC, REPLICATION_CONTROLLER, SECRET, SERVICE_ACCOUNT};
use crate::model::{GroupKind, KindRef, ObjectId, json};

pub fn template_path(workload: &Value) -> Option<&'static [&'static str]> {
    let paths: [&[&str]; 2] = [&["spec", "template"], &["spec", "jobTemplate", "spec", "template"]];
    paths.into_iter().find(|path| json::at(workload, path).is_object())
}

/// The spec of a Pod, or of the Pods that a workload makes.
pub fn pod_spec(object: &Value) -> &Value {
    &template_path(object).map_or(object, |path| json::at(object, path))["spec"]
}

pub fn containers(spec: &Value) -> impl Iterator<Item = &Value> {
    json::items(&spec["initContainers"]).iter().chain(json::items(&spec["containers"]))
}

/// The objects without which the Pods of `object` cannot start.
pub fn needs(object: &Value, namespace: Option<&str>) -> Vec<ObjectId> {
    let spec = pod_spec(object);
    let mut holders = vec![(SERVICE_ACCOUNT, spec, "serviceAccountName")];
    for volume in json::items(&spec["volumes"]) {
        holders.push((PVC, &volume["persistentVolumeClaim"], "claimName"));
        holders.extend([(CONFIG_MAP, &volume["configMap"], "name"), (SECRET, &volume["secret"], "secretName")]);
        for source in json::items(&volume["projected"]["sources"]) {
            holders.extend([(CONFIG_MAP, &source["configMap"], "name"), (SECRET, &source["secret"], "name")]);
        }
    }
    for container in containers(spec) {
        for source in json::items(&container["envFrom"]) {
            holders.extend([(CONFIG_MAP, &source["configMapRef"], "name"), (SECRET, &source["secretRef"], "name")]);
        }
        for source in json::items(&container["env"]).iter().map(|variable| &variable["valueFrom"]) {
            holders
                .extend([(CONFIG_MAP, &source["configMapKeyRef"], "name"), (SECRET, &source["secretKeyRef"], "name")]);
        }
    }
    let required = holders.into_iter().filter(|(_, holder, _)| holder["optional"] != true);
    required.filter_map(|(kind, holder, key)| Some(ObjectId::new(kind, namespace, holder[key].as_str()?))).collect()
}

/// Whether a live workload may have Pods, which must be gone before it counts as gone.
pub fn has_pods(kind: &GroupKind, body: &Value) -> bool {
    let any = |counts: &[&Value]| counts.iter().any(|count| count.as_i64().is_some_and(|count| count > 0));
    match kind.to_ref() {
        KindRef { group: BATCH, .. } => true,
        KindRef { group: APPS, .. } | REPLICATION_CONTROLLER => {
            any(&[&body["spec"]["replicas"], &body["status"]["replicas"], &body["status"]["currentNumberScheduled"]])
        }
        _ => false,
    }
}

/// Whether an object of this kind can run to an end.
pub fn can_complete(kind: &GroupKind) -> bool {
    matches!(kind.to_ref(), JOB | POD)
}

/// A Job that Kubernetes removes once it has finished.
pub fn deletes_itself(kind: &GroupKind, body: &Value) -> bool {
    kind.is_job() && body["spec"]["ttlSecondsAfterFinished"].is_i64()
}

/// Whether a HorizontalPodAutoscaler targets this workload of its namespace.
pub fn is_scaled_by(workload: &ObjectId, autoscaler: &Value) -> bool {
    let target = &autoscaler["spec"]["scaleTargetRef"];
    target["kind"] == *workload.kind.kind && target["name"] == *workload.name
}
