//! The signs by which operators say which spec their status is about. Every object is at generation 2.

use serde_json::{Value, json};

use crate::health::{Expectation, Health, health, signs, states_generation};
use crate::model::GroupKind;

/// Each case is a merge patch for `base`, in YAML, and the verdict.
#[track_caller]
fn assert_verdicts(kind: &str, base: &str, cases: &[(&str, &str)]) {
    let kind = GroupKind::parse(kind);
    for (patch, expected) in cases {
        let mut object = json!({"kind": kind.kind, "metadata": {"generation": 2}});
        for text in [base, patch] {
            json_patch::merge(&mut object, &serde_yaml::from_str::<Value>(text).unwrap());
        }
        let expectation = Expectation { reports_status: true, ..Expectation::default() };
        let health = health(&kind, &object, expectation, jiff::Timestamp::UNIX_EPOCH);
        let verdict = match &health {
            Health::Ready => "ready",
            Health::NotAwaited(_) => "not awaited",
            Health::Pending(reason) if reason == signs::STALE => "stale",
            Health::Pending(_) => "pending",
            Health::Failing(_) => "failing",
            Health::Failed(_) => "failed",
        };
        assert_eq!(verdict, *expected, "{} with {patch}: {health:?}", kind.kind);
    }
}

#[test]
fn an_application_is_compared_with_what_argo_cd_compared() {
    let base = "
        spec:
          source: {repoURL: r, targetRevision: v1, helm: {valuesObject: {a: 1, b: 2}}}
          destination: {name: c, namespace: web}
        status:
          health: {status: Healthy}
          sync:
            status: Synced
            comparedTo:
              source: {helm: {valuesObject: {b: 2, a: 1}}, repoURL: r, targetRevision: v1}
              destination: {name: c, namespace: web}";
    let sources = |revision: &str| {
        let compared = "{source: {repoURL: ''}, sources: [{repoURL: r, targetRevision: v1}]}";
        let spec = format!("{{source: null, sources: [{{repoURL: r, path: '', targetRevision: {revision}}}]}}");
        format!("{{spec: {spec}, status: {{sync: {{comparedTo: {compared}}}}}}}")
    };
    let cases = [
        ("{}", "ready"),
        ("spec: {source: {targetRevision: v2}}", "stale"),
        ("spec: {source: {helm: {valuesObject: {a: 0}}}}", "stale"),
        ("spec: {source: {helm: {valuesObject: {a: null}}}}", "stale"),
        ("spec: {destination: {namespace: other}}", "stale"),
        ("spec: {source: {path: '', directory: {recurse: false}, helm: {valueFiles: []}}}", "ready"),
        (&sources("v1"), "ready"),
        (&sources("v2"), "stale"),
        ("spec: {source: {path: p}, sourceHydrator: {syncSource: {path: p}}}", "ready"),
        ("status: {sync: {comparedTo: null}}", "ready"),
        ("{spec: {source: {path: p}}, status: {sync: {status: Unknown}, health: {status: Unknown}}}", "pending"),
    ];
    assert_verdicts("Application.argoproj.io", base, &cases);
}

#[test]
fn a_rollout_follows_its_own_generation_and_that_of_its_workload() {
    let base = "
        metadata: {annotations: {rollout.argoproj.io/workload-generation: '10'}}
        status: {phase: Healthy, observedGeneration: '2'}";
    let cases = [
        ("{}", "ready"),
        ("status: {observedGeneration: '1'}", "stale"),
        ("status: {observedGeneration: 7bcdbf7bd9}", "ready"),
        ("status: {observedGeneration: '8575574967'}", "ready"),
        ("status: {workloadObservedGeneration: '10'}", "ready"),
        ("status: {workloadObservedGeneration: '9'}", "stale"),
        ("status: {workloadObservedGeneration: '9', abort: true}", "stale"),
        ("status: {workloadObservedGeneration: '9', conditions: [{type: InvalidSpec, status: 'True'}]}", "failing"),
    ];
    assert_verdicts("Rollout.argoproj.io", base, &cases);
}

#[test]
fn an_external_secret_is_stale_only_if_it_will_be_synced_again() {
    let base = "status: {syncedResourceVersion: 1-abc, conditions: [{type: Ready, status: 'True'}]}";
    let cases = [
        ("{}", "stale"),
        ("status: {syncedResourceVersion: 2-abc}", "ready"),
        ("metadata: {generation: 12}", "stale"),
        ("status: {syncedResourceVersion: null}", "ready"),
        ("status: {conditions: [{type: Ready, status: 'False'}]}", "failing"),
    ];
    assert_verdicts("ExternalSecret.external-secrets.io", base, &cases);
    assert_verdicts("PushSecret.external-secrets.io", base, &cases);
    let cases = [
        ("spec: {refreshInterval: 10m0s}", "stale"),
        ("spec: {refreshInterval: '0'}", "ready"),
        ("spec: {refreshInterval: 0h0m0s}", "ready"),
        ("spec: {refreshInterval: 0s, refreshPolicy: OnChange}", "stale"),
        ("spec: {refreshPolicy: CreatedOnce}", "ready"),
        ("spec: {target: {immutable: true}}", "ready"),
    ];
    assert_verdicts("ExternalSecret.external-secrets.io", base, &cases);
    assert_verdicts("PushSecret.external-secrets.io", base, &[("spec: {refreshInterval: 0s}", "stale")]);
}

