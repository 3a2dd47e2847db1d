//! Jobs that run, Jobs that vanish, and workloads that restart.

use crate::sync::fixtures::*;

fn release(version: u32) -> [Value; 2] {
    let migration = job("migrate", image(&format!("migrate:{version}"))).annotated("kubeplan.dev/run", "on-change");
    [migration.annotated("kubeplan.dev/wave", "-1"), deployment("web", 0, image(&format!("web:{version}")))]
}

fn web_image(t: &Test) -> Value {
    t.find("Deployment/web")
        .map_or(Value::Null, |mut web| web["spec"]["template"]["spec"]["containers"][0]["image"].take())
}

/// Syncs, and ends the one Pod of `image` that the sync waits for.
#[track_caller]
fn sync_with_pod(t: &Test, objects: &[Value], flags: &str, image: &str, end: Value) -> Output {
    let mut run = t.syncing(objects, flags).spawn();
    t.drive_pod(image, end);
    run.wait()
}

#[test]
fn a_migration_finishes_before_each_rollout_and_stops_it_by_failing() {
    let t = Test::new();
    let mut run = t.syncing(&release(1), "").spawn();
    run.wait_for("waiting for Job $NS/migrate");
    assert_eq!(web_image(&t), Value::Null);
    t.drive_pod("migrate:1", succeeded());
    run.wait().succeeds();
    t.assert_settled();

    sync_with_pod(&t, &release(2), "--max-deletes 0 -o json", "migrate:2", failed())
        .fails()
        .error("object-failed", "Job.batch $NS/migrate")
        .says("BackoffLimitExceeded")
        .says("exit code 3");
    assert_eq!(web_image(&t), "web:1");
    sync_with_pod(&t, &release(2), "", "migrate:2", succeeded()).succeeds().prints("runs again, since it failed");
    assert_eq!(web_image(&t), "web:2");
    t.assert_settled();
}

#[test]
fn a_migration_left_running_by_an_interrupted_sync_is_awaited_not_restarted() {
    let t = Test::new();
    t.syncing(&release(1), "-o json")
        .spawn()
        .wait_for("waiting for Job")
        .signal(Signal::INT)
        .wait()
        .exits(130)
        .error("interrupted", None);
    let uid = t.uid("Job/migrate");
    let mut run = t.kubeplan(SYNC).spawn();
    run.wait_for("waiting for Job");
    t.drive_pod("migrate:1", succeeded());
    run.wait().succeeds();
    assert_eq!(t.uid("Job/migrate"), uid);
}

#[test]
fn a_migration_that_still_runs_is_awaited_before_the_next_one_replaces_it() {
    let t = Test::new();
    sync_with_pod(&t, &release(1), "--timeout 2s", "migrate:1", running()).fails();
    let (uid, pod) = (t.uid("Job/migrate"), t.list("Pod")[0]["metadata"]["name"].take());
    t.sync(&release(2), "--timeout 2s -o json")
        .fails()
        .error("not-ready", "Job.batch $NS/migrate")
        .says("kubectl delete job.batch migrate -n $NS --context sandbox");
    assert!(t.uid("Job/migrate") == uid && !t.is_terminating("Job/migrate"));

    let mut run = t.kubeplan(SYNC).spawn();
    run.wait_for("waiting for Job $NS/migrate: its last run has not finished");
    t.set_status(&format!("Pod/{}", pod.as_str().unwrap()), succeeded());
    t.drive_pod("migrate:2", succeeded());
    run.wait().succeeds();
}

#[test]
fn a_migration_that_cannot_start_is_replaced_by_its_fix_at_once() {
    let t = Test::new();
    let stuck = in_state("Pending", json!({"waiting": {"reason": "ImagePullBackOff"}}));
    sync_with_pod(&t, &release(1), "--timeout 2s", "migrate:1", stuck).fails();
    sync_with_pod(&t, &release(2), "", "migrate:2", succeeded()).succeeds();
}

#[test]
fn run_always_runs_on_every_sync() {
    let t = Test::new();
    let objects = [job("smoke", json!({})).annotated("kubeplan.dev/run", "always")];
    sync_with_pod(&t, &objects, "", "app:1", succeeded()).succeeds().prints("1 created");
    sync_with_pod(&t, &objects, "", "app:1", succeeded()).succeeds().prints("1 replaced");
}

#[test]
fn a_job_that_needs_something_from_a_later_wave_is_a_plan_error() {
    let t = Test::new();
    let early =
        job("migrate", json!({"envFrom": [{"secretRef": {"name": "db"}}]})).annotated("kubeplan.dev/wave", "-1");
    t.sync(&[early, secret("db", json!({"a": "value"}))], "-o json")
        .fails()
        .error("unmet-dependency", "Job.batch $NS/migrate")
        .says("needs Secret $NS/db");
    assert!(!t.exists("Job/migrate"));
}

#[test]
fn a_job_that_deletes_itself_runs_again_only_if_it_changed_or_was_seen_to_fail() {
    let t = Test::new();
    let fleeting = |name| [job("once", image(name)).with(json!({"spec": {"ttlSecondsAfterFinished": 0}}))];
    let await_vanishing = || eventually("the Job has deleted itself", || !t.exists("Job/once"));
    sync_with_pod(&t, &fleeting("app:1"), "", "app:1", succeeded()).succeeds();
    await_vanishing();
    t.assert_settled();

    sync_with_pod(&t, &fleeting("app:2"), "--wait -o json", "app:2", failed())
        .fails()
        .error("object-failed", "Job.batch $NS/once");
    await_vanishing();
    sync_with_pod(&t, &fleeting("app:2"), "--wait", "app:2", succeeded()).succeeds().prints("1 created");
    await_vanishing();
    t.assert_settled();
}

#[test]
fn a_workload_rolls_when_its_sources_change_and_exposes_no_hash_of_them() {
    let objects = |mode: &str, password: &str, label: &str| {
        let web = deployment("web", 0, json!({})).annotated("kubeplan.dev/restart-on", "ConfigMap/settings, Secret/db");
        [
            web,
            config("settings", json!({"mode": mode})).annotated("label", label),
            secret("db", json!({"password": password})),
        ]
    };
    let stamp_after = |t: &Test, objects: &[Value]| {
        t.settle(objects, "");
        t.get("Deployment/web")["spec"]["template"]["metadata"]["annotations"]["kubeplan.dev/inputs"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let t = Test::new();
    let first = stamp_after(&t, &objects("a", "first", "1"));
    assert_eq!(stamp_after(&t, &objects("a", "first", "2")), first);
    let second = stamp_after(&t, &objects("b", "first", "2"));
    let third = stamp_after(&t, &objects("b", "second", "2"));
    assert!(first != second && second != third);
    // The same content elsewhere gives another stamp, so a guess cannot be tested.
    assert_ne!(stamp_after(&Test::new(), &objects("a", "first", "1")), first);
}
