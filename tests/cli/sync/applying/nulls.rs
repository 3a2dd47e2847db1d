//! A null means absent.

use crate::sync::fixtures::*;
use crate::sync::ownership::ignored_fields::{assert_costs_nothing, set_in_container};

fn definition() -> Value {
    let mut definition = crd(&["size", "colour"]);
    let spec = &mut definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    spec["required"] = json!(["size"]);
    spec["properties"]["limit"] = json!({"type": "integer", "nullable": true});
    spec["properties"]["tags"] = json!({"type": "array", "items": {"type": "string"}});
    definition
}

/// Merging would drop the nulls.
fn widget_of(spec: Value) -> Value {
    let mut object = widget("w", json!({}));
    object["spec"] = spec;
    object
}

#[test]
fn in_a_custom_resource_a_null_stays_only_if_it_is_nullable() {
    let t = Test::new();
    let nulls = widget_of(json!({"size": "1", "colour": null, "limit": null, "tags": null, "unknown": null}));
    t.settle(&[definition().kept(), nulls.clone()], "");
    assert_eq!(t.get("Widget/w")["spec"], json!({"size": "1", "limit": null}));

    // Now the CRD is the cluster's, and this user may not read it.
    t.settle(&[widget_of(json!({"size": "1", "colour": "red", "limit": 1}))], "");
    let user = t.limited_user("dev", "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]");
    t.run("delete --name shop").succeeds();
    t.syncing(&[widget_of(json!({"size": "1", "colour": "red", "limit": 1}))], "").kubeconfig(&user).run().succeeds();
    t.syncing(&[nulls], "").kubeconfig(&user).run().succeeds();
    assert_eq!(t.get("Widget/w")["spec"], json!({"size": "1", "limit": null}));
    t.assert_settled();
}

#[test]
fn a_null_that_a_new_crd_would_refuse_is_found_before_the_first_write() {
    let t = Test::new();
    for (spec, said) in [
        (json!({"size": null}), "`spec.size` is required"),
        (json!({"size": "1", "tags": [null]}), "`spec.tags[0]` is empty"),
    ] {
        t.sync(&[definition(), widget_of(spec)], "").fails().says(said);
        assert!(!t.exists(CRD));
    }
}

#[test]
fn the_nulls_of_a_chart_are_neither_refused_nor_stored() {
    let t = Test::new();
    let manifests = "
        {apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {a: null}}, data: {a: null, b: '1'}}
        ---
        {apiVersion: v1, kind: Secret, metadata: {name: s, labels: null}, stringData: {a: null, b: '1'}}
        ---
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: null
          strategy: null
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}, annotations: null}
            spec:
              imagePullSecrets: [null]
              volumes: [{name: v, emptyDir: null}]
              containers: [{name: main, image: app, env: null, resources: null, livenessProbe: null}]
        ";
    t.write("app.yaml", manifests);
    t.run("validate -f app.yaml").succeeds();
    t.run(SYNC).succeeds();
    assert_eq!(
        [&t.get("ConfigMap/c")["data"], &t.get("Secret/s")["data"]],
        [&json!({"b": "1"}), &json!({"b": "MQ=="})]
    );
    t.assert_settled();
    assert_costs_nothing(&t);
}

#[test]
fn a_map_whose_last_field_goes_is_left_empty_in_one_write() {
    let t = Test::new();
    let mut definition = crd(&["size"]);
    let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["m"] = map;
    let objects = |user: Value, x: Value, image_name: &str| {
        let mut web = deployment("web", 0, image(image_name));
        web["spec"]["template"]["spec"]["containers"][0]["securityContext"] = json!({"runAsUser": user});
        [definition.clone(), widget_of(json!({"size": image_name, "m": {"x": x}})), web]
    };
    let assert_empty = |generation: u32| {
        let [web, widget] = ["Deployment/web", "Widget/w"].map(|name| t.get(name));
        let context = &web["spec"]["template"]["spec"]["containers"][0]["securityContext"];
        assert_eq!(
            [context, &widget["spec"]["m"], &web["metadata"]["generation"]],
            [&json!({}), &json!({}), &json!(generation)]
        );
        assert!(!format!("{web} {widget}").contains("kubeplan-rewrite"));
    };
    t.settle(&objects(json!(1), json!("1"), "app:1"), "");
    let emptied = objects(Value::Null, Value::Null, "app:2");
    t.settle(&emptied, "");
    assert_empty(2);
    assert_costs_nothing(&t);

    let by_hand = t.as_manager("kubectl-patch");
    by_hand.patch("Widget/w", json!({"spec": {"m": {"x": "1"}}}));
    set_in_container(&by_hand, "securityContext", json!({"privileged": true}));
    t.settle(&emptied, "--reclaim");
    assert_empty(4);
}

#[test]
fn a_null_that_an_earlier_release_stored_as_empty_replaces_nothing() {
    let t = Test::new();
    let mut objects = [job("migrate", json!({})).annotated("kubeplan.dev/run", "on-change")];
    objects[0]["spec"]["template"]["spec"]["nodeSelector"] = json!({"a": ""});
    t.with_kubelet(|| t.sync(&objects, "")).0.succeeds();
    objects[0]["spec"]["template"]["spec"]["nodeSelector"]["a"] = Value::Null;
    t.sync(&objects, "--dry-run --exit-code").succeeds();
}
