//! The readiness of custom resources, and the annotations that overrule it.

use crate::sync::fixtures::*;

const READY_WHEN: &str = "kubeplan.dev/ready-when";
const FAILED_WHEN: &str = "kubeplan.dev/failed-when";
const WIDGET: &str = "Widget.$NS.example.com $NS/w";

fn sized(size: &str) -> [Value; 2] {
    [crd(&["size"]), widget("w", json!({"size": size}))]
}

#[test]
fn an_error_that_its_operator_retries_is_waited_out_and_a_failure_is_not() {
    let t = Test::new();
    t.sync(&sized("1"), "").succeeds();
    let ready = |status, reason| json!({"conditions": [{"type": "Ready", "status": status, "reason": reason}]});
    t.set_status("Widget/w", ready("False", "ReconcileError"));
    assert_eq!(t.run("status --name shop -o json").fails().json()["members"][1]["health"], "failed");
    t.sync(&sized("1"), "--wait --timeout 1s -o json").fails().error("object-failed", WIDGET).says("still failing");
    let mut run = t.syncing(&sized("1"), "--wait").spawn();
    run.wait_for("Ready is False: ReconcileError");
    t.set_status("Widget/w", ready("True", "Done"));
    run.wait().succeeds();

    t.set_status("Widget/w", json!({"conditions": null, "phase": "Failed", "message": "no disk"}));
    let failed = t.sync(&sized("1"), "--wait --timeout 1h -o json").fails();
    failed.error("object-failed", WIDGET).says("status.phase is Failed: no disk");
    // The status names no generation, so the old failure says nothing of the fix.
    let mut run = t.syncing(&sized("2"), "--wait").spawn();
    run.wait_for("waiting for Widget");
    t.set_status("Widget/w", json!({"phase": "Running"}));
    run.wait().succeeds();
}

#[test]
fn ready_when_decides_for_the_current_generation_and_shows_what_it_reads() {
    let t = Test::new();
    let objects = |size: &str| {
        let [crd, widget] = sized(size);
        [crd, widget.annotated(READY_WHEN, "status.size == spec.size").annotated(FAILED_WHEN, "status.retries > 2")]
    };
    let mut run = t.syncing(&objects("1"), "--wait").spawn();
    run.wait_for(r#"spec.size is "1", status.size is not set"#);
    t.set_status("Widget/w", json!({"size": "1", "phase": "Pending", "observedGeneration": "1"}));
    run.wait().succeeds();

    t.set_status("Widget/w", json!({"size": "2", "retries": 3}));
    let stale = t.sync(&objects("2"), "--wait --timeout 1s -o json").fails();
    stale.error("not-ready", WIDGET).says("has not seen the latest change");
    t.set_status("Widget/w", json!({"observedGeneration": "2"}));
    t.run("status --name shop --wait -o json").fails().error("object-failed", WIDGET).says("status.retries is 3");
}

#[test]
fn a_mistake_in_a_readiness_annotation_is_found_offline() {
    let t = Test::offline();
    for (key, value, said) in [
        (READY_WHEN, "status.phase = 'Up'", "syntax error"),
        (FAILED_WHEN, "status.phase == Broken", "put text in quotes"),
        ("kubeplan.dev/wait", "no", r#"must be "true" or "false""#),
    ] {
        t.declare(&[note("a").annotated(key, value)]);
        let output = t.run("validate -f app.yaml -o json").fails();
        output.error("invalid-annotation", "ConfigMap default/a").says(key).says(said).says("app.yaml:");
    }
}

#[test]
fn what_is_paused_or_opts_out_is_not_awaited_and_the_run_says_so() {
    let t = Test::new();
    let objects = [
        deployment("paused", 1, json!({})).with(json!({"spec": {"paused": true}})),
        deployment("slow", 1, json!({})).annotated("kubeplan.dev/wait", "false"),
        note("later").annotated("kubeplan.dev/wave", "1"),
    ];
    let output = t.sync(&objects, "--wait").succeeds().says("$NS/paused: it is paused");
    output.says("not waiting for Deployment $NS/slow: kubeplan.dev/wait is false");
    t.run("status --name shop").succeeds().prints("not awaited: it is paused");
}

#[test]
fn a_hook_that_opts_out_is_left_running_unless_it_is_a_delete_hook() {
    let t = Test::new();
    let hook = |name: &str, event: &str| {
        let hook = crate::sync::kubelet::with_policy(crate::sync::kubelet::hook(name, event), "hook-succeeded");
        hook.annotated("kubeplan.dev/wait", "false")
    };
    t.sync(&[note("a"), hook("notify", "post-install"), hook("drain", "pre-delete")], "").succeeds();
    assert!(!t.is_terminating("Job/notify"));
    t.run("delete -f app.yaml --name shop --timeout 1s -o json").fails().error("not-ready", "Job.batch $NS/drain");
    assert!(t.exists("ConfigMap/a"));
}

#[test]
fn a_storage_class_is_read_once_for_all_its_pvcs() {
    let t = Test::new();
    let class = json!({"provisioner": "example.com/none", "volumeBindingMode": "WaitForFirstConsumer"});
    t.create(object("storage.k8s.io/v1", "StorageClass", "$NS", class));
    let pvcs = ["a", "b", "c"].map(|name| pvc(name).with(json!({"spec": {"storageClassName": "$NS"}})));
    let proxy = t.proxy(|_| Fault::None);
    t.syncing(&pvcs, "--wait").kubeconfig(&proxy.kubeconfig).run().succeeds();
    assert_eq!(proxy.requests().iter().filter(|it| it.path().contains("/storageclasses/")).count(), 1);
}
