use serde_json::{Value, json};

use super::*;
use crate::model::GroupKind;

fn verdict(kind: &str, spec: Value, status: Value, expectation: Expectation) -> &'static str {
    let object = json!({"metadata": {"generation": 2, "creationTimestamp": "2026-01-01T00:00:00Z"}, "spec": spec, "status": status});
    match health(&GroupKind::parse(kind), &object, expectation, "2026-01-01T00:01:00Z".parse().unwrap()) {
        Health::Ready => "ready",
        Health::Pending(_) => "pending",
        Health::Failed(_) => "failed",
    }
}

fn with(mut status: Value, patch: Value) -> Value {
    json_patch::merge(&mut status, &patch);
    status
}

fn condition(name: &str, status: &str, reason: &str) -> Value {
    json!({"conditions": [{"type": name, "status": status, "reason": reason}]})
}

#[test]
fn workloads_are_ready_only_when_the_current_generation_has_replaced_the_old() {
    let conditions = json!([{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]);
    let done = json!({
        "observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2,
        "fullyLabeledReplicas": 2, "currentRevision": "b", "updateRevision": "b", "conditions": conditions,
        "desiredNumberScheduled": 2, "currentNumberScheduled": 2, "updatedNumberScheduled": 2, "numberReady": 2, "numberAvailable": 2,
    });
    let partition = json!({"updateStrategy": {"rollingUpdate": {"partition": 1}}});
    for (kind, spec, patch, expected) in [
        ("Deployment", json!({}), json!({}), "ready"),
        ("Deployment", json!({}), json!({"observedGeneration": 1}), "pending"),
        ("Deployment", json!({}), json!({"replicas": 3}), "pending"),
        ("Deployment", json!({}), json!({"availableReplicas": 1}), "pending"),
        ("Deployment", json!({}), condition("Progressing", "False", "ProgressDeadlineExceeded"), "failed"),
        ("StatefulSet", json!({}), json!({}), "ready"),
        ("StatefulSet", json!({}), json!({"observedGeneration": null}), "pending"),
        ("StatefulSet", json!({}), json!({"currentRevision": "a"}), "pending"),
        ("StatefulSet", partition, json!({"currentRevision": "a", "updatedReplicas": 1}), "ready"),
        ("StatefulSet", json!({"updateStrategy": {"type": "OnDelete"}}), json!({"readyReplicas": 0}), "ready"),
        ("DaemonSet", json!({}), json!({}), "ready"),
        ("DaemonSet", json!({}), json!({"updatedNumberScheduled": 1}), "pending"),
        ("ReplicaSet", json!({}), json!({}), "ready"),
        ("ReplicaSet", json!({}), condition("ReplicaFailure", "True", "FailedCreate"), "pending"),
    ] {
        let spec = with(json!({"replicas": 2, "progressDeadlineSeconds": 600}), spec);
        assert_eq!(
            verdict(&format!("{kind}.apps"), spec, with(done.clone(), patch.clone()), Expectation::default()),
            expected,
            "{kind} {patch}"
        );
    }
}

#[test]
fn other_kinds_follow_their_own_signs() {
    let plain = Expectation::default();
    let (runs, reports, late) = (
        Expectation { runs: true, ..plain },
        Expectation { reports_status: true, ..plain },
        Expectation { binds_late: true, ..plain },
    );
    let serving = with(condition("Ready", "True", ""), json!({"phase": "Running"}));
    let crashing = json!({"containerStatuses": [{"name": "a", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]});
    let outdated = json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]});
    let crd = "CustomResourceDefinition.apiextensions.k8s.io";
    for (kind, status, expectation, expected) in [
        ("Pod", serving.clone(), plain, "ready"),
        ("Pod", serving, runs, "pending"),
        ("Pod", json!({"phase": "Failed"}), plain, "failed"),
        ("Pod", crashing, plain, "failed"),
        ("Pod", condition("PodScheduled", "False", "Unschedulable"), plain, "failed"),
        ("Job.batch", json!({"startTime": "2026-01-01T00:00:00Z"}), plain, "pending"),
        ("Job.batch", condition("Complete", "True", ""), runs, "ready"),
        ("Job.batch", condition("Failed", "True", "DeadlineExceeded"), plain, "failed"),
        ("PersistentVolumeClaim", json!({"phase": "Pending"}), plain, "pending"),
        ("PersistentVolumeClaim", json!({"phase": "Pending"}), late, "ready"),
        (crd, condition("Established", "False", "Installing"), plain, "pending"),
        (crd, condition("NamesAccepted", "False", "KindConflict"), plain, "failed"),
        ("APIService.apiregistration.k8s.io", condition("Available", "False", "MissingEndpoints"), plain, "pending"),
        ("Widget.example.com", Value::Null, plain, "ready"),
        ("Widget.example.com", Value::Null, reports, "pending"),
        ("Widget.example.com", condition("Programmed", "Unknown", "Pending"), reports, "pending"),
        ("Widget.example.com", condition("Stalled", "True", "Broken"), reports, "failed"),
        ("Widget.example.com", outdated, reports, "pending"),
    ] {
        assert_eq!(verdict(kind, json!({}), status.clone(), expectation), expected, "{kind} {status}");
    }
}
