//! Workloads, and the Pods that they make.

use serde_json::Value;

use crate::model::kind::{
    APPS, BATCH, CONFIG_MAP, DEPLOYMENT, JOB, POD, PVC, REPLICATION_CONTROLLER, SECRET, SERVICE_ACCOUNT,
};
use crate::model::{GroupKind, KindRef, Live, ObjectId, json};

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

/// Whether a Job or a Pod has succeeded or failed.
pub fn has_finished(kind: &GroupKind, body: &Value) -> bool {
    let is_end = |it: &Value| matches!(json::text(&it["type"]), "Complete" | "Failed") && it["status"] == "True";
    if kind.is_job() {
        json::items(&body["status"]["conditions"]).iter().any(is_end)
    } else {
        matches!(json::text(&body["status"]["phase"]), "Succeeded" | "Failed")
    }
}

/// Whether a Job or a Pod may be at work now.
pub fn is_running(kind: &GroupKind, body: &Value) -> bool {
    let status = &body["status"];
    let is_about_to_start = status["startTime"].is_null() && body["spec"]["suspend"] != true;
    let has_pods = status["active"].as_i64().is_some_and(|active| active > 0);
    can_complete(kind)
        && !has_finished(kind, body)
        && if kind.is_job() { has_pods || is_about_to_start } else { !cannot_start(body) }
}

/// Whether nothing runs in a Pod, and nothing will until somebody fixes its image, its configuration or its nodes.
fn cannot_start(pod: &Value) -> bool {
    const STUCK: [&str; 6] = [
        "CrashLoopBackOff",
        "CreateContainerConfigError",
        "ErrImageNeverPull",
        "ErrImagePull",
        "ImagePullBackOff",
        "InvalidImageName",
    ];
    let status = &pod["status"];
    let containers =
        json::items(&status["initContainerStatuses"]).iter().chain(json::items(&status["containerStatuses"]));
    let states: Vec<_> = containers.map(|container| &container["state"]).collect();
    let is_stuck = states.iter().any(|state| STUCK.contains(&json::text(&state["waiting"]["reason"])));
    let has_no_node = json::items(&status["conditions"]).iter().any(|it| it["reason"] == "Unschedulable");
    has_no_node || is_stuck && states.iter().all(|state| state["running"].is_null())
}

/// Whether a Job has the one completion that it got by default, although a new one made from `wanted` would not.
pub fn keeps_one_completion(live: &Live, wanted: &Value) -> bool {
    let is_parallel = wanted["spec"]["parallelism"].as_i64().is_some_and(|pods| pods > 1);
    live.id.kind.is_job()
        && is_parallel
        && wanted["spec"]["completions"].is_null()
        && live.body()["spec"]["completions"] == 1
}

/// A Job that Kubernetes removes once it has finished.
pub fn deletes_itself(kind: &GroupKind, body: &Value) -> bool {
    kind.is_job() && body["spec"]["ttlSecondsAfterFinished"].is_i64()
}

/// Whether a HorizontalPodAutoscaler or a ScaledObject targets this workload of its namespace.
pub fn is_scaled_by(workload: &ObjectId, autoscaler: &Value) -> bool {
    let target = &autoscaler["spec"]["scaleTargetRef"];
    // Only a ScaledObject may leave the kind out.
    target["kind"].as_str().unwrap_or(DEPLOYMENT.name) == workload.kind.kind && target["name"] == *workload.name
}
