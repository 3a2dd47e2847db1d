//! What a branch does, by the rules of the controllers.

use super::*;
use crate::template::encryption::sops::{encrypt, keyless};

fn remove(t: &Test, name: &str) {
    t.git(&format!("rm --quiet -r {name}"));
}

#[test]
fn only_the_touched_units_are_rendered() {
    let t = Test::offline();
    t.chart("app", &[SHOWS_VALUES.into()]);
    let app = |n: usize| {
        application(&format!("web{n}"), json!({"path": "app", "helm": {"valuesObject": {"size": format!("s{n}")}}}))
    };
    t.put("start/all.yaml", &Vec::from_iter((0..5).map(app)));
    t.write(".gitignore", "/bin\n/calls");
    t.published();
    t.run(&format!("{PREVIEW} --exit-code")).succeeds().prints("No changes.");
    t.change("start/all.yaml", "s3", "large");
    t.script("bin/helm", &format!("echo \"$@\" >>{}; PATH=${{PATH#*:}} exec helm \"$@\"", t.path("calls").display()));
    let output = t.kubeplan(PREVIEW).path_first(t.path("bin")).run().succeeds();
    insta::assert_snapshot!(output.stdout.split_once('\n').unwrap().1);
    let calls = t.read("calls");
    assert_eq!(
        Vec::from_iter(calls.lines().filter(|it| it.starts_with("template")).map(|it| it.contains("web3"))),
        [true; 2]
    );
    t.change("app/templates/all.yaml", "data: {", "data: {new: a, ");
    assert_eq!(steps(&previewed(&t, 0)).len(), 6);
}

#[test]
fn what_leaves_a_unit_is_deleted_or_left_behind_as_its_controller_would_do() {
    let manual = json!({"spec": {"syncPolicy": {"automated": {"prune": false}}}});
    let deleted = "web: destroy PersistentVolumeClaim/data data-loss";
    let left = "web: release PersistentVolumeClaim/data";
    // What becomes of the PVC when its file is removed, and when the unit is.
    for (unit, expected) in [
        (application("web", json!({})), [deleted, left]),
        (cascading(application("web", json!({}))).with(manual), [left, deleted]),
        (kustomization("web", json!({})), [deleted, deleted]),
        (kustomization("web", json!({"prune": false})), [left, left]),
        (kustomization("web", json!({"deletionPolicy": "Orphan"})), [deleted, left]),
    ] {
        let t = Test::offline();
        t.put("start/web.yaml", std::slice::from_ref(&unit));
        t.put("start/other.yaml", &[settings("other", "shop", json!({}))]);
        t.put("web/data.yaml", &[claim("data")]);
        t.put("web/stays.yaml", &[settings("stays", "shop", json!({}))]);
        t.published();
        for (file, expected) in ["web/data.yaml", "start/web.yaml"].into_iter().zip(expected) {
            remove(&t, file);
            let report = previewed(&t, i32::from(expected == deleted));
            assert!(!report.to_string().contains("kubeplan.dev/keep"), "{report}");
            assert!(steps(&report).contains(&expected.into()), "{unit} without {file}: {:?}", steps(&report));
            assert_eq!(report.to_string().contains("it is left behind, since"), expected == left);
        }
    }
}

#[test]
fn a_removed_unit_takes_its_own_units_along_and_a_namespace_all_that_is_in_it() {
    let t = Test::offline();
    t.chart("app", &[claim("of-chart").to_string().into()]);
    t.put("web/release.yaml", &[helm_release("db", json!({}))]);
    t.put("other/data.yaml", &[claim("of-other")]);
    t.put("spaces/shop.yaml", &[json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})]);
    t.write("spaces/README.md", "Namespaces");
    t.put("start/web.yaml", &[kustomization("web", json!({}))]);
    t.put("start/rest.yaml", &[kustomization("spaces", json!({})), kustomization("other", json!({"prune": false}))]);
    t.published();
    remove(&t, "start/web.yaml");
    let expected = [
        "db: destroy PersistentVolumeClaim/of-chart data-loss",
        "root: destroy Kustomization/web",
        "web: destroy HelmRelease/db",
    ];
    assert_eq!(steps(&previewed(&t, 1)), expected);
    t.run(PREVIEW).fails().says("with the annotation helm.sh/resource-policy: keep");
    t.run(&format!("{PREVIEW} --allow data-loss")).succeeds();
    remove(&t, "spaces/shop.yaml");
    let steps = steps(&previewed(&t, 1));
    for step in ["other: destroy PersistentVolumeClaim/of-other data-loss", "spaces: destroy Namespace/shop"] {
        assert!(steps.iter().any(|it| it.starts_with(step)), "{steps:?}");
    }
}

