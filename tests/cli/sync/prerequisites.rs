//! Objects that need something else in the same template.

use super::fixtures::*;

#[test]
fn a_missing_prerequisite_is_excused_only_if_the_template_supplies_it() {
    let t = Test::new();
    let pod =
        object("v1", "Pod", "p", pod_template("p", json!({}))).with(json!({"spec": {"serviceAccountName": "runner"}}));
    t.sync(std::slice::from_ref(&pod), "").fails().says("serviceaccount \"runner\" not found");
    let report = t.settle(&[pod, account("runner")], "-o json").json();
    assert_eq!(
        (actions(&report), column(&report, "checked")),
        (vec!["create ServiceAccount/runner".into(), "create Pod/p".into()], json!(["server", "none"]))
    );
}

#[test]
fn objects_in_a_namespace_to_come_are_still_checked_against_their_schema() {
    let t = Test::new();
    let broken = deployment("web", 0, json!({"imagePullPolcy": "Always"})).in_namespace("$NS-new");
    t.sync(&[namespace("$NS-new"), broken], "").fails().says("imagePullPolcy");
    assert!(!t.exists("Namespace/$NS-new"));
    // The stand-in namespace has a Service of this name.
    t.settle(&[namespace("$NS-new"), service("kubernetes").in_namespace("$NS-new")], "");
}

#[test]
fn a_crd_and_its_instance_change_together() {
    let t = Test::new();
    t.sync(&[crd(&["a"]), widget("w", json!({"b": "1"}))], "").fails().says("app.yaml:");
    assert!(!t.exists(CRD));
    t.settle(&[crd(&["a"]), widget("w", json!({"a": "1"}))], "");
    t.sync(&[crd(&["a"]), widget("w", json!({"a": "1", "b": "2"}))], "").fails().says("field not declared in schema");

    let report = t
        .settle(
            &[crd(&["a", "b"]), widget("w", json!({"a": "1", "b": "2"})), widget("new", json!({"b": "3"}))],
            "-o json",
        )
        .json();
    assert_eq!(column(&report, "checked"), json!(["server", "schema", "schema"]));
    assert_eq!(report["changes"][2]["patch"], json!([{"op": "add", "path": "/spec/b", "value": "2"}]));

    let mut two = crd(&["a", "b"]);
    let next = two["spec"]["versions"][0].clone().with(json!({"name": "v2", "storage": false}));
    two["spec"]["versions"].as_array_mut().unwrap().push(next);
    let uid = t.uid("Widget/w");
    t.settle(&[two, widget("w", json!({"a": "2"})).with(json!({"apiVersion": "$NS.example.com/v2"}))], "");
    assert_eq!((t.uid("Widget/w"), t.get("Widget/w")["spec"].take()), (uid, json!({"a": "2"})));
}

#[test]
fn a_quota_that_the_template_raises_is_raised_first() {
    let t = Test::new();
    let quota = |count: &str| object("v1", "ResourceQuota", "q", json!({"spec": {"hard": {"services": count}}}));
    t.settle(&[quota("0")], "");
    eventually("the quota is in force", || t.get("ResourceQuota/q")["status"]["used"].is_object());
    t.sync(&[quota("0"), service("web")], "").fails().says("exceeded quota");
    assert_eq!(
        actions(&t.settle(&[quota("1"), service("web")], "-o json").json()),
        ["update ResourceQuota/q", "create Service/web"]
    );
}
