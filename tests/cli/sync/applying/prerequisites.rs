//! Objects that need something else in the same template.

use crate::sync::fixtures::*;

#[test]
fn a_missing_prerequisite_is_accepted_only_if_the_template_supplies_it() {
    let t = Test::new();
    let pod =
        object("v1", "Pod", "p", pod_template("p", json!({}))).with(json!({"spec": {"serviceAccountName": "runner"}}));
    t.sync(std::slice::from_ref(&pod), "-o json")
        .fails()
        .error("rejected", "Pod $NS/p")
        .says("serviceaccount \"runner\" not found");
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
    t.sync(&[crd(&["a"]), widget("w", json!({"a": "1", "b": "2"}))], "-o json")
        .fails()
        .error("rejected", "Widget.$NS.example.com $NS/w")
        .says("field not declared in schema");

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
    t.sync(&[quota("0"), service("web")], "-o json").fails().error("quota-exceeded", "Service $NS/web");
    assert_eq!(
        actions(&t.settle(&[quota("1"), service("web")], "-o json").json()),
        ["update ResourceQuota/q", "create Service/web"]
    );
}

#[test]
fn a_token_comes_after_its_account() {
    let t = Test::new();
    let token = object("v1", "Secret", "token", json!({"type": "kubernetes.io/service-account-token"}))
        .annotated("kubernetes.io/service-account.name", "robot");
    let report = t.settle(&[token, account("robot")], "-o json").json();
    assert_eq!(
        (column(&report, "kind"), column(&report, "phase")),
        (json!(["ServiceAccount", "Secret"]), json!([1, 2]))
    );
}

#[test]
fn a_crd_that_is_only_relabelled_still_judges_its_instances() {
    let t = Test::new();
    let mut strict = crd(&["a"]);
    strict["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] =
        json!([{"rule": "self.spec.a != 'bad'"}]);
    t.settle(&[strict.clone(), widget("w", json!({"a": "good"}))], "");
    t.sync(&[strict.annotated("chart", "2"), widget("w", json!({"a": "bad"}))], "--dry-run -o json")
        .fails()
        .error("rejected", "Widget.$NS.example.com $NS/w")
        .says("failed rule");
}

/// Nobody can list a kind whose conversion is broken, hence a cluster of its own.
#[test]
fn a_dead_conversion_webhook_does_not_block_its_repair() {
    let t = Test::private();
    let mut good = crd(&["a"]);
    let next = good["spec"]["versions"][0].clone().with(json!({"name": "v2", "storage": false}));
    good["spec"]["versions"].as_array_mut().unwrap().push(next);
    let instance = widget("w", json!({"a": "1"})).with(json!({"apiVersion": "$NS.example.com/v2"}));
    t.settle(&[good.clone(), instance.clone()], "");
    let hook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"service": {"namespace": "$NS", "name": "absent"}}});
    let bad = good.clone().with(json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": hook}}}));
    t.sync(&[bad, instance.clone()], "").succeeds();
    eventually("conversion fails", || {
        t.request("GET", "/apis/$NS.example.com/v2/namespaces/$NS/widgets/w", None).0 == 500
    });
    t.settle(&[good, instance], "--timeout 20s");
}

/// A server whose cache cannot fill for want of the webhook answers 429, which is retried first.
#[test]
fn a_kind_is_read_at_another_version_when_its_conversion_keeps_failing() {
    let t = Test::new();
    let mut definition = crd(&["a"]);
    let next = definition["spec"]["versions"][0].clone().with(json!({"name": "v2", "storage": false}));
    definition["spec"]["versions"].as_array_mut().unwrap().push(next);
    t.settle(&[definition, widget("w", json!({"a": "1"}))], "");
    let status =
        json!({"message": "storage is (re)initializing: failed to list: conversion webhook for Widget failed"});
    let proxy = t.proxy(move |request| {
        if request.path().contains(".example.com/v2/") { Fault::Answer(429, status.to_string()) } else { Fault::None }
    });
    let export = t.kubeplan("export --name shop --timeout 3s").kubeconfig(&proxy.kubeconfig).run();
    export.succeeds().prints("apiVersion: $NS.example.com/v1\nkind: Widget");
    assert!(proxy.requests().iter().any(|request| request.status == Some(429)));
}
