//! `diff --base` of a Stack.

use super::*;
use crate::sync::properties::{rounds, seeded};

#[test]
fn a_preview_shows_moves_new_sets_and_departures_offline_as_a_real_server_does() {
    let t = Test::offline();
    let stack = |sets: Value| t.stack(json!({"sets": sets, "clusters": [{"name": "a"}, {"name": "b"}]}));
    let shop = |objects: &[Value]| needing(t.set("shop", objects), &["operator"]);
    let operator = t.set("operator", &[crd(&["size"]), note("moves")]);
    stack(json!([operator, shop(&[widget("w", json!({"size": "s"}))]), t.set("old", &[note("old")])]));
    t.branch();
    t.run("diff --base main --exit-code").succeeds();

    let operator = t.set("operator", &[crd(&["size", "colour"])]);
    stack(json!([
        operator,
        shop(&[widget("w", json!({"size": "s", "colour": "red"})), note("moves")]),
        t.set("new", &[note("new")])
    ]));
    std::fs::remove_file(t.path("old.yaml")).unwrap();
    let comment = t.run("diff --base main -o markdown --summary").succeeds();
    let commit = regex::Regex::new("main at [0-9a-f]+").unwrap();
    insta::assert_snapshot!(commit.replace_all(&stable(&comment), "main"));
    let [offline, served] = ["", "--sandbox"].map(|flag| {
        steps(&t.run(&format!("diff --base main -o json --only cluster:a --prune-sets {flag}")).succeeds().json())
    });
    assert_eq!(
        offline[1..],
        [
            "shop: update ConfigMap/moves",
            "shop: update Widget/w",
            "new: create ConfigMap/new",
            "old: destroy ConfigMap/old"
        ]
    );
    assert_eq!(offline, served);
}

#[test]
fn a_preview_knows_a_renamed_cluster_by_its_context() {
    let t = Test::offline();
    let sets = json!([t.set("shop", &[note("a")])]);
    let stack =
        |name: &str, context: &str| t.stack(json!({"sets": sets, "clusters": [{"name": name, "context": context}]}));
    stack("old", "prod");
    t.branch();
    stack("new", "prod");
    t.run("diff --base main --exit-code").succeeds().omits("warning");
    stack("old", "other");
    t.run("diff --base main --exit-code").exits(3).says("has another context");
    stack("new", "other");
    t.run("diff --base main").succeeds().prints("1 to create").says("the cluster old has left");
}

/// A Stack of a chart, a module and plain manifests. Each knob changes one thing, and is 0, 1 or 2.
fn write_repository(t: &Test, knobs: &[u8; 10]) {
    let [value, template, on_upgrade, hook, module_var, module_file, plain, has_extra, moves, folder] = *knobs;
    let mut objects = vec![config("of-chart", json!({"v": "{{ .Values.v }}", "template": template.to_string()}))];
    objects.extend(
        (hook > 0).then(|| {
            config("hook", json!({"v": hook.to_string()})).annotated("helm.sh/hook", "pre-install,pre-upgrade")
        }),
    );
    t.chart("chart", &objects);
    let only_then = format!(
        "{{{{ if .Release.IsUpgrade }}}}\n{}\n{{{{ end }}}}",
        config("late", json!({"v": on_upgrade.to_string()}))
    );
    t.write("chart/templates/late.yaml", if on_upgrade > 0 { only_then } else { String::new() });
    let module = header(json!({"vars": {"v": {}}}));
    t.set("module", &[module, config("of-module", json!({"v": "v${{ vars.v }}", "file": module_file.to_string()}))]);
    let include = json!([{"helm": {"chart": "chart", "values": {"v": value}}}, {"template": "module.yaml", "vars": {"v": module_var}}]);
    let wanderer = |here: bool| Vec::from_iter(here.then(|| note("wanderer")));
    let mut sets = vec![t.set("a", &[vec![header(json!({"include": include}))], wanderer(moves == 0)].concat())];
    let of_b = [vec![config("plain", json!({"v": plain.to_string()}))], wanderer(moves == 1)].concat();
    sets.push(t.set(&format!("b{folder}"), &of_b).with(json!({"name": "b"})));
    sets.extend((has_extra > 0).then(|| t.set("extra", &[note("extra")])));
    t.stack(json!({"sets": sets}));
}

