//! Waits and soaks.

use super::*;

fn unprobed(replicas: u32, script: &str) -> [Value; 1] {
    [deployment("web", replicas, running_script(script))]
}

/// It serves for so many seconds, crashes, and then serves for good.
fn crashing_once(seconds: u8) -> [Value; 1] {
    let script =
        format!("httpd -p 8080; mkdir /state/crashed && sleep {seconds} && exit 7; trap exit TERM; sleep 9999 & wait");
    let state = json!({"volumes": [{"name": "state", "emptyDir": {}}]});
    [web(1, &script)
        .with_container(json!({"volumeMounts": [{"name": "state", "mountPath": "/state"}]}))
        .with_pod(state)]
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_return_to_an_earlier_template_is_not_failed_by_the_deadline_of_the_one_between() {
    let t = RealTest::new();
    let release = |script: &str| [web(1, script).with_spec(json!({"progressDeadlineSeconds": 15}))];
    let good = server(8080, 0);
    t.sync(&release(&good), "--wait").succeeds();
    t.sync(&release(CRASH), "--wait").fails().says("ProgressDeadlineExceeded").says("exit code 3");
    t.sync(&release(&good), "--rollback-on-failure --soak 1s").succeeds();
    assert_eq!(t.scripts(), [json!(good)]);
    t.record("return");
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_deadline_that_had_passed_does_not_undo_the_config_map_that_was_missing() {
    let t = RealTest::new();
    let needy = web(1, &server(8080, 0)).with_container(json!({"envFrom": [{"configMapRef": {"name": "settings"}}]}));
    let needy = needy.with_spec(json!({"progressDeadlineSeconds": 5}));
    t.sync(std::slice::from_ref(&needy), "--wait").fails().says("CreateContainerConfigError in container main");
    t.sync(&[needy, note("settings")], "--wait").succeeds();
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn pods_that_crash_just_after_their_start_are_rolled_back_and_never_become_ready() {
    let t = RealTest::new();
    let good = server(8080, 0);
    t.sync(&unprobed(1, &good), "--wait").succeeds();
    t.sync(&unprobed(1, "sleep 2; exit 1"), "--rollback-on-failure --timeout 30s").fails().prints("Rolled back");
    assert_eq!(t.scripts(), [json!(good)]);

    t.sync(&unprobed(1, "sleep 3; exit 1"), "").succeeds();
    t.await_restart();
    t.run("status --name shop --wait --timeout 20s").fails().says("Error (exit code 1) in container main");
    t.record("crash-loop");
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_fix_gets_past_the_pod_that_a_stateful_set_is_stuck_on() {
    let t = RealTest::new();
    let db = |script: &str| [web(2, script).with(json!({"kind": "StatefulSet"}))];
    t.sync(&db(&server(8080, 0)), "--wait").succeeds();
    t.sync(&db(CRASH), "--wait --timeout 10s").fails();
    let fixed = server(8080, 1);
    t.sync(&db(&fixed), "--wait --timeout 60s").succeeds();
    assert_eq!(t.scripts(), [json!(fixed), json!(fixed)]);
    t.record("stuck");
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_stateful_set_is_ready_only_after_its_min_ready_seconds() {
    let t = RealTest::new();
    let db = [web(1, &server(8080, 0)).with(json!({"kind": "StatefulSet", "spec": {"minReadySeconds": 6}}))];
    t.sync(&db, "--wait").succeeds();
    assert_eq!(t.get("StatefulSet/web")["status"]["availableReplicas"], 1);
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_restart_fails_a_soak_before_any_destroy_and_shows_in_status() {
    let t = RealTest::new();
    t.sync(&[note("old")], "").succeeds();
    let failed =
        t.sync(&crashing_once(6), "--soak 5m -o json").fails().error("object-failed", "Deployment.apps $NS/web");
    failed.says("had a restart").says("exit code 7");
    assert!(t.exists("ConfigMap/old"));
    t.run("status --name shop --wait")
        .succeeds()
        .prints("has restarted once, after Error (exit code 7), and has been up for");
    t.record("restart");
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_failed_probe_fails_a_soak_and_scaling_does_not() {
    let t = RealTest::new();
    let script = "trap exit TERM; httpd -p 8080; sleep 8; killall httpd; sleep 9999 & wait";
    let failed = t.sync(&[web(1, script)], "--soak 5m -o json").fails().error("not-ready", "Deployment.apps $NS/web");
    failed.says("lost its readiness").says("Readiness probe failed");
    t.record("unready");

    let scaled = [web(1, &server(8080, 3)).with_spec(json!({"replicas": null}))];
    t.sync(&scaled, "--wait").succeeds();
    let mut run = t.syncing(&scaled, "--soak 15s").spawn();
    run.wait_for("soaking for");
    t.patch("Deployment/web", json!({"spec": {"replicas": 2}}));
    run.wait().succeeds();
}
