//! Revisions, retries, reinstalls, and what a chart and its hooks can count on.

use super::*;
use crate::sync::kubelet::{hook, with_policy};

#[test]
fn the_revision_counts_upgrades_and_rollbacks_also_in_a_subchart() {
    for (t, helm) in each_helm() {
        t.chart("app", &[config("values", json!({"v": "{{ .Values.v }}"}))]);
        t.chart("app/charts/part", &[config("revision", json!({"n": "{{ .Release.Revision }}"}))]);
        t.write("app/charts/part/Chart.yaml", "{apiVersion: v2, name: part, version: 1.0.0}");
        t.helm("package app/charts/part -d app/charts").succeeds();
        std::fs::remove_dir_all(t.path("app/charts/part")).unwrap();
        let mut seen = Vec::new();
        for (v, line) in [(1, "sync"), (1, "sync"), (2, "sync"), (2, "rollback"), (1, "diff --exit-code"), (3, "sync")]
        {
            t.with_values(json!({"v": v}));
            t.kubeplan(line).path_first(helm).run().succeeds();
            seen.push(t.get("ConfigMap/revision")["data"]["n"].take());
        }
        assert_eq!(seen, ["1", "1", "2", "1", "1", "4"]);
    }
}

#[test]
fn the_retry_of_an_install_works_and_keeps_its_passwords() {
    let t = Test::new();
    let guard = "{{ if and .Release.IsInstall (lookup `v1` `Secret` `$NS` `db`) }}{{ fail `it exists` }}{{ end }}";
    let migrate = job("migrate-{{ .Release.Revision }}", image("{{ .Values.image }}"));
    t.chart(
        "app",
        &[guard.into(), secret("db", json!({"pw": "{{ randAlphaNum 20 }}"})), migrate, hook("seed", "post-install")],
    );
    t.with_values(json!({"image": "bad"}));
    for _ in 0..2 {
        let (output, images) = t.with_kubelet(|| t.run("sync --wait"));
        output.fails();
        assert_eq!(images, "bad");
    }
    let password = t.secret("db", "pw");
    t.with_values(json!({"image": "good"}));
    assert_eq!(t.jobs_of("sync --wait"), "good seed");
    assert_eq!(t.secret("db", "pw"), password);
    t.run("diff --exit-code").succeeds();
}

#[test]
fn the_retry_of_an_upgrade_restarts_pods_only_if_the_first_try_has_not() {
    let t = Test::new();
    let hooks = ["pre", "post"].map(|it| {
        job(it, image(&format!("{{{{ .Values.{it} }}}}"))).annotated("helm.sh/hook", &format!("{it}-upgrade"))
    });
    t.chart("app", &[&hooks[..], &[rolled_by("{{ randAlphaNum 9 }}")]].concat());
    t.upgrade(json!({"pre": "good", "post": "good"}));
    let fail = || t.with_kubelet(|| t.run("sync")).0.fails();
    t.with_values(json!({"pre": "bad", "post": "good"}));
    fail();
    t.run("diff --no-hooks").succeeds().prints("roll: ");
    t.with_values(json!({"pre": "good", "post": "bad"}));
    fail();
    let roll = t.roll();
    fail();
    assert_eq!(t.roll(), roll);
}

#[test]
fn a_reinstall_takes_back_what_the_set_has_released() {
    let t = Test::new();
    let key = secret("key", json!({"pw": "{{ randAlphaNum 20 }}"})).kept();
    t.chart(
        "app",
        &[pvc("data").annotated("helm.sh/resource-policy", "keep"), key, note("a"), hook("setup", "pre-install")],
    );
    t.with_values(json!({}));
    assert_eq!(t.jobs_of("sync"), "setup");
    let password = t.secret("key", "pw");
    t.run("delete").succeeds();
    t.run("sync --name other -o json").fails().error("foreign-object", "Secret $NS/key");
    assert_eq!(t.jobs_of("sync"), "setup");
    assert_eq!(t.secret("key", "pw"), password);
    assert_eq!(t.get("Secret/key")["metadata"]["labels"].as_object().unwrap().len(), 1);

    t.run("delete").succeeds();
    t.as_manager("helm").patch("Secret/key", json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "x"}}}));
    t.run("sync -o json").fails().error("foreign-object", "Secret $NS/key");
}