#[test]
fn a_preview_shows_every_step_of_the_real_plan() {
    let t = Test::new();
    let mut random = seeded(5);
    let mut knobs = [0; 10];
    write_repository(&t, &knobs);
    t.branch();
    t.run("sync").succeeds();
    let mut compared = 0;
    for _ in 0..rounds(12) {
        for _ in 0..random.usize(1..4) {
            let knob = random.usize(..knobs.len());
            knobs[knob] = (knobs[knob] + random.u8(1..3)) % 3;
        }
        write_repository(&t, &knobs);
        let preview = t.run("diff --base HEAD --prune-sets -n $NS -o json").succeeds().json();
        let real = t.run("sync --prune-sets -o json").succeeds().json();
        // What an earlier commit's hook has left is in the cluster, and not in the base.
        let [shown, made] =
            [&preview, &real].map(|it| steps(it).into_iter().partition::<Vec<_>, _>(|step| step.ends_with("/hook")));
        assert_eq!((&shown.1, &preview["unknown"]), (&made.1, &json!([])), "{knobs:?}");
        assert!(shown.0.len() >= made.0.len(), "{knobs:?}");
        compared += steps(&real).len();
        t.git("add --all");
        t.git("commit --quiet --allow-empty --message next");
    }
    assert!(compared > 10, "{compared}");
}

#[test]
fn a_set_that_leaves_is_a_change_even_if_it_is_not_pruned() {
    let t = Test::offline();
    let app = t.set("app", &[note("app")]);
    t.stack(json!({"sets": [app, t.set("db", &[pvc("data")])]}));
    t.branch();
    t.stack(json!({"sets": [app]}));
    let comment = t.run("diff --base main -o markdown --exit-code").exits(3).omits("No changes");
    comment.prints("leaves the Stack. --prune-sets would delete its 1 object: PersistentVolumeClaim/data");
}

#[test]
fn a_template_that_joins_a_new_stack_is_the_same_set() {
    let t = Test::offline();
    let own = object("kubeplan.dev/v1", "Template", "db", json!({}));
    t.set("db", &[own.clone(), note("a"), pvc("data")]);
    t.branch();
    t.stack(json!({"sets": [t.set("db", &[own, note("a")])]}));
    t.run("diff --base main").fails().prints("joins the Stack").prints("data is deleted");
}

#[test]
fn a_secret_of_one_set_is_masked_in_what_another_says() {
    let t = Test::new();
    t.apply(crd(&["size"]));
    let keys = [header(json!({"vars": {"p": {"secret": true}}})), secret("key", json!({"p": "${{ vars.p }}"}))];
    t.stack(json!({"sets": [t.set("app", &[widget("w", json!({}))]), t.set("keys", &keys)]}));
    t.run("sync --var p=hunter2-long").succeeds();
    let condition = json!({"type": "Ready", "status": "False", "message": "cannot log in with hunter2-long"});
    t.set_status("Widget/w", json!({"conditions": [condition]}));
    for line in ["status", "status --only set:app", "sync --wait --timeout 1s"] {
        let output = t.run(&format!("{line} --var p=hunter2-long")).fails().omits("hunter2");
        assert!(output.to_string().contains("cannot log in with (secret)"), "{output}");
    }
}

#[test]
fn a_template_that_joins_a_new_stack_is_not_new_because_its_base_is_broken() {
    let t = Test::offline();
    let own = object("kubeplan.dev/v1", "Template", "db", json!({}));
    t.set("db", &[own.clone(), config("a", json!({"v": "${{ vars.missing }}"}))]);
    t.branch();
    t.stack(json!({"sets": [t.set("db", &[own, note("a")])]}));
    t.run("diff --base main").succeeds().prints("Unknown: current/db: what the set default/db has now").omits("is new");
}

#[test]
fn a_stack_that_has_moved_is_compared_with_its_old_file() {
    let t = Test::offline();
    t.stack(json!({"sets": [t.set("app", &[note("a"), note("b")])]}));
    t.branch();
    t.git("mv kubeplan.yaml stack.yaml");
    t.set("app", &[note("a")]);
    t.run("diff -f stack.yaml --base main").succeeds().prints("1 to destroy").omits("is new");
}

#[test]
fn a_preview_of_one_set_renders_the_others_if_it_changes_rbac_or_denies_an_effect() {
    let t = Test::offline();
    let other = t.set("other", &[binding("b", "Role", "reader", "app")]);
    t.stack(json!({"sets": [t.set("app", &[note("a")]), other]}));
    t.branch();
    for (added, flags, is_skipped) in
        [(note("b"), "", true), (role("reader"), "", false), (note("b"), "--deny downtime", false)]
    {
        t.set("app", &[note("a"), added]);
        let output = t.run(&format!("diff --base main --only set:app {flags}")).succeeds();
        assert_eq!(output.stdout.contains("The other sets were not rendered"), is_skipped, "{output}");
    }
}
