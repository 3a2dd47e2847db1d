//! Changes that an apply alone cannot make.

use super::fixtures::*;

fn claim(mode: &str) -> Value {
    object(
        "v1",
        "PersistentVolumeClaim",
        "data",
        json!({"spec": {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}}),
    )
}

fn node_port(t: &Test, name: &str, offset: u64) -> Value {
    // The server allocates from the top of the range, and leaves these for fixed numbers.
    let spec = json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 30_001 + offset}]});
    service(name).with(json!({"spec": spec})).in_namespace(&t.ns)
}

#[test]
fn the_switch_to_recreate_is_an_update_in_place() {
    let t = Test::new();
    t.settle(&[deployment("web", 0, json!({}))], "");
    let uid = t.uid("Deployment/web");
    let recreate = deployment("web", 0, image("app:2")).with(json!({"spec": {"strategy": {"type": "Recreate"}}}));
    t.settle(&[recreate], "").prints("-  rollingUpdate:").prints("+  type: Recreate").omits("not checked");
    assert_eq!(
        (t.get("Deployment/web")["spec"]["strategy"].take(), t.uid("Deployment/web")),
        (json!({"type": "Recreate"}), uid)
    );
}

#[test]
fn an_immutable_field_takes_an_opt_in_whatever_the_wording() {
    let t = Test::new();
    let objects = |v: &str| {
        let selected =
            json!({"spec": {"selector": {"matchLabels": {"v": v}}, "template": {"metadata": {"labels": {"v": v}}}}});
        [
            deployment("web", 0, json!({})).with(selected),
            deployment("db", 0, json!({})).with(json!({"kind": "StatefulSet", "spec": {"serviceName": v}})),
            job("once", image(v)),
            binding("b", "Role", v, "default"),
            config("frozen", json!({"a": v})).with(json!({"immutable": true})),
            service("headless").with(json!({"spec": {"clusterIP": (v == "b").then_some("None")}})),
            node_port(&t, "fixed", 0)
                .with(json!({"spec": {"clusterIP": if v == "a" { "10.96.0.71" } else { "10.96.0.72" }}})),
        ]
    };
    t.settle(&objects("a"), "");
    let uid = t.uid("Deployment/web");
    assert_eq!(t.sync(&objects("b"), "").fails().stderr.matches("add --allow-replace").count(), 7);
    t.sync(&objects("b"), "--allow-replace --max-deletes 6").fails().says("--max-deletes");
    assert_eq!(t.uid("Deployment/web"), uid);
    t.settle(&objects("b"), "--allow-replace").prints("7 replaced");
    assert_ne!(t.uid("Deployment/web"), uid);
}

#[test]
fn an_invalid_successor_never_costs_the_original() {
    let t = Test::new();
    t.settle(&[deployment("web", 0, json!({}))], "");
    let uid = t.uid("Deployment/web");
    for spec in [json!({"replicas": -1}), json!({"selector": {"matchLabels": {"app": "unmatched"}}})] {
        t.sync(&[deployment("web", 0, json!({})).with(json!({"spec": spec}))], "--allow-replace")
            .fails()
            .omits("replacing");
    }
    assert_eq!(t.uid("Deployment/web"), uid);
}

#[test]
fn a_claim_needs_its_own_annotation_and_a_kept_object_is_never_replaced() {
    let t = Test::new();
    t.settle(&[claim("ReadWriteOnce")], "");
    t.sync(&[claim("ReadWriteMany")], "--allow-replace").fails().says("loses its data");
    t.settle(&[claim("ReadWriteMany").annotated("kubeplan.dev/replace", "true")], "").prints("1 replaced");
    t.patch("PersistentVolumeClaim/data", json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}));
    t.sync(&[claim("ReadWriteOnce").annotated("kubeplan.dev/replace", "true")], "").fails().says("marked to be kept");
}

#[test]
fn a_departing_member_that_blocks_a_write_goes_first() {
    let t = Test::new();
    t.settle(&[node_port(&t, "old", 1), note("other")], "");
    let report = t.settle(&[node_port(&t, "new", 1)], "-o json").json();
    assert_eq!(actions(&report), ["destroy Service/old", "create Service/new", "destroy ConfigMap/other"]);
}

#[test]
fn a_terminating_member_is_awaited_and_created_anew() {
    let t = Test::new();
    t.settle(&[note("a")], "");
    t.hold("ConfigMap/a");
    t.delete("ConfigMap/a");
    let mut run = t.syncing(&[config("a", json!({"a": "2"}))], "").spawn();
    run.wait_for("waiting for ConfigMap $NS/a");
    assert_eq!(t.get("ConfigMap/a")["data"]["a"], "1");
    t.let_go("ConfigMap/a");
    run.wait().succeeds();
    assert!(!t.is_terminating("ConfigMap/a") && t.get("ConfigMap/a")["data"]["a"] == "2");
}
