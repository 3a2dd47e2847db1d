//! `--soak`. The test plays the kubelet.

use crate::sync::fixtures::*;
use crate::sync::kubelet::hook;

fn web(tag: &str) -> [Value; 1] {
    [deployment("web", 1, image(tag))]
}

/// Ready, with a container that has run since `at`.
fn restarted(at: jiff::Timestamp) -> Value {
    let states = json!({"state": {"running": {"startedAt": at}}, "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}});
    let status = json!({"name": "main", "image": "app", "imageID": "", "ready": true, "restartCount": 1}).with(states);
    running().with(json!({"containerStatuses": [status]}))
}

fn seconds_ago(seconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() - seconds).unwrap()
}

#[test]
fn a_restart_in_the_default_soak_is_rolled_back_and_an_edit_is_not() {
    let t = Test::new();
    t.with_nodes(|| t.sync(&web("app:1"), "--wait")).succeeds();
    let soaking = |tag: &str| {
        let mut run = t.syncing(&web(tag), "--rollback-on-failure -o json").spawn();
        let pod = t.drive_pod(tag, running());
        run.wait_for("soaking for 10s");
        (run, format!("Pod/{pod}"))
    };
    let (mut run, pod) = soaking("app:2");
    t.set_status(&pod, restarted(seconds_ago(0)));
    t.drive_pod("app:1", running());
    let failed = run
        .wait()
        .fails()
        .error("object-failed", "Deployment.apps $NS/web")
        .says("has restarted once, after OOMKilled");
    assert_eq!(failed.json()["rollback"]["result"], "succeeded");

    let (mut run, _) = soaking("app:3");
    t.kubectl("set image deployment/web main=hotfix").succeeds();
    let failed = run.wait().fails().error("object-changed", "Deployment.apps $NS/web");
    assert_eq!(failed.json()["rollback"], Value::Null);
}

#[test]
fn a_rerun_counts_only_the_time_since_the_pods_came_up() {
    let t = Test::new();
    t.sync(&web("app:1"), "").succeeds();
    let pod = format!("Pod/{}", t.drive_pod("app:1", running()));
    t.run("status --name shop --wait").succeeds();
    let long_ago = json!({"kubeplan.dev/changed-at": "2020-01-01T00:00:00Z"});
    t.patch("ConfigMap/kubeplan.shop", json!({"metadata": {"annotations": long_ago}}));
    t.sync(&web("app:1"), "--soak 1h").succeeds().omits("soaking");

    t.set_status(&pod, restarted(seconds_ago(30 * 60 + 10)));
    t.run("status --name shop")
        .succeeds()
        .prints("has restarted once, after OOMKilled (exit code 137), and has been up for 30m");
    let mut run = t.syncing(&web("app:1"), "--soak 1h -o json").spawn();
    run.wait_for("soaking for 2");
    t.set_status(&pod, json!({"conditions": [{"type": "Ready", "status": "False"}]}));
    run.wait().fails().error("not-ready", "Deployment.apps $NS/web").says("lost its readiness");
}

#[test]
fn without_a_view_of_pods_a_wait_goes_by_the_workload_and_says_so() {
    let t = Test::new();
    t.with_nodes(|| t.sync(&web("app:1"), "--wait")).succeeds();
    let rules = "[{apiGroups: ['', apps], resources: [configmaps, deployments], verbs: [get, list, watch]}]";
    let blind = t.syncing(&web("app:1"), "--soak 1s -o json").kubeconfig(t.limited_user("blind", rules));
    blind.run().succeeds().warning("unchecked", None).says("restarts go unseen");
    t.sync(&web("app:1"), "--soak 8d").exits(2).says("at most 7 days");
}

#[test]
fn what_a_hook_does_to_a_member_is_no_edit_and_a_prune_alone_is_soaked_too() {
    let t = Test::new();
    let api = t.as_manager("kubectl-patch");
    let patch = |_: &str| drop(api.patch("ConfigMap/settings", json!({"data": {"a": "by the hook"}})));
    let objects = [note("settings"), note("old"), hook("tune", "post-install")];
    t.with_kubelet_that(patch, || t.sync(&objects, "--soak 1s")).0.succeeds().says("soaking for 1s");
    t.sync(&objects, "--rollback-on-failure").succeeds().omits("soaking");
    t.patch(
        "ConfigMap/kubeplan.shop",
        json!({"metadata": {"annotations": {"kubeplan.dev/changed-at": "2020-01-01T00:00:00Z"}}}),
    );
    t.sync(&objects[..1], "--soak 1s").succeeds().says("soaking for 1s");
}

#[test]
fn pods_that_may_be_listed_and_not_watched_are_polled() {
    let t = Test::new();
    t.sync(&web("app:1"), "").succeeds();
    let pod = format!("Pod/{}", t.drive_pod("app:1", running()));
    let rules = "[{apiGroups: ['', apps], resources: [configmaps, deployments], verbs: [get, list, watch]}, \
                 {apiGroups: [''], resources: [pods], verbs: [list]}]";
    let mut run = t.syncing(&web("app:1"), "--soak 1h").kubeconfig(t.limited_user("lister", rules)).spawn();
    run.wait_for("soaking for");
    t.set_status(&pod, restarted(seconds_ago(0)));
    run.wait().fails().says("had a restart");
}
