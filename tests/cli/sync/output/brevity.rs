//! A plan that is short enough to read.

use crate::sync::fixtures::*;

fn release(version: &str) -> Vec<Value> {
    let mut definition = crd(if version == "1" { &["size", "old"] } else { &["size", "new"] });
    let size = json!({"type": "string", "description": format!("As of {version}."), "maxLength": if version == "1" { 9 } else { 5 }});
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["size"] = size;
    definition["spec"]["names"]["shortNames"] = json!([format!("w{version}$NS")]);
    let objects = [
        definition,
        note("a"),
        note("b").annotated("only", version),
        deployment("web", 1, image(&format!("app:{version}"))),
    ];
    objects.map(|object| object.with(json!({"metadata": {"labels": {"chart": version, "version": version}}}))).into()
}

#[test]
fn shared_labels_and_a_crd_are_summed_up_unless_all_or_nothing_is_asked_for() {
    let t = Test::new();
    t.sync(&release("1"), "").succeeds();
    let plan = |flags: &str| t.sync(&release("2"), &format!("--dry-run {flags}")).succeeds();
    insta::assert_snapshot!("brief_text", stable(&plan("")));
    insta::assert_snapshot!("brief_markdown", stable(&plan("-o markdown")));
    let full = plan("--full").prints("As of 2.").omits("shared");
    assert_eq!(full.stdout.matches("+  chart: \"2\"").count(), 4);
    plan("--summary").prints("! restart: 1 Pod rolls").prints("* updating (dry run) ConfigMap $NS/a\n").omits("@@");
    plan("--summary -o markdown").prints("| **restart** |").omits("```");
    let diffs = column(&plan("--summary -o json").json(), "diff").to_string();
    assert!(diffs.contains("As of 2.") && diffs.matches("+  chart").count() == 4, "{diffs}");
}

#[test]
fn a_repeated_error_is_shown_once_with_its_objects_and_json_has_each() {
    let t = Test::new();
    let negative = |name: &str| deployment(name, 0, json!({})).with(json!({"spec": {"replicas": -1}}));
    let objects = [negative("a"), negative("b"), negative("c"), note("UPPER")];
    let output = t.sync(&objects, "-o json").fails().says("the same goes for Deployment $NS/b (app.yaml:");
    assert_eq!((output.stderr.matches("error:").count(), output.json()["errors"].as_array().unwrap().len()), (2, 4));
    let comment = t.sync(&objects, "-o markdown").fails().prints("Deployment $NS/c");
    assert_eq!(comment.stdout.matches("must be greater than or equal to 0").count(), 1);
}

#[test]
fn adoptions_that_change_only_the_owner_are_counted() {
    let t = Test::new();
    let objects = [note("a"), note("b"), config("c", json!({"v": "new"}))];
    for object in [note("a"), note("b"), config("c", json!({"v": "old"}))] {
        t.create(object);
    }
    let plan = |flags: &str| t.sync(&objects, &format!("--dry-run --adopt {flags}")).succeeds();
    for format in ["text", "markdown"] {
        plan(&format!("-o {format}")).prints("2 objects adopted from").prints("$NS/c").omits("$NS/a");
        plan(&format!("-o {format} --full")).prints("$NS/a").omits("2 objects adopted");
    }
}
