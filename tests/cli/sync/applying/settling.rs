//! Diffs that would never end, and edits by others.

use crate::sync::fixtures::*;

#[test]
fn quantities_and_defaults_are_no_diff_and_invented_values_are_not_shown() {
    let t = Test::new();
    let web = |cpu| {
        deployment(
            "web",
            0,
            json!({"resources": {"limits": {"cpu": "1000m", "memory": "1024Mi"}, "requests": {"cpu": cpu}}}),
        )
    };
    let exposed = service("web").with(json!({"spec": {"type": "NodePort"}}));
    let shown = t.sync(&[web(0.5), exposed.clone()], "--dry-run -v").succeeds();
    shown.prints("clusterIP: \"(assigned by the server)\"").prints("nodePort: \"(assigned by the server)\"");
    t.settle(&[web(0.5), service("web")], "");
    t.settle(&[web(0.25), exposed], "")
        .prints("-  cpu: 500m\n    +  cpu: 250m")
        .prints("nodePort: \"(assigned by the server)\"")
        .omits("memory");
}

#[test]
fn empty_maps_nulls_and_exported_objects_settle() {
    let t = Test::new();
    let mut web = deployment("web", 0, json!({"env": []}));
    web["metadata"]["creationTimestamp"] = Value::Null;
    web["spec"]["template"]["metadata"]["creationTimestamp"] = Value::Null;
    web["spec"]["template"]["spec"]["volumes"] = json!([{"name": "scratch", "emptyDir": {}}]);
    let empty = json!({"metadata": {"labels": {}, "annotations": {}}});
    let exported = t.create(note("exported"));
    t.delete("ConfigMap/exported");
    t.settle(
        &[
            crd(&[]),
            widget("w", json!({})).with(empty.clone()),
            web.with(empty).with(json!({"status": {"replicas": 9}})),
            exported,
        ],
        "",
    );
    let version = t.get("Widget/w")["metadata"]["resourceVersion"].take();
    t.run(SYNC).succeeds();
    assert_eq!(t.get("Widget/w")["metadata"]["resourceVersion"], version);
    assert_eq!(t.get("Deployment/web")["spec"]["template"]["spec"]["volumes"][0]["emptyDir"], json!({}));
}

