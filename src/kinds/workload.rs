//! Workloads: a typed view of one, and what is known about each kind.

use serde::Deserialize;
use serde_json::Value;

use super::pod::Pod;
use crate::model::kind::{
    APPS, BATCH, CRON_JOB, DAEMON_SET, DEPLOYMENT, JOB, POD, POD_TEMPLATE, REPLICA_SET, REPLICATION_CONTROLLER,
    ROLLOUT, STATEFUL_SET,
};
use crate::model::{GroupKind, KindRef, Live, ObjectId, json};

pub const REPLICAS: &[&str] = &["spec", "replicas"];

/// A Deployment, a Job or the like. A Pod counts as a workload that is its own template.
#[derive(Clone, Copy)]
pub struct Workload<'a>(pub &'a Value);

/// How many Pods a workload's status reports.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodCounts {
    pub replicas: i64,
    pub updated_replicas: i64,
    pub ready_replicas: i64,
    pub available_replicas: i64,
    pub fully_labeled_replicas: i64,
    // The rest are a DaemonSet's.
    pub desired_number_scheduled: Option<i64>,
    pub current_number_scheduled: i64,
    pub updated_number_scheduled: i64,
    pub number_ready: i64,
    pub number_available: i64,
}

impl<'a> Workload<'a> {
    pub fn pod(self) -> Pod<'a> {
        Pod(template_path(self.0).map_or(self.0, |path| json::at(self.0, path)))
    }

    pub fn replicas(self) -> i64 {
        self.stated_replicas().unwrap_or(1)
    }

    pub fn stated_replicas(self) -> Option<i64> {
        json::at(self.0, REPLICAS).as_i64()
    }

    pub fn counts(self) -> PodCounts {
        PodCounts::deserialize(&self.0["status"]).unwrap_or_default()
    }

    pub fn is_paused(self) -> bool {
        self.0["spec"]["paused"] == true
    }

    pub fn is_suspended(self) -> bool {
        self.0["spec"]["suspend"] == true
    }

    pub fn recreates(self) -> bool {
        self.0["spec"]["strategy"]["type"] == "Recreate"
    }

    pub fn updates_on_delete(self) -> bool {
        self.0["spec"]["updateStrategy"]["type"] == "OnDelete"
    }

    pub fn partition(self) -> i64 {
        self.0["spec"]["updateStrategy"]["rollingUpdate"]["partition"].as_i64().unwrap_or(0)
    }

    pub fn min_ready_seconds(self) -> i64 {
        self.0["spec"]["minReadySeconds"].as_i64().unwrap_or(0)
    }

    pub fn claim_templates(self) -> &'a [Value] {
        json::items(&self.0["spec"]["volumeClaimTemplates"])
    }
}

/// Where an object of any kind has a Pod template.
pub fn template_path(workload: &Value) -> Option<&'static [&'static str]> {
    let paths: [&[&str]; 2] = [&["spec", "template"], &["spec", "jobTemplate", "spec", "template"]];
    paths.into_iter().find(|path| json::at(workload, path).is_object())
}

/// Where a built-in kind must have the `metadata` and `spec` of a Pod.
pub fn pod_path(kind: &GroupKind) -> Option<&'static [&'static str]> {
    match kind.to_ref() {
        POD => Some(&[]),
        POD_TEMPLATE => Some(&["template"]),
        CRON_JOB => Some(&["spec", "jobTemplate", "spec", "template"]),
        DEPLOYMENT | STATEFUL_SET | DAEMON_SET | REPLICA_SET | JOB | REPLICATION_CONTROLLER => {
            Some(&["spec", "template"])
        }
        _ => None,
    }
}

/// Whether this is a Pod, or a kind whose `spec.template` is known to be that of its Pods.
pub fn makes_pods(kind: &GroupKind) -> bool {
    is_per_node(kind)
        || runs_to_an_end(kind)
        || matches!(kind.to_ref(), DEPLOYMENT | STATEFUL_SET | REPLICA_SET | REPLICATION_CONTROLLER | POD | ROLLOUT)
}

/// Whether it makes Pods that run until they are stopped, unlike those of a Job.
pub fn keeps_pods_running(kind: &GroupKind) -> bool {
    makes_pods(kind) && !runs_to_an_end(kind)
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
        DAEMON_SET => Workload(object).counts().desired_number_scheduled.unwrap_or(1),
        POD => (!has_finished(kind, object)).into(),
        _ => Workload(object).replicas(),
    }
}

/// How many of its Pods are ready, by its status.
pub fn ready_count(kind: &GroupKind, object: &Value) -> i64 {
    match kind.to_ref() {
        DAEMON_SET => Workload(object).counts().number_ready,
        POD => Pod(object).is_ready().into(),
        _ => Workload(object).counts().ready_replicas,
    }
}

/// Whether its status tells of Pods with an earlier template.
pub fn has_old_pods(kind: &GroupKind, object: &Value) -> bool {
    let pods = Workload(object).counts();
    match kind.to_ref() {
        DAEMON_SET => pods.updated_number_scheduled < pods.current_number_scheduled,
        DEPLOYMENT | STATEFUL_SET | ROLLOUT => pods.updated_replicas < pods.replicas,
        _ => false,
    }
}

/// Whether a live workload may have Pods, which must be gone before it counts as gone.
pub fn has_pods(kind: &GroupKind, body: &Value) -> bool {
    match kind.to_ref() {
        KindRef { group: BATCH, .. } => true,
        KindRef { group: APPS, .. } | REPLICATION_CONTROLLER => {
            let pods = Workload(body).counts();
            Workload(body).stated_replicas() > Some(0) || pods.replicas > 0 || pods.current_number_scheduled > 0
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
        matches!(Pod(body).phase(), "Succeeded" | "Failed")
    }
}

/// Whether a Job or a Pod may be at work now.
pub fn is_running(kind: &GroupKind, body: &Value) -> bool {
    let status = &body["status"];
    let is_about_to_start = status["startTime"].is_null() && !Workload(body).is_suspended();
    let has_pods = status["active"].as_i64().is_some_and(|active| active > 0);
    can_complete(kind)
        && !has_finished(kind, body)
        && if kind.is_job() { has_pods || is_about_to_start } else { !Pod(body).cannot_start() }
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
