//! Workloads, which are ready when their current generation has all its Pods.

use serde_json::Value;

use super::verdict::{Check, Health, condition, explanation, is_true, raised, require};

pub fn deployment(object: &Value) -> Check {
    let progressing = condition(object, "Progressing").unwrap_or(&Value::Null);
    if progressing["reason"] == "ProgressDeadlineExceeded" {
        return Err(Health::Failed(explanation(progressing)));
    }
    raised(object, "ReplicaFailure", Health::Pending)?;
    at_least(
        &object["status"],
        replicas(object),
        &[("updatedReplicas", "updated"), ("readyReplicas", "ready"), ("availableReplicas", "available")],
    )?;
    none_left_over(object)?;
    require(is_true(object, "Available"), "it is not available")?;
    let no_deadline =
        object["spec"]["progressDeadlineSeconds"].as_i64().is_none_or(|seconds| seconds == i64::from(i32::MAX));
    require(
        no_deadline || object["spec"]["paused"] == true || progressing["reason"] == "NewReplicaSetAvailable",
        "its rollout has not finished",
    )
}

pub fn stateful_set(object: &Value) -> Check {
    let strategy = &object["spec"]["updateStrategy"];
    let status = &object["status"];
    at_least(status, replicas(object), &[("replicas", "created"), ("readyReplicas", "ready")])?;
    none_left_over(object)?;
    match count(&strategy["rollingUpdate"], "partition") {
        // Its controller never moves `currentRevision` on.
        _ if strategy["type"] == "OnDelete" => at_least(status, replicas(object), &[("updatedReplicas", "updated")]),
        0 => {
            at_least(status, replicas(object), &[("updatedReplicas", "updated")])?;
            require(status["currentRevision"] == status["updateRevision"], "its rollout has not finished")
        }
        partition => at_least(status, replicas(object) - partition, &[("updatedReplicas", "updated")]),
    }
}

pub fn daemon_set(object: &Value) -> Check {
    let counts = [
        ("currentNumberScheduled", "scheduled"),
        ("updatedNumberScheduled", "updated"),
        ("numberReady", "ready"),
        ("numberAvailable", "available"),
    ];
    at_least(&object["status"], count(&object["status"], "desiredNumberScheduled"), &counts)
}

pub fn replica_set(object: &Value) -> Check {
    raised(object, "ReplicaFailure", Health::Pending)?;
    let counts = [("fullyLabeledReplicas", "created"), ("readyReplicas", "ready"), ("availableReplicas", "available")];
    at_least(&object["status"], replicas(object), &counts)?;
    none_left_over(object)
}

fn at_least(status: &Value, wanted: i64, counts: &[(&str, &str)]) -> Check {
    let short = counts.iter().find(|(field, _)| count(status, field) < wanted);
    short.map_or(Ok(()), |(field, word)| {
        Err(Health::Pending(format!("{} of {wanted} Pods are {word}", count(status, field))))
    })
}

fn none_left_over(object: &Value) -> Check {
    let extra = count(&object["status"], "replicas") - replicas(object);
    require(extra <= 0, &format!("{extra} old Pods have yet to go"))
}

fn replicas(object: &Value) -> i64 {
    object["spec"]["replicas"].as_i64().unwrap_or(1)
}

fn count(status: &Value, field: &str) -> i64 {
    status[field].as_i64().unwrap_or(0)
}
