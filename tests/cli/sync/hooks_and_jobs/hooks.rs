//! Hooks, beside the real Helm.

use crate::support::programs::CLIENTS;
use crate::sync::fixtures::*;
use crate::sync::kubelet::{hook, with_policy};

fn one_chart(t: &Test, documents: &[Value]) {
    t.chart("app", documents);
    t.include(json!([{"helm": {"chart": "app"}}]));
}

fn supporting(object: Value, events: &str) -> Value {
    object.annotated("helm.sh/hook", events).annotated("helm.sh/hook-weight", "-5")
}

/// What is in the namespace, apart from the records of the two tools.
fn contents(t: &Test) -> Vec<String> {
    let objects = ["ConfigMap", "ServiceAccount", "Role", "Job"].map(|kind| (kind, t.list(kind)));
    let name = |kind, object: &Value| format!("{kind}/{}", object["metadata"]["name"].as_str().unwrap());
    let names = objects.iter().flat_map(|(kind, all)| all.iter().map(move |object| name(kind, object)));
    names.filter(|name| !name.contains("/kube")).collect()
}

#[test]
fn an_install_and_an_upgrade_run_the_same_jobs_and_leave_the_same_objects_as_under_helm() {
    let chart = |version: &str| {
        vec![
            hook("b-seed", "pre-install"),
            hook("a-migrate", "Pre-Install, pre-upgrade"),
            with_policy(hook("check", "pre-install,post-install,post-upgrade"), "hook-succeeded")
                .annotated("helm.sh/hook-weight", "-1"),
            with_policy(
                supporting(role("check:create"), "pre-install,post-upgrade"),
                "before-hook-creation,hook-succeeded",
            ),
            supporting(account("app"), "pre-install"),
            account("app"),
            hook("db", "post-install"),
            job("db", image("alter")).annotated("helm.sh/hook", "pre-upgrade"),
            hook("argo", "post-upgrade").annotated("argocd.argoproj.io/hook", "PreSync"),
            config("settings", json!({"version": version})),
        ]
    };
    let (ours, helms) = (Test::new(), Test::new());
    for (version, line, jobs) in
        [("1", "install", "check a-migrate b-seed check db"), ("2", "upgrade", "a-migrate alter check argo")]
    {
        one_chart(&ours, &chart(version));
        one_chart(&helms, &chart(version));
        // Helm 3 cannot install an object that has the name of a hook.
        let helm_4 = helms.program("helm", &format!("{line} shop app")).path_first(&*CLIENTS);
        let (output, under_helm) = helms.with_kubelet(|| helm_4.run());
        output.succeeds();
        assert_eq!((ours.jobs_of("sync --max-deletes 0").as_str(), under_helm.as_str()), (jobs, jobs));
        assert_eq!(contents(&ours), contents(&helms));
        let inventory = ours.get("ConfigMap/kubeplan.shop");
        ours.run("sync").succeeds().prints("No changes.").prints("2 unchanged");
        assert_eq!(ours.get("ConfigMap/kubeplan.shop"), inventory);
    }
}

#[test]
fn a_rerun_is_shown_as_a_hook_and_not_as_a_loss() {
    let t = Test::new();
    let chart = |value: &str| [hook("migrate", "pre-install,pre-upgrade"), config("app", json!({"a": value}))];
    one_chart(&t, &chart("1"));
    t.jobs_of("sync");
    one_chart(&t, &chart("2"));
    t.run("diff")
        .succeeds()
        .prints("running pre-upgrade hook (dry run) Job $NS/migrate")
        .prints("0 to destroy, 1 hook to run, 0 unchanged");
    t.run("diff -o markdown").succeeds().prints("pre-upgrade hook <code>Job").omits("REPLACE").omits("deleted");
    let report = t.run("diff -o json --save-plan plan.json").succeeds().json();
    assert_eq!((column(&report, "hook"), &report["summary"]["hooks"]), (json!(["pre-upgrade", null]), &json!(1)));
    assert_eq!(t.jobs_of("sync --plan plan.json"), "migrate");
    one_chart(&t, &chart("3"));
    assert_eq!(t.jobs_of("sync --no-hooks"), "");
    t.run("diff --exit-code").succeeds();
}