#[test]
fn a_hidden_file_that_the_chart_reads_makes_an_upgrade() {
    let t = Test::new();
    t.chart(
        "app",
        &[note("a"), job("migrate", image("{{ .Files.Get `.env` }}")).annotated("helm.sh/hook", "pre-upgrade")],
    );
    t.write("app/.env", "one");
    t.write("app/..data/.env", "as in a mounted ConfigMap");
    t.upgrade(json!({}));
    t.write("app/.env", "two");
    assert_eq!(t.jobs_of("sync"), "two");
}

#[test]
fn a_lookup_finds_what_the_includes_that_it_needs_bring() {
    let t = Test::new();
    let read =
        |name: &str| format!("{{{{ (lookup `v1` `Secret` `$NS` `{name}`).data.pw | required `none` | b64dec }}}}");
    let no_namespace = "{{ len (lookup `v1` `Secret` `` `plain`) }}";
    t.chart("app", &[secret("copy", json!({"plain": read("plain"), "db": read("db"), "none": no_namespace}))]);
    t.chart("db", &[secret("db", json!({"pw": "{{ randAlphaNum 20 }}"}))]);
    t.write("plain.yaml", secret("plain", json!({"pw": "given"})).to_string());
    let include = |needs: &[&str]| {
        let db = json!({"helm": {"chart": "db", "release": "db"}, "needs": ["plain"]});
        t.include(json!([{"helm": {"chart": "app"}, "needs": needs}, db, {"path": "plain.yaml", "name": "plain"}]));
    };
    include(&[]);
    t.run("sync -o json").fails().error("program-failed", None);
    include(&["db"]);
    t.run("sync").succeeds();
    assert_eq!(["plain", "db", "none"].map(|key| t.secret("copy", key)), ["given", &t.secret("db", "pw"), "0"]);
    t.run("diff --exit-code").succeeds();
}

#[test]
fn a_hook_needs_its_key_when_it_runs_and_one_that_does_not_run_provides_nothing() {
    let t = Test::new();
    let reads =
        |name: &str| json!({"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": name, "key": "new"}}}]});
    t.chart("app", &[secret("db", json!({"old": "a"}))]);
    t.upgrade(json!({}));
    let db = secret("db", json!({"old": "a", "new": "b"}));
    t.chart("app", &[db.clone(), job("migrate", reads("db")).annotated("helm.sh/hook", "pre-upgrade")]);
    t.run("sync -o json")
        .fails()
        .error("unmet-dependency", "Job.batch $NS/migrate")
        .says("the key new of Secret $NS/db");
    let first = secret("first", json!({"new": "b"})).annotated("helm.sh/hook", "pre-install");
    t.chart("app", &[db, first, deployment("web", 1, reads("first"))]);
    t.run("diff").succeeds().prints("Secret $NS/first, which is only made by a hook that does not run now");
    let fleeting =
        with_policy(secret("first", json!({"new": "b"})).annotated("helm.sh/hook", "pre-upgrade"), "hook-succeeded");
    for (event, is_missing) in [("pre-upgrade", false), ("post-upgrade", true)] {
        t.chart("app", &[note("a"), fleeting.clone(), job("migrate", reads("first")).annotated("helm.sh/hook", event)]);
        assert_eq!(
            t.run("diff").succeeds().stdout.contains("which is a hook that is deleted once it has run"),
            is_missing
        );
    }
}

#[test]
fn the_items_of_a_list_are_hooks_if_it_is_one() {
    let t = Test::new();
    let metadata = json!({"annotations": {"helm.sh/hook": "pre-delete"}});
    t.chart(
        "app",
        &[
            note("a"),
            json!({"apiVersion": "v1", "kind": "List", "metadata": metadata, "items": [job("wipe", image("wipe"))]}),
        ],
    );
    t.upgrade(json!({}));
    assert!(!t.exists("Job/wipe"));
    assert_eq!(t.jobs_of("delete"), "wipe");
}

#[test]
fn a_chart_may_render_nothing_as_long_as_that_prunes_nothing() {
    let t = Test::new();
    t.chart("app", &[format!("{{{{ if .Values.on }}}}{}{{{{ end }}}}", note("a")).into()]);
    t.upgrade(json!({"on": false})).says("renders no object");
    t.run("sync").succeeds().omits("warning");
    t.upgrade(json!({"on": true}));
    t.with_values(json!({"on": false}));
    t.run("sync -o json").fails().error("empty-template", None).says("would prune ConfigMap $NS/a");
}