#[test]
fn placeholders_that_a_controller_fills_are_left_to_it() {
    let t = Test::new();
    let cluster_role = |name, rest| object("rbac.authorization.k8s.io/v1", "ClusterRole", name, rest);
    let all = cluster_role(
        "$NS-all",
        json!({"rules": [], "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"into": "$NS"}}]}}),
    );
    let part = cluster_role("$NS-part", json!({"metadata": {"labels": {"into": "$NS"}}, "rules": role("r")["rules"]}));
    let hook = webhook(
        "Validating",
        json!({"caBundle": "Cg==", "service": {"namespace": "$NS", "name": "absent"}}),
        &["podtemplates"],
    );
    t.sync(&[all, part, hook], "").succeeds();
    t.patch(
        "ValidatingWebhookConfiguration/$NS",
        json!([{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": "Y2E="}]),
    );
    eventually("the rules are aggregated", || t.get("ClusterRole/$NS-all")["rules"][0].is_object());
    t.assert_settled();
}

fn autoscaler(least: u32) -> Value {
    let spec = json!({"minReplicas": least, "maxReplicas": 9, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}});
    object("autoscaling/v2", "HorizontalPodAutoscaler", "web", json!({"spec": spec}))
}

#[test]
fn an_autoscaler_is_not_fought() {
    let t = Test::new();
    t.sync(&[deployment("web", 1, json!({}))], "").succeeds();
    t.create(autoscaler(3));
    eventually("it has scaled", || t.get("Deployment/web")["spec"]["replicas"] == 3);
    t.assert_settled();
    t.settle(&[deployment("web", 1, image("app:2"))], "").prints("left to its autoscaler");
    assert_eq!(t.get("Deployment/web")["spec"]["replicas"], 3);
}

#[test]
fn dropping_replicas_scales_down_only_without_an_autoscaler() {
    let t = Test::new();
    let unscaled = |name| deployment("web", 0, image(name)).with(json!({"spec": {"replicas": null}}));
    t.settle(&[deployment("web", 5, json!({}))], "");
    t.sync(&[unscaled("app:1")], "--dry-run").succeeds().prints("-  replicas: 5\n    +  replicas: 1");
    t.settle(&[unscaled("app:2"), autoscaler(1)], "").omits("replicas: 1");
    assert_eq!(t.get("Deployment/web")["spec"]["replicas"], 5);
}

#[test]
fn a_key_removed_from_string_data_goes() {
    let t = Test::new();
    let both = secret("s", json!({"a": "1", "b": "2"})).with(json!({"data": {"a": "b2xk"}}));
    t.settle(&[both], "");
    t.settle(&[secret("s", json!({"a": "1"}))], "").prints("-  b: ");
    assert_eq!(t.get("Secret/s")["data"], json!({"a": "MQ=="}));
}

#[test]
fn edits_to_our_fields_are_named_and_undone_and_additions_stay() {
    let t = Test::new();
    t.settle(&[deployment("web", 0, json!({}))], "");
    t.kubectl("set image deployment/web main=hotfix:1").succeeds();
    t.patch("Deployment/web", json!({"metadata": {"labels": {"team": "a"}}}));
    t.run(SYNC)
        .succeeds()
        .prints("undoes an edit by kubectl-set")
        .prints("containers[name=main].image\n")
        .omits("someone-else");
    let web = t.get("Deployment/web");
    assert_eq!(
        (&web["spec"]["template"]["spec"]["containers"][0]["image"], &web["metadata"]["labels"]["team"]),
        (&json!("app:1"), &json!("a"))
    );
}

#[test]
fn a_member_whose_managed_fields_were_wiped_is_still_ours() {
    let t = Test::new();
    t.settle(&[note("a"), note("b")], "");
    t.patch("ConfigMap/a", json!({"metadata": {"managedFields": [{}]}}));
    t.settle(&[note("a"), note("b")], "").prints("1 to update");
    t.settle(&[note("b")], "");
    assert!(!t.exists("ConfigMap/a"));
}

#[test]
fn create_only_objects_are_never_updated() {
    let t = Test::new();
    let seed = |name, value| config(name, json!({"a": value})).annotated("kubeplan.dev/create-only", "true");
    t.create(config("theirs", json!({"a": "0"})));
    t.settle(&[seed("ours", "1"), seed("theirs", "1")], "--adopt");
    t.settle(&[seed("ours", "2"), seed("theirs", "2")], "").prints("No changes.");
    assert_eq!(
        [t.get("ConfigMap/ours")["data"]["a"].take(), t.get("ConfigMap/theirs")["data"]["a"].take()],
        ["1", "0"]
    );
}

#[test]
fn a_keep_mark_reaches_a_create_only_object_and_nothing_else_does() {
    let t = Test::new();
    let seed = |value| secret("seed", json!({"a": value})).annotated("kubeplan.dev/create-only", "true");
    t.settle(&[seed("first")], "");
    t.settle(&[seed("second").annotated("kubeplan.dev/keep", "true")], "").prints("1 to update");
    t.run("delete --name shop --dry-run").succeeds().prints("1 to release");
    t.settle(&[seed("third")], "").prints("-  kubeplan.dev/keep");
    assert_eq!(t.get("Secret/seed")["data"]["a"], "Zmlyc3Q=");
}

#[test]
fn an_edit_that_is_invalid_beside_the_template_is_undone_too() {
    let t = Test::new();
    let web = deployment(
        "web",
        0,
        json!({"env": [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]}),
    );
    t.settle(&[web, service("web").with(json!({"spec": {"ports": [{"name": "http", "port": 80}]}}))], "");
    t.kubectl("set env deployment/web A=debug B=theirs").succeeds();
    t.patch("Service/web", json!([{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]));
    t.run(SYNC).succeeds().prints("undoes an edit by kubectl-set").prints("undoes an edit by someone-else");
    t.assert_settled();
    let env = t.get("Deployment/web")["spec"]["template"]["spec"]["containers"][0]["env"].take();
    assert!(env[0]["value"].is_null() && env[1]["value"] == "theirs", "{env}");
    assert_eq!(
        t.get("Service/web")["spec"]["ports"].as_array().unwrap().iter().map(|port| &port["port"]).collect::<Vec<_>>(),
        [80]
    );
}

#[test]
fn of_an_edit_that_is_in_the_way_only_the_field_at_fault_goes() {
    let t = Test::new();
    let budget = object("policy/v1", "PodDisruptionBudget", "web", json!({"spec": {"minAvailable": 1}}));
    let objects =
        |cpu: &str| [budget.clone(), note("a"), deployment("web", 0, json!({"resources": {"limits": {"cpu": cpu}}}))];
    t.settle(&objects("4"), "");
    t.patch("PodDisruptionBudget/web", json!({"spec": {"minAvailable": null, "maxUnavailable": 1}}));
    t.patch("ConfigMap/a", json!({"data": null, "binaryData": {"a": "MQ==", "b": "MQ=="}}));
    t.kubectl("set resources deployment/web --requests cpu=2,memory=1Mi").succeeds();
    t.settle(&objects("1"), "").prints("-  maxUnavailable: 1");
    assert_eq!(t.get("ConfigMap/a")["binaryData"], json!({"b": "MQ=="}));
    assert_eq!(
        t.get("Deployment/web")["spec"]["template"]["spec"]["containers"][0]["resources"],
        json!({"limits": {"cpu": "1"}, "requests": {"memory": "1Mi"}})
    );
}