#[test]
fn a_generation_that_only_success_moves_hides_no_failure() {
    let rabbit = "conditions: [{type: AllReplicasReady, status: 'True'}, {type: ClusterAvailable, status: 'True'}]";
    for (kind, success, failure) in [
        ("Database.postgresql.cnpg.io", "applied: true", "applied: false"),
        ("FlinkDeployment.flink.apache.org", "jobStatus: {state: RUNNING}", "error: refused"),
        ("PerconaXtraDBCluster.pxc.percona.com", "state: ready", "state: error"),
        ("PerconaServerMongoDB.psmdb.percona.com", "state: ready", "state: error"),
        ("RabbitmqCluster.rabbitmq.com", rabbit, "conditions: [{type: ReconcileSuccess, status: 'False'}]"),
        ("CephBlockPool.ceph.rook.io", "phase: Ready", "phase: Failure"),
        ("CephCluster.ceph.rook.io", "phase: Ready", "phase: Progressing, state: Error"),
    ] {
        let cases = [
            ("{}", "stale"),
            ("status: {observedGeneration: 2}", "ready"),
            ("status: {observedGeneration: null}", "ready"),
            (&format!("status: {{{failure}}}"), "failing"),
        ];
        assert_verdicts(kind, &format!("status: {{observedGeneration: 1, {success}}}"), &cases);
    }
    // So a sync still has to watch for the status to change before it believes `failed-when`.
    assert!(!states_generation(&json!({"observedGeneration": 1, "applied": false})));
}

#[test]
fn a_flink_job_of_an_earlier_spec_is_neither_ready_nor_failed() {
    let base = "status: {observedGeneration: 2, jobStatus: {state: RUNNING}}";
    let cases = [
        ("status: {reconciliationStatus: {state: ROLLED_BACK}}", "failing"),
        ("status: {lifecycleState: FAILED, error: crashed}", "failed"),
        ("status: {lifecycleState: FAILED, error: crashed, observedGeneration: 1}", "stale"),
    ];
    assert_verdicts("FlinkDeployment.flink.apache.org", base, &cases);
}

#[test]
fn the_generation_of_another_object_does_not_count() {
    let base = "status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}";
    let cases = [("{}", "ready"), ("status: {observedGeneration: 7}", "ready")];
    assert_verdicts("InferenceService.serving.kserve.io", base, &cases);
    assert_verdicts("InferenceGraph.serving.kserve.io", base, &cases);
    let cases = [
        ("status: {created: true, desiredGeneration: 1}", "stale"),
        ("status: {created: true, desiredGeneration: 2}", "ready"),
        ("status: {created: true, conditions: [{type: RestartRequired, status: 'True'}]}", "pending"),
        ("status: {desiredGeneration: 1, conditions: [{type: Failure, status: 'True'}]}", "failing"),
        ("{spec: {runStrategy: Halted}, status: {created: true, desiredGeneration: 1}}", "not awaited"),
    ];
    assert_verdicts("VirtualMachine.kubevirt.io", base, &cases);
}

#[test]
fn a_mongodb_of_another_version_is_stale() {
    let base = "{spec: {version: 8.0.1}, status: {phase: Running, version: 8.0.0}}";
    let cases = [
        ("{}", "stale"),
        ("status: {version: 8.0.1}", "ready"),
        ("status: {version: null}", "ready"),
        ("status: {phase: Failed}", "failing"),
    ];
    assert_verdicts("MongoDBCommunity.mongodbcommunity.mongodb.com", base, &cases);
}

#[test]
fn a_denied_request_fails_at_once() {
    for (ready, reason, generation, expected) in [
        ("False", "policy.cert-manager.io", 2, "failed"),
        ("False", "policy.cert-manager.io", 1, "pending"),
        ("False", "Issued", 2, "pending"),
        // A renewal was denied, and the certificate is still good.
        ("True", "policy.cert-manager.io", 2, "ready"),
    ] {
        let status = json!({"status": {"conditions": [
            {"type": "Ready", "status": ready, "observedGeneration": 2},
            {"type": "Issuing", "status": "False", "reason": reason, "observedGeneration": generation},
        ]}});
        assert_verdicts("Certificate.cert-manager.io", "{}", &[(&status.to_string(), expected)]);
    }
    let denied = "status: {conditions: [{type: Denied, status: 'True'}]}";
    assert_verdicts("CertificateRequest.cert-manager.io", "{}", &[(denied, "failed")]);
}
