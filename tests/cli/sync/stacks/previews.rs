//! `diff --base` of a Stack.

use super::*;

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
    t.run("diff --base main --exit-code").succeeds().says("has another context");
    stack("new", "other");
    t.run("diff --base main").succeeds().prints("1 to create").says("the cluster old has left");
}
