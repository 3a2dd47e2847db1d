//! The hooks of charts in rollbacks, in partial syncs, and from revisions.

use super::super::kubelet::{hook, with_policy};
use super::*;

impl Test {
    fn release(&self, value: u8, hooks: &[Value]) {
        self.chart("app", &[&[version("web", value)], hooks].concat());
        self.include(json!([{"helm": {"chart": "app", "release": "app"}}]));
    }
}

#[test]
fn a_rollback_runs_the_rollback_hooks_of_its_target_and_no_others() {
    let t = Test::new();
    let hooks = |n: u8, migration: &str| {
        [
            job("migrate", image(migration)).annotated("helm.sh/hook", "pre-upgrade"),
            hook(&format!("before-{n}"), "pre-rollback"),
            version("settings", n)
                .annotated("helm.sh/hook", "pre-install,pre-upgrade")
                .annotated("helm.sh/hook-weight", "-1"),
            version("frozen", n).with(json!({"immutable": true})).annotated("helm.sh/hook", "pre-install,pre-upgrade"),
            with_policy(hook("after", "post-rollback,post-install"), "hook-succeeded"),
        ]
    };
    t.release(1, &hooks(1, "migrate:1"));
    assert_eq!(t.jobs_of("sync"), "after");
    t.run("render").succeeds().omits("before-1").omits("left out");
    t.release(2, &hooks(2, "migrate:2"));
    assert_eq!(t.jobs_of("sync"), "migrate:2");
    t.run("rollback --dry-run").succeeds().prints("not undone: Job $NS/migrate (revision 2)");
    assert_eq!(t.jobs_of(ROLLBACK), "before-1 after");
    assert_eq!([t.value("settings"), t.value("frozen")], ["1", "1"]);
    t.release(1, &hooks(1, "migrate:1"));
    t.run("diff --exit-code").succeeds();

    // Only the hook is new, so nothing else can show that the release is still to be upgraded.
    t.release(1, &hooks(3, "bad"));
    let (output, images) = t.with_kubelet(|| t.run("sync --rollback-on-failure"));
    output.fails().prints("Rolled back:");
    assert_eq!(images, "bad before-1 after");
    assert_eq!([t.value("settings"), t.value("frozen")], ["1", "1"]);
    t.run("diff").succeeds().prints("pre-upgrade hook");
}

#[test]
fn hooks_that_a_partial_sync_leaves_out_are_still_owed() {
    let t = Test::new();
    let hooks = [hook("migrate", "pre-upgrade")];
    t.release(1, &hooks);
    t.jobs_of("sync");
    t.release(2, &hooks);
    assert_eq!(t.jobs_of("sync --only ConfigMap/web"), "");
    assert_eq!(t.jobs_of("sync"), "migrate");
    t.release(3, &hooks);
    assert_eq!(t.jobs_of("sync --only include:app"), "migrate");
    t.run("diff --exit-code").succeeds();
}

#[test]
fn delete_hooks_come_from_the_revisions_when_there_is_no_template() {
    let t = Test::new();
    t.write("stays.yaml", note("stays").to_string());
    let chart = |release: &str| json!({"helm": {"chart": "app", "release": release}});
    t.release(
        1,
        &[
            hook("drain", "pre-delete"),
            hook("sweep", "post-delete"),
            account("left").annotated("helm.sh/hook", "pre-install"),
        ],
    );
    t.include(json!(["stays.yaml", chart("app")]));
    t.jobs_of("sync");
    t.include(json!(["stays.yaml", chart("renamed")]));
    t.run("diff -o json").succeeds().warning("hooks-skipped", None).omits("pre-delete\"");

    t.include(json!(["stays.yaml"]));
    t.run("diff --no-prune").succeeds().omits("hook").prints("4 left pending");
    let proxy =
        t.proxy(
            |request| {
                if request.is_write() && request.path().contains("/jobs") { Fault::status(422) } else { Fault::None }
            },
        );
    t.kubeplan("sync").kubeconfig(&proxy.kubeconfig).run().fails();
    assert_eq!(t.jobs_of("sync"), "drain sweep");
    assert_eq!((t.exists("ConfigMap/web"), t.exists("ServiceAccount/left"), t.list("Job").len()), (false, false, 0));
    t.run("diff --exit-code").succeeds();

    assert_eq!(t.jobs_of("rollback --to 1"), "");
    assert!(t.exists("ConfigMap/web") && t.exists("ServiceAccount/left"));
    assert_eq!(t.jobs_of("delete --name shop"), "drain sweep");
}

#[test]
fn a_release_that_a_rollback_leaves_without_its_secret_is_installed_by_the_next_sync() {
    let t = Test::new();
    t.create(namespace("$NS-b"));
    t.write("stays.yaml", note("stays").to_string());
    let made_up = "{{ if lookup `v1` `Secret` `$NS-b` `far` }}known{{ else }}{{ randAlphaNum 8 }}{{ end }}";
    let reader = account("reader").annotated("checksum", made_up);
    let far = secret("far", json!({"k": made_up})).in_namespace("$NS-b");
    t.chart("app", &[version("web", 1), version("mode", "{{ .Release.IsInstall }}"), far, reader]);
    let with_chart = || t.include(json!(["stays.yaml", {"helm": {"chart": "app", "release": "app"}}]));
    let sync_installs = || {
        t.run("sync").succeeds();
        assert_eq!(t.value("mode"), "true");
    };
    with_chart();
    t.run("sync --only ConfigMap/web").succeeds();
    sync_installs();
    t.run(ROLLBACK).succeeds();
    sync_installs();

    t.include(json!(["stays.yaml"]));
    t.run("sync").succeeds();
    t.run(ROLLBACK).succeeds().prints("Missing, since revisions hold no secret of another namespace");
    with_chart();
    sync_installs();
}

#[test]
fn a_rollback_hook_that_is_refused_does_not_keep_the_rest_from_being_restored() {
    let t = Test::new();
    t.create(note("taken"));
    t.release(1, &[note("taken").annotated("helm.sh/hook", "pre-rollback")]);
    t.run("sync --history 1").succeeds();
    t.release(2, &[deployment("never", 1, json!({}))]);
    let failed = t.run("sync --history 1 --wait --timeout 1s --rollback-on-failure").fails();
    // Only the earlier revision has that hook.
    failed.says("ConfigMap $NS/taken exists and is not ours");
    assert!(t.value("web") == "1" && !t.exists("Deployment/never"));
}
