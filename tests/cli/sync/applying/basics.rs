//! The main job: plan, show, execute, and do nothing the second time.

use insta::assert_snapshot;

use crate::sync::fixtures::*;

fn first() -> Vec<Value> {
    let settings = config("settings", json!({"app.conf": "a\nb\nc\nlisten 80\nd\ne\nf\n", "mode": "fast"}));
    vec![
        settings,
        secret("db", json!({"user": "app", "password": "first-secret"})),
        deployment("web", 0, image("shop:1.4")),
        service("legacy"),
    ]
}

fn second() -> Vec<Value> {
    let settings = config("settings", json!({"app.conf": "a\nb\nc\nlisten 8080\nd\ne\nf\n", "debug": "yes"}));
    let web = deployment("web", 0, json!({"image": "shop:1.5", "env": [{"name": "MODE", "value": "safe"}]}));
    vec![settings, secret("db", json!({"user": "app", "password": "second-secret"})), web, account("web")]
}

#[test]
fn a_plan_reads_well_and_a_sync_does_what_it_showed() {
    let t = Test::new();
    t.settle(&first(), "");
    assert_snapshot!("dry_run", stable(&t.sync(&second(), "--dry-run").succeeds()));
    assert_snapshot!(
        "diff",
        stable(&t.run("diff -f app.yaml --name shop").succeeds()).split("* updating").next().unwrap()
    );
    assert_snapshot!("markdown", stable(&t.sync(&second(), "--dry-run -o markdown").succeeds()));
    assert_snapshot!("json", stable(&t.sync(&second(), "--dry-run -o json").succeeds()));
    assert!(t.exists("Service/legacy") && !t.exists("ServiceAccount/web"));

    t.settle(&second(), "")
        .prints("* destroyed Service $NS/legacy\nDone: 1 created, 3 updated, 1 destroyed, 0 unchanged.\n");
    assert_eq!(t.get("ConfigMap/settings")["data"], second()[0]["data"]);
    assert!(!t.exists("Service/legacy"));
    assert_eq!(t.kinds(), "ConfigMap,Deployment.apps,Secret,ServiceAccount");
}

#[test]
fn dry_runs_and_empty_plans_write_nothing() {
    let t = Test::new();
    let proxy = t.proxy(|_| Fault::None);
    t.syncing(&first(), "--dry-run").kubeconfig(&proxy.kubeconfig).run().succeeds().prints("Plan: 4 to create");
    t.sync(&first(), "").succeeds();
    t.syncing(&first(), "").kubeconfig(&proxy.kubeconfig).run().succeeds().prints("No changes.");
    t.kubeplan("delete --name shop --dry-run").kubeconfig(&proxy.kubeconfig).run().succeeds().prints("4 to destroy");
    assert_eq!(proxy.writes().len(), 0, "{:?}", proxy.writes());
    assert!(t.exists("Service/legacy") && !t.is_terminating("Deployment/web"));
}

#[test]
fn the_inventory_is_a_standard_applyset_and_holds_no_manifest() {
    let t = Test::new();
    t.create(namespace("$NS-b"));
    t.settle(&[note("here"), account("there").in_namespace("$NS-b")], "");
    let inventory = t.get("ConfigMap/kubeplan.shop");
    let annotation = |key: &str| inventory["metadata"]["annotations"][key].clone();
    assert_eq!(annotation("applyset.kubernetes.io/tooling"), concat!("kubeplan/", env!("CARGO_PKG_VERSION")));
    assert_eq!(annotation("applyset.kubernetes.io/additional-namespaces"), format!("{}-b", t.ns));
    assert_eq!(
        (annotation("kubeplan.dev/format"), t.kinds(), &inventory["data"]),
        (json!("1"), json!("ConfigMap,ServiceAccount"), &json!({"_releases": "{}"}))
    );
    assert_eq!(
        t.get("ConfigMap/here")["metadata"]["labels"][PART_OF],
        inventory["metadata"]["labels"]["applyset.kubernetes.io/id"]
    );
    assert!(!t.exists("Lease/kubeplan.shop"));

    t.patch("ConfigMap/kubeplan.shop", json!({"metadata": {"annotations": {"kubeplan.dev/format": "2"}}}));
    t.run(&format!("{SYNC} -o json"))
        .fails()
        .error("invalid-inventory", "ConfigMap $NS/kubeplan.shop")
        .says("format 2")
        .says("upgrade kubeplan");
    t.create(note("kubeplan.other"));
    t.run("sync -f app.yaml --name other -o json").fails().error("invalid-inventory", "ConfigMap $NS/kubeplan.other");
}

