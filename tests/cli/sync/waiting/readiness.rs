//! `--wait`, waves and `status`.

use crate::sync::fixtures::*;

fn waiting(reason: &str) -> Value {
    in_state("Pending", json!({"waiting": {"reason": reason, "message": "no such image"}}))
}

fn install_ready(t: &Test, objects: &[Value]) {
    let mut run = t.syncing(objects, "--wait").spawn();
    t.drive_pod("app:1", running());
    run.wait().succeeds();
}

#[test]
fn an_old_status_is_not_ready_and_an_exceeded_deadline_ends_the_wait_with_its_cause() {
    let t = Test::new();
    install_ready(&t, &[deployment("web", 1, json!({})), note("old")]);
    let mut run = t.syncing(&[deployment("web", 1, image("app:2"))], "--wait --timeout 1h -o json").spawn();
    let pod = t.drive_pod("app:2", waiting("ImagePullBackOff"));
    let subject = json!({"kind": "Pod", "namespace": "$NS", "name": pod, "uid": t.uid(&format!("Pod/{pod}"))});
    t.create(object(
        "v1",
        "Event",
        "e",
        json!({"involvedObject": subject, "type": "Warning", "reason": "Failed", "message": "pull denied"}),
    ));
    run.wait_for("waiting for Deployment $NS/web");
    t.patch("Deployment/web", json!({"spec": {"progressDeadlineSeconds": 1}}));
    let output = run.wait().fails().error("object-failed", "Deployment.apps $NS/web").says("ProgressDeadlineExceeded");
    output
        .says(&format!("ImagePullBackOff in container main of Pod $NS/{pod}"))
        .says("latest warning: Failed: pull denied");
    assert!(t.exists("ConfigMap/old"));
}

#[test]
fn an_image_that_can_never_be_had_ends_the_wait_and_its_fix_is_awaited() {
    let t = Test::new();
    let mut run = t.syncing(&[deployment("web", 1, image("BAD"))], "--wait --timeout 1h -o json").spawn();
    t.drive_pod("BAD", waiting("InvalidImageName"));
    run.wait().fails().error("object-failed", "Deployment.apps $NS/web").says("InvalidImageName");
    let mut run = t.syncing(&[deployment("web", 1, json!({}))], "--wait").spawn();
    run.wait_for("waiting for Deployment");
    t.drive_pod("app:1", running());
    run.wait().succeeds();
}

#[test]
fn a_wave_and_a_dependency_wait_for_readiness_even_of_what_is_unchanged() {
    for (key, value) in [
        ("kubeplan.dev/wave", "1"),
        ("argocd.argoproj.io/sync-wave", "1"),
        ("config.kubernetes.io/depends-on", "apps/namespaces/$NS/Deployment/db"),
    ] {
        let t = Test::new();
        let objects = [deployment("db", 1, json!({})), note("later").annotated(key, value)];
        t.sync(&objects, "--timeout 1s -o json").fails().error("not-ready", "Deployment.apps $NS/db").says("after 1s");
        let mut run = t.kubeplan(SYNC).spawn();
        run.wait_for("waiting for Deployment $NS/db");
        assert!(!t.exists("ConfigMap/later"), "{key}");
        t.drive_pod("app:1", running());
        run.wait().succeeds();
    }
}

#[test]
fn what_kstatus_passes_too_early_is_awaited_and_what_it_never_passes_is_not() {
    let t = Test::new();
    let class = object(
        "storage.k8s.io/v1",
        "StorageClass",
        "$NS",
        json!({"provisioner": "example.com/none", "volumeBindingMode": "WaitForFirstConsumer"}),
    );
    let spec = json!({"storageClassName": "$NS", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let pvc = object("v1", "PersistentVolumeClaim", "data", json!({"spec": spec}));
    let balanced = service("lb").with(json!({"spec": {"type": "LoadBalancer"}}));
    let objects = [class, pvc, balanced, crd(&[]), widget("w", json!({})), job("once", json!({}))];
    t.sync(&objects, "").succeeds();
    let late = t.sync(&objects, "--wait --timeout 1s -o json").fails().omits("PersistentVolumeClaim");
    late.says("its load balancer has no address")
        .says("no controller has written its status")
        .error("not-ready", "Job.batch $NS/once");

    let mut run = t.kubeplan("status --name shop --wait").spawn();
    t.set_status("Service/lb", json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}));
    t.set_status("Widget/w", json!({"conditions": [{"type": "Ready", "status": "True"}]}));
    t.drive_pod("app:1", succeeded());
    run.wait().succeeds().prints("6 of 6 ready.");
}

#[test]
fn status_is_a_tree_with_reasons() {
    let t = Test::new();
    t.run("status --name shop -o json").fails().error("not-found", None);
    t.sync(
        &[
            deployment("web", 1, json!({})),
            note("settings"),
            object("rbac.authorization.k8s.io/v1", "ClusterRole", "$NS", json!({})),
        ],
        "",
    )
    .succeeds();
    let pod = t.drive_pod("app:1", waiting("ErrImagePull"));
    eventually("the rollout is under way", || t.get("Deployment/web")["status"]["updatedReplicas"] == 1);
    insta::assert_snapshot!(stable(&t.run("status --name shop").fails()).replace(&pod, "POD"));
    let report = t.run("status --name shop -o json").fails().json();
    assert_eq!((&report["ready"], &report["members"][2]["health"]), (&json!(false), &json!("pending")));

    let mut run = t.kubeplan("status --name shop --wait").at_terminal().spawn();
    run.wait_for("2 of 3 ready");
    t.set_status(&format!("Pod/{pod}"), running());
    run.wait().succeeds().prints("3 of 3 ready");
}
