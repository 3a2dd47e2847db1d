//! Charts in a Stack.

use super::clusters::Two;
use super::*;

/// Writes the chart `NAME/chart`, and returns the entry of a set that has it as the release `app`.
fn chart_set(t: &Test, name: &str, templates: &str) -> Value {
    t.write(&format!("{name}/chart/Chart.yaml"), "{apiVersion: v2, name: app, version: 1.0.0}");
    t.write(&format!("{name}/chart/templates/all.yaml"), templates);
    let spec = json!({"spec": {"include": [{"helm": {"chart": "chart", "release": "app"}}]}});
    t.write(&format!("{name}/kubeplan.yaml"), object("kubeplan.dev/v1", "Template", name, spec).to_string());
    json!({"name": name, "path": name})
}

fn with_value(name: &str, value: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata: {{value: '{value}'}}\n")
}

#[test]
fn a_rendering_is_shared_only_if_it_is_the_same_on_every_cluster() {
    let two = Two::new();
    let t = &two.t;
    t.apply(config("here", json!({"a": "only on a"})));
    t.apply(crd(&[]));
    let sets = [
        ("plain", "the same"),
        ("random", "{{ randAlphaNum 20 }}"),
        ("lookup", r#"{{ (lookup "v1" "ConfigMap" .Release.Namespace "here").data }}"#),
        ("capable", r#"{{ .Capabilities.APIVersions.Has "$NS.example.com/v1" }}"#),
    ];
    let entries = sets.map(|(name, value)| chart_set(t, name, &with_value(name, value)));
    t.stack(json!({"sets": entries, "clusters": [{"name": "a"}, {"name": "b"}]}));
    two.kubeplan("sync").run().succeeds();
    let is_same =
        |(name, _)| t.get(&format!("ConfigMap/{name}"))["data"] == two.other.get(&format!("ConfigMap/{name}"))["data"];
    assert_eq!(sets.map(is_same), [true, false, false, false]);
    t.stack(json!({"sets": [entries[0]], "clusters": [{"name": "a"}, {"name": "b"}]}));
    let output = two.kubeplan("diff --debug").run().succeeds();
    assert_eq!(output.stderr.matches("helm template").count(), 1);
}

#[test]
fn a_chart_sees_what_the_sets_that_it_needs_bring() {
    let t = Test::new();
    let value = r#"{{ .Capabilities.APIVersions.Has "$NS.example.com/v1" }} {{ (lookup "v1" "ConfigMap" .Release.Namespace "key").data }}"#;
    let chart = needing(chart_set(&t, "app", &with_value("seen", value)), &["base"]);
    t.stack(json!({"sets": [chart, t.set("base", &[crd(&[]), note("key")])]}));
    t.run("render --only set:app").succeeds().prints("# cluster current, set default/app\n").prints("true");
    t.run("sync").succeeds();
    assert_eq!(t.get("ConfigMap/seen")["data"]["value"], "true map[a:1]");
}

#[test]
fn a_release_that_moves_to_another_set_runs_no_hook() {
    let t = Test::new();
    let hook = |name: &str, events: &str| note(name).annotated("helm.sh/hook", events);
    let templates = [note("app"), hook("bye", "pre-delete"), hook("up", "pre-upgrade"), hook("left", "pre-install")]
        .map(|it| it.to_string())
        .join("\n---\n");
    let [old, new] = ["old", "new"].map(|name| chart_set(&t, name, &templates));
    t.stack(json!({"sets": [old]}));
    t.run("sync").succeeds();
    t.stack(json!({"sets": [new, t.set("old", &[note("other")])]}));
    assert_eq!(
        steps(&t.run("diff -o json").succeeds().json()),
        ["new: update ConfigMap/app", "new: update ConfigMap/left", "old: create ConfigMap/other"]
    );
    t.stack(json!({"sets": [new]}));
    assert_eq!(
        steps(&t.run("sync --prune-sets -o json").succeeds().json()),
        ["new: update ConfigMap/app", "new: update ConfigMap/left"]
    );
    assert!(t.exists("ConfigMap/app") && !t.exists("ConfigMap/bye") && !t.exists("ConfigMap/kubeplan.old"));
}

#[test]
fn a_chart_that_moves_keeps_what_it_renders_only_once_or_only_as_its_own() {
    let t = Test::new();
    let once = secret("once", json!({"a": "1"})).annotated("helm.sh/hook", "pre-install");
    let templates = format!(
        r#"{}
---
{{{{ if .Release.IsInstall }}}}{once}{{{{ end }}}}
---
{{{{ $it := lookup "v1" "ConfigMap" .Release.Namespace "data" }}}}
{{{{ if or (not $it) (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $it) }}}}{}{{{{ end }}}}
"#,
        note("app"),
        note("data")
    );
    let [old, new] = ["old", "new"].map(|name| chart_set(&t, name, &templates));
    t.stack(json!({"sets": [old]}));
    t.run("sync").succeeds();
    let uids = || [t.uid("Secret/once"), t.uid("ConfigMap/data")];
    let before = uids();
    t.stack(json!({"sets": [new, t.set("old", &[note("other")])]}));
    t.run("sync --only set:old").succeeds().prints("its chart has moved to the set new");
    assert_eq!(
        steps(&t.run("sync -o json").succeeds().json()),
        ["new: update ConfigMap/app", "new: update ConfigMap/data"]
    );
    t.run("sync").succeeds().prints("No changes.").omits("handed over");
    assert_eq!(uids(), before);
}

#[test]
fn a_secret_stays_masked_when_a_later_set_looks_it_up() {
    let t = Test::new();
    let header = object("kubeplan.dev/v1", "Template", "base", json!({"spec": {"vars": {"pw": {"secret": true}}}}));
    let base = t.set("base", &[header, config("key", json!({"pw": "${{ vars.pw }}"}))]);
    let value = r#"{{ dig "data" "pw" "" (lookup "v1" "ConfigMap" .Release.Namespace "key") }}"#;
    t.stack(json!({"sets": [base]}));
    t.branch();
    t.stack(json!({"sets": [base, needing(chart_set(&t, "app", &with_value("copy", value)), &["base"])]}));
    let run = |line: &str| t.run(&format!("{line} --var pw=hunter2hunter2")).succeeds().omits("hunter2");
    run("diff --save-plan plan.json").prints(r#"value: "(secret)""#);
    assert!(!t.read("plan.json").contains("hunter2"));
    run("diff -o markdown");
    run("diff --base main --sandbox").prints(r#"value: "(secret)""#);
    run("sync");
    assert_eq!(t.get("ConfigMap/copy")["data"]["value"], "hunter2hunter2");
    run("diff --exit-code --only set:app");
}

#[test]
fn a_preview_shows_the_delete_hooks_of_a_chart_that_is_dropped() {
    let t = Test::offline();
    let templates = format!("{}\n---\n{}", note("app"), note("bye").annotated("helm.sh/hook", "pre-delete"));
    t.stack(json!({"sets": [chart_set(&t, "shop", &templates)]}));
    t.branch();
    t.stack(json!({"sets": [t.set("shop", &[note("other")])]}));
    for flag in ["", "--sandbox"] {
        let preview = t.run(&format!("diff --base main {flag}")).succeeds();
        preview.prints("pre-delete hook (dry run) ConfigMap default/bye").omits("delete hooks");
    }
}

#[test]
fn a_secret_that_a_chart_looks_up_in_another_set_is_masked_even_if_the_template_has_another() {
    let t = Test::new();
    let url = "db://u:{{ (lookup `v1` `Secret` `$NS` `db`).data.pw | b64dec }}@db-primary";
    let app = needing(chart_set(&t, "app", &with_value("app", url)), &["db"]);
    let stack = |password: &str| {
        t.stack(json!({"sets": [t.set("db", &[secret("db", json!({"pw": password, "DB_HOST": "db-primary"}))]), app]}))
    };
    stack("first-Zq8Xk2");
    t.run("sync --only set:db").succeeds();
    stack("second-Mp9Lr4");
    t.run("diff -v --only set:app --save-plan plan.json")
        .succeeds()
        .prints("db://u:(secret)@db-primary")
        .omits("Zq8Xk2");
    assert!(!t.read("plan.json").contains("Zq8Xk2"));
    t.run("sync -v").succeeds().omits("Mp9Lr4");
    t.run("diff --exit-code").succeeds();
}

#[test]
fn a_saved_plan_is_stale_if_a_value_beside_a_random_one_has_changed() {
    let t = Test::new();
    let stack = |host: &str| {
        t.stack(json!({"sets": [chart_set(&t, "app", &with_value("app", &format!("{{{{ randAlpha 8 }}}} {host}")))]}))
    };
    stack("staging");
    t.run("diff --save-plan plan.json").succeeds();
    stack("prod");
    t.run("sync --plan plan.json -o json").fails().error("stale-plan", None).says("its chart or its values");
    stack("staging");
    t.run("sync --plan plan.json").succeeds().prints("1 created");
}

#[test]
fn only_renders_no_other_set_unless_the_plan_deletes() {
    let t = Test::new();
    let write = |own: &[&str], other: &[&str]| {
        let objects =
            |names: &[&str]| String::from_iter(names.iter().map(|name| with_value(name, "{{ .Chart.Name }}")));
        let own = needing(chart_set(&t, "own", &objects(own)), &["other"]);
        t.stack(json!({"sets": [own, chart_set(&t, "other", &objects(other))]}));
        t.write("other/kubeplan.yaml", t.read("other/kubeplan.yaml").replace("\"app\"", "\"second\""));
    };
    let commands = ["render", "diff", "diff --base main"];
    let renders_other =
        |command| t.run(&format!("{command} --only set:own --debug")).succeeds().stderr.contains("-- second");
    write(&["a", "moving"], &["b"]);
    t.run("sync").succeeds();
    t.branch();
    write(&["a", "moving", "new"], &["b", "c"]);
    assert_eq!(commands.map(renders_other), [false, false, false]);
    assert!(renders_other("diff --recheck"));

    write(&["a"], &["b", "moving"]);
    assert_eq!(commands.map(renders_other), [false, true, true]);
    for command in &commands[1..] {
        assert_eq!(steps(&t.run(&format!("{command} --only set:own -o json")).succeeds().json()), [""; 0]);
    }
}

#[test]
fn a_set_that_goes_back_to_a_password_which_another_has_renewed_says_so() {
    let t = Test::new();
    let db = chart_set(&t, "db", &secret("db", json!({"pw": "{{ randAlphaNum 20 }}"})).to_string());
    let stack = |replicas| {
        let copy = with_value("copy", "{{ (lookup `v1` `Secret` `$NS` `db`).data.pw }}");
        let app = chart_set(&t, "app", &format!("{}\n{copy}", deployment("web", replicas, json!({}))));
        t.write("app/kubeplan.yaml", t.read("app/kubeplan.yaml").replace(r#""release":"app""#, r#""release":"web""#));
        t.stack(json!({"sets": [db, needing(app, &["db"]).with(json!({"timeout": "1s"}))]}));
    };
    let agree = || t.get("ConfigMap/copy")["data"]["value"] == t.get("Secret/db")["data"]["pw"];
    stack(0);
    t.run("sync").succeeds();
    stack(1);
    let failed = t.run("sync --regenerate Secret/db --rollback-on-failure --soak 0s").fails();
    failed.says("Secret $NS/db of the set db stays").says("`kubeplan rollback` for the whole Stack");
    assert!(!agree());
    t.run("rollback").succeeds();
    assert!(agree());
}