#[test]
fn a_failed_first_install_cleans_up_and_is_still_an_install() {
    let t = Test::new();
    let chart = |name| {
        [
            with_policy(supporting(role("privileged"), "pre-install,post-install"), "hook-succeeded"),
            hook("setup", "pre-install"),
            with_policy(job("announce", image(name)).annotated("helm.sh/hook", "post-install"), "hook-failed"),
            hook("upgrade", "pre-upgrade"),
            config("facts", json!({"install": "{{ .Release.IsInstall }}"})),
        ]
    };
    one_chart(&t, &chart("bad"));
    let (output, jobs) = t.with_kubelet(|| t.run("sync -o json"));
    output.fails().error("object-failed", "Job.batch $NS/announce").says("exit code 3").says("--no-hooks");
    assert!(jobs == "setup bad" && !t.exists("Role/privileged") && !t.exists("Job/announce"), "{jobs}");
    one_chart(&t, &chart("good"));
    assert_eq!(t.jobs_of("sync"), "setup good");
    assert!(t.get("ConfigMap/facts")["data"]["install"] == "true" && !t.exists("Role/privileged"));
}

#[test]
fn a_hook_that_still_runs_at_the_deadline_is_not_deleted_and_no_other_runs_beside_it() {
    let t = Test::new();
    one_chart(&t, &[with_policy(hook("slow", "pre-install"), "hook-failed,hook-succeeded"), note("app")]);
    t.run("sync --timeout 2s").fails().prints("pre-install hook Job $NS/slow (it has started");
    assert!(!t.is_terminating("Job/slow") && !t.exists("ConfigMap/app"));
    one_chart(&t, &[hook("renamed", "pre-install"), note("app")]);
    t.run("sync --timeout 2s").fails().says("Job $NS/slow is still running");
    assert!(!t.exists("Job/renamed"));
}

#[test]
fn namesakes_make_way_for_each_other_whatever_their_kind() {
    let t = Test::new();
    let bound = |role, event| supporting(binding("b", "Role", role, "app"), event);
    one_chart(
        &t,
        &[
            bound("first", "pre-install"),
            bound("second", "post-install"),
            account("app"),
            supporting(account("app"), "post-delete"),
        ],
    );
    t.run("sync").succeeds();
    assert_eq!(t.get("RoleBinding/b")["roleRef"]["name"], "second");
    t.run("delete").succeeds().prints("1 hook run");
    assert!(!t.exists("ServiceAccount/app") && !t.exists("RoleBinding/b"));
}

#[test]
fn a_generated_password_lasts_as_long_as_its_release_and_a_pvc_outlasts_its_policy() {
    let t = Test::new();
    let key =
        secret("key", json!({"key": "{{ randAlphaNum 16 }}"})).annotated("helm.sh/hook", "pre-install,pre-upgrade");
    let once = json!(format!("{{{{ if .Release.IsInstall }}}}\n{key:#}\n{{{{ end }}}}"));
    let data = with_policy(supporting(pvc("data"), "pre-install"), "hook-succeeded");
    one_chart(&t, &[once.clone(), data.clone(), note("a")]);
    t.run("sync").succeeds().prints("stays in spite of its delete policy");
    let key = t.get("Secret/key");
    t.run("diff --exit-code").succeeds();
    one_chart(&t, &[once, data, note("b")]);
    t.run("sync").succeeds();
    assert!(t.get("Secret/key") == key && !t.is_terminating("PersistentVolumeClaim/data"));
    t.write("other.yaml", note("other").to_string());
    t.include(json!(["other.yaml"]));
    t.run("sync").succeeds().prints("destroyed Secret $NS/key");
}

#[test]
fn a_workload_may_restart_on_what_a_hook_made() {
    let t = Test::new();
    for value in ["1", "2"] {
        let settings = supporting(config("settings", json!({"a": value})), "pre-install,pre-upgrade");
        let web = deployment("web", 0, json!({})).annotated("kubeplan.dev/restart-on", "ConfigMap/settings");
        t.settle(&[settings, web], "").prints("Deployment $NS/web");
    }
}

#[test]
fn a_hook_may_have_a_generated_name() {
    let t = Test::new();
    let nameless = |tool: &str, event: &str| {
        job("x", image(event)).with(json!({"metadata": {"name": null, "generateName": "run-"}})).annotated(tool, event)
    };
    for (value, jobs) in [("1", "PreSync"), ("2", "PreSync post-upgrade")] {
        let hooks = [nameless("argocd.argoproj.io/hook", "PreSync"), nameless("helm.sh/hook", "post-upgrade")];
        t.declare(&[&hooks[..], &[config("app", json!({"a": value}))]].concat());
        assert_eq!(t.jobs_of(SYNC), jobs);
        t.assert_settled();
    }
}

