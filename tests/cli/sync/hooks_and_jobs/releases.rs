//! Several releases in one set.

use crate::sync::fixtures::*;
use crate::sync::kubelet::{hook, with_policy};

fn chart(name: &str, more: Value) -> Value {
    json!({"helm": {"chart": name, "release": name}}).with(more)
}

#[test]
fn a_release_does_not_wait_for_the_hooks_or_the_pods_of_another() {
    let t = Test::new();
    t.chart("app", &[hook("migrate", "pre-install"), note("app")]);
    t.chart("db", &[deployment("db", 1, json!({})), hook("seed", "post-install")]);
    t.include(json!([chart("app", json!({})), chart("db", json!({}))]));
    let mut run = t.kubeplan("sync").spawn();
    t.drive_pod("seed", succeeded());
    assert!(!t.exists("ConfigMap/app"));
    t.drive_pod("migrate", succeeded());
    run.wait().succeeds();
}

#[test]
fn with_wait_a_post_hook_follows_the_pods_of_its_own_release() {
    let t = Test::new();
    t.chart("app", &[deployment("app", 1, image("app")), hook("seed", "post-install")]);
    t.chart("other", &[deployment("other", 1, image("other"))]);
    t.include(json!([chart("app", json!({})), chart("other", json!({}))]));
    let mut run = t.kubeplan("sync --wait").spawn();
    run.wait_for("waiting for Deployment $NS/app");
    assert!(!t.exists("Job/seed"));
    for (image, status) in [("app", running()), ("seed", succeeded()), ("other", running())] {
        t.drive_pod(image, status);
    }
    run.wait().succeeds();
}

#[test]
fn an_include_that_needs_another_waits_until_that_is_ready() {
    let t = Test::new();
    t.chart("app", &[hook("migrate", "pre-install"), note("app")]);
    t.write("db.yaml", deployment("db", 1, image("db")).to_string());
    t.include(json!([chart("app", json!({"needs": ["db"]})), {"path": "db.yaml", "name": "db"}]));
    let mut run = t.kubeplan("sync").spawn();
    run.wait_for("waiting for Deployment $NS/db");
    assert!(!t.exists("Job/migrate"));
    t.drive_pod("db", running());
    t.drive_pod("migrate", succeeded());
    run.wait().succeeds();
}

#[test]
fn each_release_is_installed_or_upgraded_on_its_own() {
    let t = Test::new();
    for name in ["old", "new"] {
        let hooks = ["install", "upgrade"].map(|event| hook(&format!("{name}-{event}"), &format!("pre-{event}")));
        t.chart(name, &[&hooks[..], &[note(name)]].concat());
    }
    t.include(json!([chart("old", json!({}))]));
    assert_eq!(t.jobs_of("sync"), "old-install");
    t.include(json!([chart("old", json!({})), chart("new", json!({}))]));
    assert_eq!(t.jobs_of("sync"), "new-install");
    t.include(json!([chart("new", json!({}))]));
    assert_eq!(t.jobs_of("sync"), "");
    t.include(json!([chart("old", json!({})), chart("new", json!({}))]));
    assert_eq!(t.jobs_of("sync"), "old-install");
}

#[test]
fn a_release_that_became_ready_is_installed_although_another_did_not() {
    let t = Test::new();
    let app = |value: &str| {
        [hook("setup", "pre-install"), hook("migrate", "pre-upgrade"), config("app", json!({"a": value}))]
    };
    t.chart("app", &app("1"));
    t.chart("stuck", &[deployment("stuck", 1, image("in valid"))]);
    t.include(json!([chart("app", json!({})), chart("stuck", json!({}))]));
    let mut run = t.kubeplan("sync --wait").spawn();
    t.drive_pod("setup", succeeded());
    t.drive_pod("in valid", in_state("Pending", json!({"waiting": {"reason": "InvalidImageName"}})));
    run.wait().fails();
    t.chart("app", &app("2"));
    assert_eq!(t.jobs_of("sync"), "migrate");
}

#[test]
fn releases_whose_hooks_share_a_name_take_turns() {
    let t = Test::new();
    let check = job("check", image("{{ .Release.Name }}")).annotated("helm.sh/hook", "pre-install");
    let helper = with_policy(account("a-helper").annotated("helm.sh/hook", "pre-install"), "hook-succeeded");
    t.chart("app", &[check, helper, note("{{ .Release.Name }}")]);
    t.include(Value::from_iter(["one", "two"].map(|release| json!({"helm": {"chart": "app", "release": release}}))));
    assert_eq!(t.jobs_of("sync"), "one two");
    assert!(!t.exists("ServiceAccount/a-helper"));
    t.run("diff --exit-code").succeeds();
}
