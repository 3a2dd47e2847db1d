//! Workloads, which are ready when their current generation has all its Pods.

use serde_json::Value;

use super::verdict::{Check, Health, condition, explanation, is_true, raised, require};
use crate::kinds::workload::Workload;

pub fn deployment(object: &Value) -> Check {
    let progressing = condition(object, "Progressing").unwrap_or(&Value::Null);
    if progressing["reason"] == "ProgressDeadlineExceeded" {
        return Err(Health::Failed(explanation(progressing)));
    }
    raised(object, "ReplicaFailure", Health::Pending)?;
    let workload = Workload(object);
    let pods = workload.counts();
    let stages =
        [(pods.updated_replicas, "updated"), (pods.ready_replicas, "ready"), (pods.available_replicas, "available")];
    exactly(workload, &stages)?;
    require(is_true(object, "Available"), "it is not available")?;
    let no_deadline =
        object["spec"]["progressDeadlineSeconds"].as_i64().is_none_or(|seconds| seconds == i64::from(i32::MAX));
    let is_done = no_deadline || workload.is_paused() || progressing["reason"] == "NewReplicaSetAvailable";
    require(is_done, "its rollout has not finished")
}

pub fn stateful_set(object: &Value) -> Check {
    let workload = Workload(object);
    let pods = workload.counts();
    exactly(workload, &[(pods.replicas, "created"), (pods.ready_replicas, "ready")])?;
    let partition = if workload.updates_on_delete() { 0 } else { workload.partition() };
    at_least(workload.replicas() - partition, &[(pods.updated_replicas, "updated")])?;
    // With OnDelete or a partition, its controller never moves `currentRevision` on.
    let is_current = object["status"]["currentRevision"] == object["status"]["updateRevision"];
    require(is_current || workload.updates_on_delete() || partition != 0, "its rollout has not finished")
}

pub fn daemon_set(object: &Value) -> Check {
    let pods = Workload(object).counts();
    let stages = [
        (pods.current_number_scheduled, "scheduled"),
        (pods.updated_number_scheduled, "updated"),
        (pods.number_ready, "ready"),
        (pods.number_available, "available"),
    ];
    at_least(pods.desired_number_scheduled.unwrap_or(0), &stages)
}

pub fn replica_set(object: &Value) -> Check {
    raised(object, "ReplicaFailure", Health::Pending)?;
    let pods = Workload(object).counts();
    let stages = [
        (pods.fully_labeled_replicas, "created"),
        (pods.ready_replicas, "ready"),
        (pods.available_replicas, "available"),
    ];
    exactly(Workload(object), &stages)
}

/// Each stage is how many Pods have reached it, and the word for it.
fn at_least(wanted: i64, stages: &[(i64, &str)]) -> Check {
    let short = stages.iter().find(|(count, _)| *count < wanted);
    short.map_or(Ok(()), |(count, word)| Err(Health::Pending(format!("{count} of {wanted} Pods are {word}"))))
}

/// All its replicas have reached each stage, and it has no other Pod.
fn exactly(workload: Workload, stages: &[(i64, &str)]) -> Check {
    at_least(workload.replicas(), stages)?;
    let extra = workload.counts().replicas - workload.replicas();
    require(extra <= 0, &format!("{extra} old Pods have yet to go"))
}
