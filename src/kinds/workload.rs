//! Workloads, and the Pods that they make.

use serde_json::{Value, json};

use crate::model::kind::{
    APPS, BATCH, CRON_JOB, DAEMON_SET, DEPLOYMENT, JOB, POD, REPLICA_SET, REPLICATION_CONTROLLER, ROLLOUT, STATEFUL_SET,
};
use crate::model::{GroupKind, KindRef, Live, ObjectId, json};

pub fn template_path(workload: &Value) -> Option<&'static [&'static str]> {
    let paths: [&[&str]; 2] = [&["spec", "template"], &["spec", "jobTemplate", "spec", "template"]];
    paths.into_iter().find(|path| json::at(workload, path).is_object())
}

/// The template of the Pods that a workload makes, or a Pod itself.
pub fn pod_template(object: &Value) -> &Value {
    template_path(object).map_or(object, |path| json::at(object, path))
}

pub fn pod_spec(object: &Value) -> &Value {
    &pod_template(object)["spec"]
}

pub fn containers(spec: &Value) -> impl Iterator<Item = &Value> {
    json::items(&spec["initContainers"]).iter().chain(json::items(&spec["containers"]))
}

/// Whether this is a Pod, or a kind whose `spec.template` is known to be that of its Pods.
pub fn makes_pods(kind: &GroupKind) -> bool {
    is_per_node(kind)
        || runs_to_an_end(kind)
        || matches!(kind.to_ref(), DEPLOYMENT | STATEFUL_SET | REPLICA_SET | REPLICATION_CONTROLLER | POD | ROLLOUT)
}

pub fn is_per_node(kind: &GroupKind) -> bool {
    *kind == DAEMON_SET
}

pub fn runs_to_an_end(kind: &GroupKind) -> bool {
    matches!(kind.to_ref(), JOB | CRON_JOB)
}

/// How many Pods it asks for. A DaemonSet without a status, and a Job, count as one.
pub fn pod_count(kind: &GroupKind, object: &Value) -> i64 {
    match kind.to_ref() {
        DAEMON_SET => object["status"]["desiredNumberScheduled"].as_i64().unwrap_or(1),
        POD => (!has_finished(kind, object)).into(),
        _ => object["spec"]["replicas"].as_i64().unwrap_or(1),
    }
}

/// How many Pods its controller leaves on the old template.
pub fn held_back(kind: &GroupKind, object: &Value) -> i64 {
    let spec = &object["spec"];
    let is_rolled = matches!(kind.to_ref(), DEPLOYMENT | STATEFUL_SET | DAEMON_SET | ROLLOUT);
    if !is_rolled || spec["paused"] == true || spec["updateStrategy"]["type"] == "OnDelete" {
        return i64::MAX;
    }
    spec["updateStrategy"]["rollingUpdate"]["partition"].as_i64().unwrap_or(0)
}

/// A Pod such as the workload's controller would create.
pub fn sample_pod(workload: &Value) -> Value {
    let template = pod_template(workload);
    let name = json::text(&workload["metadata"]["name"]);
    let mut spec = template["spec"].clone();
    let claims = json::items(&workload["spec"]["volumeClaimTemplates"]).iter().map(|claim| &claim["metadata"]["name"]);
    let mut volumes = json::items(&spec["volumes"]).to_vec();
    for claim in claims {
        volumes.retain(|volume| volume["name"] != *claim);
        volumes.push(json!({"name": claim, "persistentVolumeClaim": {"claimName": claim}}));
    }
    if !volumes.is_empty() {
        json::set(&mut spec, &["volumes"], volumes.into());
    }
    let labels = &template["metadata"]["labels"];
    let annotations = &template["metadata"]["annotations"];
    let metadata = json!({"generateName": format!("{name}-"), "labels": labels, "annotations": annotations});
    json!({"apiVersion": "v1", "kind": POD.name, "metadata": metadata, "spec": spec})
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

/// Whether a StatefulSet waits for this Pod to be ready, although it is to replace it.
pub fn is_stuck_pod(stateful_set: &Value, pod: &Live) -> bool {
    let is_ready = |it: &Value| it["type"] == "Ready" && it["status"] == "True";
    let ordinal = pod.id.name.rsplit('-').next().and_then(|digits| digits.parse::<i64>().ok());
    let first = stateful_set["spec"]["ordinals"]["start"].as_i64().unwrap_or(0);
    pod.meta.owner_references.iter().any(|owner| stateful_set["metadata"]["uid"] == *owner.uid)
        && !pod.is_terminating()
        && ordinal.is_some_and(|ordinal| ordinal - first >= held_back(&STATEFUL_SET.into(), stateful_set))
        && pod.label("controller-revision-hash") != stateful_set["status"]["updateRevision"].as_str()
        && !json::items(&pod.body()["status"]["conditions"]).iter().any(is_ready)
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
    let group = target["apiVersion"].as_str().and_then(|version| Some(version.split_once('/')?.0));
    let is_in_group = group.is_none_or(|group| group == workload.kind.group || group == "extensions");
    // Only a ScaledObject may leave the kind out.
    is_in_group
        && target["kind"].as_str().unwrap_or(DEPLOYMENT.name) == workload.kind.kind
        && target["name"] == *workload.name
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_autoscaler_scales_only_the_workload_of_its_group() {
        let web = ObjectId::new(DEPLOYMENT, Some("shop"), "web");
        for (target, expected) in [
            (json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}), true),
            (json!({"apiVersion": "extensions/v1beta1", "kind": "Deployment", "name": "web"}), true),
            (json!({"name": "web"}), true),
            (json!({"apiVersion": "example.com/v1", "kind": "Deployment", "name": "web"}), false),
            (json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web"}), false),
        ] {
            assert_eq!(is_scaled_by(&web, &json!({"spec": {"scaleTargetRef": target}})), expected, "{target}");
        }
    }
}