#[test]
fn a_template_brings_its_own_namespace_and_delete_leaves_nothing() {
    let t = Test::new();
    let objects =
        [namespace("$NS-own"), crd(&["size"]), widget("w", json!({"size": "s"})), note("a"), account("default")];
    let plan = t.sync(&objects, "-n $NS-own --dry-run -o json").succeeds().json();
    assert_eq!(column(&plan, "checked"), json!(["server", "server", "schema", "schema", "schema"]));
    t.sync(&objects, "-n $NS-own").succeeds();
    t.sync(&objects, "-n $NS-own --dry-run --exit-code").succeeds();
    t.run("list -n $NS-own").succeeds().prints("$NS-own  shop  20");
    assert!(
        t.run("list -A -o json").succeeds().json()["sets"]
            .as_array()
            .unwrap()
            .iter()
            .any(|set| set["namespace"] == format!("{}-own", t.ns))
    );

    t.run("delete --name shop -n $NS-own").succeeds().prints("* destroyed Namespace $NS-own\nDone:");
    assert!(!t.exists("Namespace/$NS-own") && !t.exists(CRD));
    t.run("delete --name shop -n $NS-own").succeeds().says("does not exist");
}

#[test]
fn a_missing_namespace_is_created_only_on_request_and_is_no_member() {
    let t = Test::new();
    t.sync(&[note("a")], "-n $NS-new -o json")
        .fails()
        .error("namespace-missing", "Namespace $NS-new")
        .says("--create-namespace");
    t.sync(&[note("a")], "-n $NS-new --create-namespace --dry-run")
        .succeeds()
        .prints("The namespace $NS-new is created first");
    assert!(!t.exists("Namespace/$NS-new"));
    t.sync(&[note("a")], "-n $NS-new --create-namespace").succeeds();
    t.run("delete --name shop -n $NS-new").succeeds();
    assert!(!t.is_labelled("Namespace/$NS-new") && !t.is_terminating("Namespace/$NS-new"));
    assert!(!t.in_namespace("$NS-new").exists("ConfigMap/kubeplan.shop"));
}

#[test]
fn odd_names_and_text_arrive_as_written() {
    let t = Test::new();
    let text = "del\u{7f} nel\u{85} ls \u{2028} ps \u{2029} bom\u{feff} \u{1f600}";
    let escaped: String = text.chars().map(|c| format!("\\U{:08x}", u32::from(c))).collect();
    let odd = role("system:a b?c#d&e=f,g");
    t.write(
        "app.yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {{t: \"{escaped}\"}}\n---\n{odd}\n"),
    );
    t.run(SYNC).succeeds();
    t.assert_settled();
    assert_eq!(t.get("ConfigMap/a")["data"]["t"], text);
    t.hold("Role/system:a b?c#d&e=f,g");
    t.run("delete --name shop --timeout 1s --force-finalizers").succeeds();
    assert!(t.list("Role").is_empty());
}

#[test]
fn an_environment_pins_its_context() {
    let t = Test::new();
    let kubeconfig = t.kubeconfig_with("two", |file| {
        let right = file["contexts"][0].clone().with(json!({"name": "right"}));
        file["contexts"] = json!([{"name": "wrong", "context": {"cluster": "none"}}, right]);
        file["current-context"] = "wrong".into();
    });
    let header = object(
        "kubeplan.dev/v1",
        "Template",
        "shop",
        json!({"spec": {"environments": {"prod": {"context": ["elsewhere", "right"]}}}}),
    );
    t.declare(&[header, note("a")]);
    t.kubeplan("sync -f app.yaml -e prod --context wrong -o json")
        .kubeconfig(&kubeconfig)
        .run()
        .fails()
        .error("usage", None)
        .says("is for context elsewhere or right, not wrong");
    t.kubeplan("sync -f app.yaml -e prod").kubeconfig(&kubeconfig).run().succeeds().prints("in context right");
}