#[test]
fn the_hooks_of_argo_cd_run_with_every_change_and_are_deleted_by_their_policy() {
    let t = Test::new();
    let argo = |name, event| job(name, image(name)).annotated("argocd.argoproj.io/hook", event);
    for value in ["1", "2"] {
        let smoke = argo("smoke", "PostSync").annotated("argocd.argoproj.io/hook-delete-policy", "HookSucceeded");
        t.declare(&[smoke, argo("migrate", "PreSync"), config("app", json!({"a": value}))]);
        assert_eq!(t.jobs_of(SYNC), "migrate smoke");
        assert!(t.exists("Job/migrate") && !t.exists("Job/smoke"));
        t.assert_settled();
    }
}

#[test]
fn a_kind_that_a_hook_job_installs_is_looked_up_after_it() {
    let t = Test::new();
    one_chart(
        &t,
        &[
            hook("crds", "pre-install"),
            widget("w", json!({})),
            widget("late", json!({})).annotated("helm.sh/hook", "post-install"),
        ],
    );
    t.run("diff").succeeds().prints("Widget $NS/w (not checked by the server)");
    t.run("diff --no-hooks -o json").fails().error("unknown-kind", "Widget.$NS.example.com w");
    let api = Api::clone(&t);
    t.with_kubelet_that(move |_| drop(api.apply(crd(&[]))), || t.run("sync")).0.succeeds();
    assert!(t.is_labelled("Widget/w") && t.is_labelled("Widget/late"));
    t.run("diff --exit-code").succeeds();
}

#[test]
fn adopting_runs_no_hook_and_the_next_upgrade_needs_no_flag() {
    let t = Test::new();
    let chart = |value: &str| [hook("migrate", "pre-install,pre-upgrade"), config("app", json!({"a": value}))];
    one_chart(&t, &chart("1"));
    t.with_kubelet(|| t.helm("install shop app")).0.succeeds();
    assert_eq!(t.jobs_of("sync --adopt=helm:shop"), "");
    t.run("diff --exit-code").succeeds();
    one_chart(&t, &chart("2"));
    assert_eq!(t.jobs_of("sync"), "migrate");
}

#[test]
fn delete_hooks_run_around_the_teardown() {
    let t = Test::new();
    let chart = [
        hook("before", "pre-delete"),
        hook("after", "post-delete"),
        supporting(account("janitor"), "pre-delete"),
        note("app"),
    ];
    one_chart(&t, &chart);
    t.run("render").succeeds().omits("janitor");
    assert_eq!(t.jobs_of("sync"), "");
    t.delete("Secret/kubeplan.shop.v1");
    t.run("delete --name shop --dry-run -o json").succeeds().warning("hooks-skipped", None);
    t.run("delete --dry-run --no-hooks").succeeds().omits("hook");

    let api = Api::clone(&t);
    let (output, jobs) = t
        .with_kubelet_that(move |image| assert_eq!(api.exists("ConfigMap/app"), image == "before"), || t.run("delete"));
    output.succeeds().omits("warning");
    assert_eq!((jobs.as_str(), contents(&t)), ("before after", vec!["ServiceAccount/default".into()]));
    assert_eq!(t.jobs_of("delete"), "");
}

#[test]
fn a_failed_pre_delete_hook_deletes_nothing_and_says_how_to_go_on() {
    let t = Test::new();
    one_chart(&t, &[hook("bad", "pre-delete"), note("app")]);
    t.run("sync").succeeds();
    t.with_kubelet(|| t.run("delete")).0.fails().says("--no-hooks");
    assert!(t.exists("ConfigMap/app"));
    t.run("delete --no-hooks").succeeds();
    assert_eq!(contents(&t), ["ServiceAccount/default"]);
}

#[test]
fn helm_hooks_in_plain_manifests_keep_their_meaning() {
    let t = Test::new();
    let sync = |migration: &str, app: Value| {
        t.declare(&[
            hook("setup", "pre-install"),
            job("migrate", image(migration)).annotated("helm.sh/hook", "post-upgrade"),
            app,
        ]);
        t.with_kubelet(|| t.run(SYNC))
    };
    for (migration, app, expected) in [
        ("migrate", note("app"), "setup"),
        ("migrate", note("app"), ""),
        ("migrate", note("renamed"), "migrate"),
        ("bad", note("renamed"), "bad"),
        ("bad", note("renamed"), "bad"),
        ("migrate", note("renamed"), "migrate"),
    ] {
        let (output, jobs) = sync(migration, app);
        assert_eq!((jobs.as_str(), output.code), (expected, i32::from(expected == "bad")), "{}", output.stderr);
    }
    t.assert_settled();
}