#[test]
fn a_unit_whose_parent_does_not_prune_goes_on_and_a_suspended_one_is_marked() {
    let t = Test::offline();
    t.put(
        "start/all.yaml",
        &[kustomization("apps", json!({"prune": false})), kustomization("idle", json!({"suspend": true}))],
    );
    t.put("apps/web.yaml", &[kustomization("web", json!({}))]);
    t.write("apps/README.md", "Apps");
    t.put("web/data.yaml", &[claim("data")]);
    t.put("idle/a.yaml", &[settings("a", "shop", json!({"text": "old"}))]);
    t.published();
    remove(&t, "apps/web.yaml");
    t.change("idle/a.yaml", "old", "new");
    assert_eq!(steps(&previewed(&t, 0)), ["apps: release Kustomization/web", "idle: update ConfigMap/a"]);
    t.run(PREVIEW)
        .succeeds()
        .prints("Kustomization flux-system/idle is suspended")
        .prints("flux-system/web is left behind");
}

#[test]
fn a_move_out_of_a_unit_that_prunes_may_lose_the_object() {
    let t = Test::offline();
    t.put("start/web.yaml", &[cascading(application("web", json!({})))]);
    t.put("web/data.yaml", &[claim("data")]);
    t.published();
    t.change("start/web.yaml", r#""name": "web""#, r#""name": "renamed""#);
    t.run(PREVIEW).exits(3).prints("whether Application argocd/web deletes 1 object (PersistentVolumeClaim shop/data)");
}

#[test]
fn an_unknown_unit_is_listed_and_is_neither_a_delete_nor_no_change() {
    let t = Test::offline();
    let pulls = custom(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "pulls",
        "argocd",
        json!({"generators": [{"pullRequest": {}}]}),
    );
    t.put("start/all.yaml", &[application("plugged", json!({"plugin": {}})), application("web", json!({})), pulls]);
    t.put("start/apps.yaml", &[cascading(application("apps", json!({})))]);
    t.put("apps/db.yaml", &[cascading(application("db", json!({})))]);
    t.put("db/data.yaml", &[claim("data")]);
    t.put("web/a.yaml", &[settings("a", "shop", json!({"text": "old"}))]);
    t.write("plugged/input.cue", "old");
    t.published();
    t.change("web/a.yaml", "old", "new");
    let report = previewed(&t, 0);
    let untouched = [
        "Application argocd/plugged: a plugin renders it",
        "ApplicationSet argocd/pulls: its pullRequest generator needs the network",
    ];
    assert_eq!((&report["unknown"], &report["untouchedUnknown"]), (&json!([]), &json!(untouched)));
    t.change("plugged/input.cue", "old", "new");
    t.write("apps/more.jsonnet", "{}");
    let report = previewed(&t, 3);
    assert_eq!(steps(&report), ["web: update ConfigMap/a"]);
    let unknown = [
        "what changes in Application argocd/apps: apps/more.jsonnet is Jsonnet",
        "what changes in Application argocd/plugged: a plugin renders it",
    ];
    assert_eq!(report["unknown"], json!(unknown));
    t.run(&format!("{PREVIEW} --deny data-loss")).fails().says("--deny cannot be checked");
    t.run(&format!("{PREVIEW} -o markdown")).exits(3).prints("Unknown: this cannot be compared");
}

#[test]
fn a_unit_that_the_branch_breaks_is_an_error_and_the_others_are_shown() {
    let t = Test::offline();
    t.put("start/all.yaml", &[application("db", json!({})), application("web", json!({}))]);
    t.put("db/data.yaml", &[claim("data")]);
    t.put("web/a.yaml", &[settings("a", "shop", json!({"text": "old"}))]);
    t.published();
    remove(&t, "db");
    t.change("web/a.yaml", "old", "new");
    assert_eq!(steps(&previewed(&t, 1)), ["web: update ConfigMap/a"]);
    t.run(PREVIEW).fails().says("Application argocd/db: db does not exist");
    t.run("validate -f start --follow").fails().says("db does not exist");
}

#[test]
fn the_sandbox_judges_the_units_and_has_the_crds_of_the_untouched_ones() {
    let t = Test::offline();
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {"size": {"type": "integer", "maximum": 5}}}}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [version]});
    t.put(
        "crds/a.yaml",
        &[custom("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", "", spec)],
    );
    t.put("web/a.yaml", &[custom("example.com/v1", "Widget", "w", "shop", json!({"size": 1}))]);
    let looks_up = r#"{{ if lookup "v1" "Namespace" "" "default" }}{{ fail "it sees the cluster" }}{{ end }}"#;
    t.chart("app", &[SHOWS_VALUES.into(), looks_up.into()]);
    t.put(
        "start/all.yaml",
        &[
            application("web", json!({})),
            application("crds", json!({})),
            helm_release("db", json!({"values": {"size": "s"}})),
        ],
    );
    t.published();
    t.change("web/a.yaml", r#""size": 1"#, r#""size": 9"#);
    t.change("start/all.yaml", r#""s""#, r#""l""#);
    t.run(&format!("{PREVIEW} --sandbox")).fails().says("less than or equal to 5").prints("+  size: l");
}

#[test]
fn what_the_objects_do_not_show_is_said() {
    let t = Test::offline();
    t.chart("app", &[claim("data").to_string().into(), SHOWS_VALUES.into()]);
    t.write(
        "app/crds/a.yaml",
        custom("apiextensions.k8s.io/v1", "CustomResourceDefinition", "as.a.example", "", json!({"group": "old"}))
            .to_string(),
    );
    t.put("vars/a.yaml", &[settings("a", "shop", json!({"text": "${text}"}))]);
    t.put("start/vars.yaml", &[settings("vars", "flux-system", json!({"text": "old"}))]);
    t.write("web/kustomization.yaml", "resources: [a.yaml]");
    t.put("web/a.yaml", &[claim("web")]);
    t.put("next/a.yaml", &[settings("next", "shop", json!({}))]);
    let template = json!({"metadata": {"name": "{{name}}"}, "spec": application("made", json!({}))["spec"]});
    let policy = json!({"applicationsSync": "create-only"});
    let set =
        json!({"generators": [{"list": {"elements": [{"name": "made"}]}}], "template": template, "syncPolicy": policy});
    t.put("made/a.yaml", &[claim("made")]);
    t.put("start/set.yaml", &[custom("argoproj.io/v1alpha1", "ApplicationSet", "set", "argocd", set)]);
    let from = json!({"postBuild": {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}});
    let units = [
        helm_release("db", json!({"storageNamespace": "one"})),
        kustomization("vars", from),
        application("web", json!({"targetRevision": "main"})),
    ];
    t.put("start/all.yaml", &units);
    t.published();
    for (file, old, new, code, text) in [
        ("start/all.yaml", "one", "two", 1, "tearing down (dry run) PersistentVolumeClaim shop/data"),
        ("start/all.yaml", "main", "staging", 3, "for want of the files of the other revision"),
        (
            "start/vars.yaml",
            r#""vars""#,
            r#""other""#,
            3,
            "it reads ConfigMap flux-system/vars, which the branch does not have",
        ),
        ("web/kustomization.yaml", "[a.yaml]", "[]", 0, "would have no object, and lacks `allowEmpty`"),
        ("start/set.yaml", r#""path": "made""#, r#""path": "next""#, 0, "leaves Application argocd/made unchanged"),
        ("app/templates/all.yaml", "data: {", "data: {new: a, ", 0, "keeps its version, so Flux does not take up"),
        ("app/crds/a.yaml", "old", "new", 0, "as.a.example unchanged, since it lacks `upgrade.crds: CreateReplace`"),
    ] {
        t.change(file, old, new);
        t.run(PREVIEW).exits(code).prints(text);
        t.git("checkout --quiet .");
    }
}

#[test]
fn an_unknown_unit_is_touched_by_whatever_it_names() {
    let helm = |file: &str| json!({"path": "app", "helm": {"valueFiles": ["https://values.example/a.yaml", file]}});
    let from = json!([{"kind": "ConfigMap", "name": "vars"}]);
    let elsewhere = json!({"kind": "OCIRepository", "name": "none"});
    for unit in [
        application("web", helm("../start/vars.yaml")),
        application("web", helm("secrets://../start/{{name}}.yaml")),
        application("web", json!({"path": ".", "plugin": {}})),
        kustomization("web", json!({"sourceRef": elsewhere, "postBuild": {"substituteFrom": from}})),
        helm_release("web", json!({"chartRef": elsewhere, "valuesFrom": from}))
            .with(json!({"metadata": {"namespace": "flux-system"}})),
    ] {
        let t = Test::offline();
        t.chart("app", &[SHOWS_VALUES.into()]);
        t.put("start/vars.yaml", &[settings("vars", "flux-system", json!({"text": "old"}))]);
        t.put("start/unit.yaml", std::slice::from_ref(&unit));
        t.published();
        t.run(PREVIEW).succeeds().prints("Unknown, but untouched");
        t.change("start/vars.yaml", "old", "new");
        assert_eq!(previewed(&t, 3)["unknown"].as_array().unwrap().len(), 1, "{unit}");
    }
}

#[test]
fn a_submodule_that_changes_unseen_is_unknown() {
    let t = Test::offline();
    t.put("start/web.yaml", &[application("web", json!({}))]);
    t.published();
    std::fs::create_dir(t.path("web")).unwrap();
    let point_to = |digit: &str| t.git(&format!("update-index --add --cacheinfo 160000,{},web", digit.repeat(40)));
    point_to("1");
    t.git("commit --quiet --message submodule");
    let preview = "diff -f start --follow --base HEAD";
    t.run(preview).succeeds().prints("No changes.");
    point_to("2");
    t.run(preview).exits(3).prints("web is a submodule that changes, and is not checked out");
    t.put("web/a.yaml", &[settings("a", "shop", json!({}))]);
    t.run(preview).exits(3).prints("web is a submodule whose commit at the base is not at hand");
}

#[test]
fn a_mark_that_the_controller_does_not_heed_hides_no_change_and_allows_no_loss() {
    let marked =
        |object: Value, key: &str, value: &str| object.with(json!({"metadata": {"annotations": {key: value}}}));
    let t = Test::offline();
    let text = |name: &str, text: &str| settings(name, "shop", json!({"text": text}));
    t.put("start/all.yaml", &[application("web", json!({})), kustomization("db", json!({"force": true}))]);
    t.put("start/a.yaml", &[text("root", "old")]);
    t.put("web/a.yaml", &[text("a", "old")]);
    t.put("web/data.yaml", &[marked(claim("data"), "kubeplan.dev/keep", "false")]);
    t.put("db/data.yaml", &[claim("db")]);
    t.published();
    for (key, value) in [
        ("kubeplan.dev/create-only", "true"),
        ("kubeplan.dev/ignore-fields", "data.text"),
        ("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent"),
    ] {
        t.put("web/a.yaml", &[marked(text("a", "new"), key, value)]);
        assert_eq!(steps(&previewed(&t, 0)), ["web: update ConfigMap/a"], "{key}");
    }
    t.put("web/a.yaml", &[marked(text("a", "old"), "kubeplan.dev/wave", "1")]);
    t.put("start/a.yaml", &[marked(text("root", "new"), "kubeplan.dev/create-only", "true")]);
    t.run(PREVIEW).succeeds().prints("+  text: new").prints("does not heed change in ConfigMap shop/a");
    t.change("db/data.yaml", "ReadWriteOnce", "ReadWriteMany");
    t.run(&format!("{PREVIEW} --sandbox")).fails().says("PersistentVolumeClaim shop/db");
    t.git("checkout --quiet .");
    remove(&t, "web/data.yaml");
    assert_eq!(steps(&previewed(&t, 1)), ["web: destroy PersistentVolumeClaim/data data-loss"]);
}

#[test]
fn a_file_that_a_controller_may_apply_is_shown_or_unknown() {
    let t = Test::offline();
    t.put("start/web.yaml", &[application("web", json!({}))]);
    t.put("web/a.yaml", &[settings("a", "shop", json!({"text": "old"}))]);
    t.published();
    let plain = settings("new", "shop", json!({})).to_string();
    let escaped = format!("---\n{}", plain.replace("kind", r"\x6bind").replace("metadata", r"\x6detadata"));
    let template = "{apiVersion: kubeplan.dev/v1, kind: Template, metadata: {name: a}, spec: {include: [web.yaml]}}";
    for (file, text, code, said) in [
        ("start/.a.yaml", &*plain, 0, "1 to create"),
        ("start/a.yaml", &escaped, 0, "1 to create"),
        ("web/b.yaml", &escaped, 0, "1 to create"),
        ("start/a.yaml", &format!("# +argocd:skip-file-rendering\n{plain}"), 3, "applies start/a.yaml"),
        ("start/.more/a.yaml", &plain, 3, "applies start/.more/a.yaml"),
        ("start/kubeplan.yaml", template, 3, "was manifests and is a Template now"),
        (".sourceignore", "web.yaml", 3, "which files of -f Flux leaves out"),
        ("start/.sops.yaml", "creation_rules: []", 0, "No changes"),
    ] {
        t.write(file, text);
        t.run(PREVIEW).exits(code).prints(said);
        std::fs::remove_file(t.path(file)).unwrap();
    }
}

#[test]
fn another_version_of_an_object_is_unknown_unless_a_unit_patches_the_start() {
    let t = Test::offline();
    let text = |text: &str| [settings("a", "shop", json!({"text": text}))];
    let labels = json!({"commonMetadata": {"labels": {"a": "b"}}});
    t.put(
        "start/all.yaml",
        &[kustomization("start", labels), kustomization("web", json!({})), kustomization("db", json!({}))],
    );
    t.put("start/own.yaml", &[settings("own", "shop", json!({"text": "old"}))]);
    t.put("web/a.yaml", &[settings("web", "shop", json!({}))]);
    t.put("db/a.yaml", &[settings("db", "shop", json!({}))]);
    t.published();
    t.change("start/own.yaml", "old", "new");
    t.put("web/b.yaml", &text("one"));
    t.put("db/b.yaml", &text("one"));
    assert_eq!(steps(&previewed(&t, 0)), ["db: create ConfigMap/a", "start: update ConfigMap/own"]);
    t.put("web/b.yaml", &text("two"));
    t.run(PREVIEW).exits(3).prints("which ConfigMap shop/a holds");
}

#[test]
fn a_chart_that_may_render_more_on_a_cluster_or_at_another_time_is_unknown() {
    let t = Test::offline();
    t.chart("app", &[SHOWS_VALUES.into()]);
    t.put("start/app.yaml", &[application("app", json!({}))]);
    t.published();
    let hidden = |condition: &str| Value::from(format!("{{{{ if {condition} }}}}\n{}\n{{{{ end }}}}", claim("a")));
    let asks = hidden(".Capabilities.APIVersions.Has `example.com/v1`");
    t.chart("app", &[SHOWS_VALUES.into(), asks.clone()]);
    let strict = format!("{PREVIEW} --exit-code");
    t.run(PREVIEW).succeeds().prints("asks what the cluster has").omits("No changes");
    t.run(&strict).exits(3).prints("asks what the cluster has");
    t.chart("app", &[SHOWS_VALUES.into(), hidden("gt now.Year 3000")]);
    t.run(&strict).exits(3).prints("decides by the time");
    t.git("checkout --quiet .");
    t.put("start/new.yaml", &[application("new", json!({}))]);
    for templates in [vec![SHOWS_VALUES.into(), asks.clone()], vec![asks]] {
        t.chart("new", &templates);
        t.run(&strict).exits(3).prints("release shop/new does");
    }
}

#[test]
fn a_change_to_values_that_cannot_be_decrypted_is_unknown() {
    let t = Test::offline();
    t.chart("app", &[note("a"), format!("{{{{ if .Values.persists }}}}\n{}\n{{{{ end }}}}", claim("a")).into()]);
    t.put("start/app.yaml", &[application("app", json!({"helm": {"valueFiles": ["../private.yaml"]}}))]);
    encrypt(&t, "private.yaml", "persists: true", "");
    t.published();
    encrypt(&t, "private.yaml", "persists: false", "");
    keyless(&t, PREVIEW).run().exits(3).prints("for want of a key to decrypt private.yaml");
}
