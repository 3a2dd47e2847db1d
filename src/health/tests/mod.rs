mod operators;
mod replay;
mod soak;

use serde_json::{Value, json};

use super::*;
use crate::model::GroupKind;

fn verdict(kind: &str, spec: Value, status: Value, expectation: Expectation) -> &'static str {
    word(&judge(kind, json!({"spec": spec, "status": status}), expectation))
}

fn judge(kind: &str, object: Value, expectation: Expectation) -> Health {
    let kind = GroupKind::parse(kind);
    let metadata = json!({"generation": 2, "creationTimestamp": "2026-01-01T00:00:00Z"});
    let object = with(json!({"kind": kind.kind, "metadata": metadata}), object);
    health(&kind, &object, expectation, "2026-01-01T00:01:00Z".parse().unwrap())
}

fn word(health: &Health) -> &'static str {
    match health {
        Health::Ready => "ready",
        Health::NotAwaited(_) => "not awaited",
        Health::Pending(_) => "pending",
        Health::Failing(_) => "failing",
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
        ("Deployment", json!({}), condition("Progressing", "False", "ProgressDeadlineExceeded"), "failing"),
        ("StatefulSet", json!({"minReadySeconds": 5}), json!({"availableReplicas": 1}), "pending"),
        ("StatefulSet", json!({"minReadySeconds": 5}), json!({}), "ready"),
        ("DaemonSet", json!({"minReadySeconds": 5}), json!({"numberAvailable": 1}), "pending"),
        ("ReplicaSet", json!({"minReadySeconds": 5}), json!({"availableReplicas": 1}), "pending"),
        ("StatefulSet", json!({}), json!({}), "ready"),
        ("StatefulSet", json!({}), json!({"observedGeneration": null}), "pending"),
        ("StatefulSet", json!({}), json!({"currentRevision": "a"}), "pending"),
        ("StatefulSet", partition, json!({"currentRevision": "a", "updatedReplicas": 1}), "ready"),
        ("StatefulSet", json!({"updateStrategy": {"type": "OnDelete"}}), json!({"readyReplicas": 0}), "not awaited"),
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
    let runs = Expectation { runs: true, ..plain };
    let reports = Expectation { reports_status: true, ..plain };
    let late = Expectation { binds_late: true, ..plain };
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

/// `TYPE=STATUS/REASON@GENERATION`, with a space between conditions, and the other fields of the status.
fn status(conditions: &str, rest: Value) -> Value {
    let parse = |text: &str| {
        let (text, generation) = text.split_once('@').map_or((text, None), |(text, at)| (text, at.parse::<i64>().ok()));
        let (name, state) = text.split_once('=').unwrap();
        let (status, reason) = state.split_once('/').unwrap_or((state, ""));
        with(json!({"type": name, "status": status, "reason": reason}), json!({"observedGeneration": generation}))
    };
    let conditions: Vec<_> = conditions.split_whitespace().map(parse).collect();
    with(rest, json!({"conditions": (!conditions.is_empty()).then_some(conditions)}))
}

const REPORTS: Expectation = Expectation {
    runs: false,
    cannot_opt_out: false,
    is_own_deadline: None,
    reports_status: true,
    reports_ready: false,
    binds_late: false,
    status_is_old: false,
};

#[test]
fn an_unknown_operator_is_read_by_the_conventions() {
    let parent = |conditions: &str| status(conditions, json!({"controllerName": "c"}));
    for (conditions, rest, expected) in [
        ("", json!({"phase": "Running"}), "ready"),
        ("Ready=False Ready=True", json!({}), "ready"),
        ("Ready=True Ready=False", json!({}), "pending"),
        ("", json!({"phase": "Primary"}), "ready"),
        ("", json!({"phase": "Resharding"}), "pending"),
        ("", json!({"phase": "Failed"}), "failed"),
        ("", json!({"state": "error"}), "failing"),
        ("", json!({"phase": "Ready", "health": "red"}), "failing"),
        ("", json!({"health": {"status": "Progressing"}}), "pending"),
        ("", json!({"clusterState": "Upgrading"}), "pending"),
        ("", json!({"phase": "Running", "backupState": "Failed"}), "ready"),
        ("", json!({"lastRunStatus": "Failed"}), "ready"),
        ("", json!({"phase": "Suspended"}), "not awaited"),
        ("", json!({"ready": false}), "pending"),
        ("", json!({"ready": "2/3"}), "pending"),
        ("", json!({"replicas": 3, "readyReplicas": 2}), "pending"),
        ("", json!({"replicas": 3, "readyReplicas": 3, "updatedReplicas": 1}), "pending"),
        ("", json!({"error": {"message": "no such disk"}}), "failing"),
        ("Available=True Degraded=True", json!({}), "failing"),
        ("Available=True Degraded=False Progressing=False", json!({}), "ready"),
        ("Available=True Progressing=True/NewReplicaSetAvailable", json!({}), "ready"),
        ("Available=True Progressing=True/Deploying", json!({}), "pending"),
        ("Available=True Progressing=False/ProgressDeadlineExceeded", json!({}), "failed"),
        ("Progressing=True", json!({}), "pending"),
        ("Ready=False/DependencyMissing", json!({}), "pending"),
        ("Ready=False/ReconcileError", json!({}), "failing"),
        ("Ready=False Reconciling=True", json!({"phase": "Failed"}), "failing"),
        ("Ready=False Ready=True", json!({}), "ready"),
        ("Ready=True BackupFailed=True MetricsReady=False", json!({}), "ready"),
        ("Ready=True Synced=False/ReconcileError", json!({}), "failing"),
        ("DatabaseReady=True ProxyReady=False", json!({}), "pending"),
        ("DatabaseReady=True ProxyReady=False/Disabled", json!({}), "ready"),
        ("NotReady=True/Creating", json!({}), "pending"),
        ("Failed=True", json!({}), "failed"),
        ("Attached=False", json!({}), "pending"),
        ("Attached=True", json!({}), "ready"),
        ("Started=True Done=False", json!({}), "pending"),
        ("Active=False/FlavorNotFound", json!({}), "pending"),
        ("Finalizer=True", json!({}), "pending"),
        ("", json!({"parents": [parent("Accepted=True@2")]}), "ready"),
        ("", json!({"parents": [parent("Accepted=True@1")]}), "pending"),
        ("", json!({"parents": [parent("Accepted=False@1"), parent("Accepted=True@2")]}), "ready"),
        ("", json!({"ancestors": [parent("Accepted=True ResolvedRefs=False/BackendNotFound")]}), "failing"),
    ] {
        let status = status(conditions, rest);
        assert_eq!(verdict("Widget.example.com", json!({}), status.clone(), REPORTS), expected, "{status}");
    }
    let running = json!({"phase": "Running"});
    for (conditions, expected) in [("Running=True", "pending"), ("Running=True Succeeded=True", "ready")] {
        assert_eq!(verdict("TrainingJob.example.com", json!({}), status(conditions, json!({})), REPORTS), expected);
    }
    assert_eq!(verdict("DatabaseBackup.example.com", json!({}), running.clone(), REPORTS), "pending");
    assert_eq!(verdict("A.example.com", json!({}), running, Expectation { reports_ready: true, ..REPORTS }), "pending");
}

#[test]
fn a_status_of_an_older_generation_is_neither_ready_nor_failed() {
    for (conditions, rest, expected) in [
        ("", json!({"observedGeneration": "1", "phase": "Healthy"}), "pending"),
        ("", json!({"observedGeneration": "2", "phase": "Healthy"}), "ready"),
        ("", json!({"observedGeneration": "7bcdbf7bd9", "phase": "Healthy"}), "ready"),
        ("", json!({"observedGeneration": 1, "phase": "Failed"}), "pending"),
        ("Attached=True@1", json!({}), "pending"),
        ("Stalled=True@1", json!({}), "pending"),
        ("Ready=True@2 Released=True@1", json!({}), "ready"),
        ("Ready=True@1", json!({"observedGeneration": 2}), "pending"),
        ("Ready=True@2", json!({"observedGeneration": 1}), "pending"),
        ("Ready=False/BuildFailed@2", json!({"observedGeneration": 1}), "failing"),
    ] {
        let status = status(conditions, rest);
        assert_eq!(verdict("Widget.example.com", json!({}), status.clone(), REPORTS), expected, "{status}");
    }
    let old = Expectation { status_is_old: true, ..REPORTS };
    assert_eq!(verdict("Widget.example.com", json!({}), json!({"phase": "Failed"}), old), "failing");
    assert_eq!(verdict("Widget.example.com", json!({}), json!({"phase": "Paused"}), old), "pending");
}

#[test]
fn known_operators_are_read_by_their_own_rules() {
    let step = |pause: Value| json!({"strategy": {"canary": {"steps": [{"setWeight": 5}, {"pause": pause}]}}});
    let paused = json!({"phase": "Paused", "currentStepIndex": 1, "pauseConditions": [{"reason": "CanaryPauseStep"}]});
    let nodes = |count: u32| json!({"nodeSets": [{"count": count}]});
    let none = json!({});
    let search = "Elasticsearch.elasticsearch.k8s.elastic.co";
    for (kind, spec, conditions, rest, expected) in [
        ("Rollout.argoproj.io", step(json!({})), "", paused.clone(), "not awaited"),
        ("Rollout.argoproj.io", step(json!({"duration": "1m"})), "Paused=True", paused, "pending"),
        ("Rollout.argoproj.io", none.clone(), "", json!({"phase": "Degraded", "abort": true}), "failed"),
        ("Certificate.cert-manager.io", none.clone(), "Ready=True@2 Issuing=True@2", none.clone(), "pending"),
        ("Certificate.cert-manager.io", none.clone(), "Ready=False@2 Issuing=False/Failed@2", none.clone(), "failed"),
        ("Cluster.postgresql.cnpg.io", none.clone(), "Ready=True", json!({"phase": "Switchover"}), "pending"),
        (search, nodes(1), "", json!({"phase": "Ready", "health": "yellow"}), "ready"),
        (search, nodes(3), "", json!({"phase": "Ready", "health": "yellow"}), "pending"),
        (search, nodes(3), "", json!({"phase": "Ready", "health": "green", "availableNodes": 2}), "pending"),
        (
            "CephCluster.ceph.rook.io",
            none.clone(),
            "",
            json!({"phase": "Ready", "ceph": {"health": "HEALTH_WARN"}}),
            "ready",
        ),
        ("ScaledObject.keda.sh", none.clone(), "Ready=True Active=False", none.clone(), "ready"),
        ("HelmRepository.source.toolkit.fluxcd.io", json!({"type": "oci"}), "", none.clone(), "ready"),
        ("HelmRepository.source.toolkit.fluxcd.io", none.clone(), "", none.clone(), "pending"),
        ("ServiceMonitor.monitoring.coreos.com", none.clone(), "", none.clone(), "ready"),
        ("HTTPRoute.gateway.networking.k8s.io", json!({"parentRefs": [{}]}), "", json!({"parents": []}), "pending"),
        ("Bucket.s3.aws.upbound.io", none.clone(), "Synced=True", none.clone(), "pending"),
        ("Bucket.s3.services.k8s.aws", none.clone(), "ACK.Terminal=True", none.clone(), "failed"),
        ("AWSMachineTemplate.infrastructure.cluster.x-k8s.io", none.clone(), "", none.clone(), "ready"),
        ("MongoDBCommunity.mongodbcommunity.mongodb.com", none.clone(), "", json!({"phase": "Failed"}), "failing"),
    ] {
        let status = status(conditions, rest);
        assert_eq!(verdict(kind, spec, status.clone(), REPORTS), expected, "{kind} {status}");
    }
}

#[test]
fn what_was_told_not_to_progress_is_not_awaited() {
    let on_delete = json!({"spec": {"updateStrategy": {"type": "OnDelete"}}});
    let scheduled = |updated: u32| {
        let counts =
            json!({"desiredNumberScheduled": 2, "currentNumberScheduled": 2, "updatedNumberScheduled": updated});
        with(on_delete.clone(), json!({"status": with(counts, json!({"observedGeneration": 2}))}))
    };
    let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
    for (kind, object, expected) in [
        ("Deployment.apps", json!({"spec": {"paused": true}}), "not awaited"),
        ("Job.batch", json!({"spec": {"suspend": true}}), "not awaited"),
        ("DaemonSet.apps", scheduled(1), "not awaited"),
        ("DaemonSet.apps", scheduled(2), "pending"),
        ("A.example.com", json!({"spec": {"suspend": true}, "status": {"observedGeneration": 1}}), "not awaited"),
        ("A.example.com", json!({"spec": {"suspend": true}, "status": {"phase": "Ready"}}), "ready"),
        ("A.example.com", json!({"spec": {"suspend": true}, "status": {"phase": "Failed"}}), "failed"),
        ("A.example.com", json!({"spec": {"replicas": 0}}), "not awaited"),
        ("A.example.com", annotated("crossplane.io/paused", "true"), "not awaited"),
        ("A.example.com", annotated("crossplane.io/paused", "false"), "pending"),
        ("Cluster.postgresql.cnpg.io", annotated("cnpg.io/hibernation", "on"), "not awaited"),
        ("Deployment.apps", annotated(WAIT, "false"), "not awaited"),
    ] {
        assert_eq!(word(&judge(kind, object.clone(), REPORTS)), expected, "{kind} {object}");
    }
    assert_eq!(
        verdict("Job.batch", json!({"suspend": true}), json!({}), Expectation { runs: true, ..REPORTS }),
        "pending"
    );
}

#[test]
fn annotations_overrule_the_rules_and_say_what_they_read() {
    let pending = |text: &str| Health::Pending(text.into());
    let up = Some("status.mode == 'Up'");
    let down = Some("status.errors > 2");
    for (ready, failed, status, expected) in [
        (up, None, json!({"mode": "Up", "phase": "Pending"}), Health::Ready),
        (up, None, json!({"mode": "Off"}), pending(r#"kubeplan.dev/ready-when is not true: status.mode is "Off""#)),
        (up, down, json!({"x": 1}), pending("kubeplan.dev/ready-when is not true: status.mode is not set")),
        (up, None, json!({"phase": "Failed"}), Health::Failed("status.phase is Failed".into())),
        (None, down, json!({"phase": "Failed"}), pending("status.phase is Failed")),
        (
            up,
            down,
            json!({"mode": "Up", "errors": 3}),
            Health::Failed("kubeplan.dev/failed-when is true: status.errors is 3".into()),
        ),
        (up, down, json!({"mode": "Up", "errors": 3, "observedGeneration": "1"}), pending(signs::STALE)),
        (Some("true"), None, Value::Null, Health::Ready),
        (
            Some("status.a == status.b"),
            None,
            Value::Null,
            pending("kubeplan.dev/ready-when is not true: status.a is not set, status.b is not set"),
        ),
        (
            Some("condition('Up').status == 'True'"),
            None,
            self::status("Up=Unknown/Starting", json!({"phase": "Ready"})),
            pending("kubeplan.dev/ready-when is not true: the condition Up is Unknown (Starting)"),
        ),
    ] {
        let object = json!({"metadata": {"annotations": {READY_WHEN: ready, FAILED_WHEN: failed}}, "status": status});
        assert_eq!(judge("Widget.example.com", object, REPORTS), expected, "{ready:?} {failed:?} {status}");
    }
    let annotations = json!({READY_WHEN: "data.a and data.b"});
    let secret = json!({"apiVersion": "v1", "metadata": {"annotations": annotations}, "data": {"a": "aGk="}});
    assert_eq!(
        judge("Secret", secret, REPORTS),
        pending("kubeplan.dev/ready-when is not true: data.a is set, data.b is not set")
    );
}
