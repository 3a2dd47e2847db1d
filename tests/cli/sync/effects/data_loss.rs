//! `data-loss`.

use super::*;

#[test]
fn a_pvc_that_goes_is_named_with_its_reclaim_policy() {
    let t = Test::new();
    for policy in ["Delete", "Retain"] {
        let spec = json!({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/x"}, "storageClassName": "$NS"});
        let volume = object("v1", "PersistentVolume", &format!("$NS-{}", policy.to_lowercase()), json!({"spec": spec}));
        t.create(volume.with(json!({"spec": {"persistentVolumeReclaimPolicy": policy}})));
    }
    let claim =
        |name: &str| pvc(name).with(json!({"spec": {"storageClassName": "$NS", "volumeName": format!("$NS-{name}")}}));
    t.sync(&[claim("delete"), claim("retain"), pvc("kept").kept(), note("a"), note("b")], "").succeeds();
    let said = |name: &str, rest: &str| {
        format!(
            "PersistentVolumeClaim/{name}: PersistentVolumeClaim $NS/{name} is deleted, and PersistentVolume $NS-{name} has the reclaim policy {rest}"
        )
    };
    assert_eq!(
        t.effects(&[note("a")], "", "data-loss"),
        [said("delete", "Delete, so its data is deleted"), said("retain", "Retain, so its data stays behind")]
    );
    let user = t.limited_user("dev", "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]");
    t.kubeplan("diff -f app.yaml --name shop")
        .kubeconfig(user)
        .run()
        .succeeds()
        .prints("its reclaim policy is unknown: you may not read");
}

#[test]
fn the_pvcs_of_a_retention_policy_are_a_loss() {
    let t = Test::new();
    let db = |replicas, policy: &str| [stateful_set("db", replicas, json!({"whenScaled": policy}))];
    t.run_pods(&db(2, "Delete"), 2);
    assert_eq!(t.effects(&db(1, "Retain"), "", "data-loss"), NONE);
    assert_eq!(
        t.effects(&db(1, "Delete"), "", "data-loss"),
        ["StatefulSet/db: PersistentVolumeClaim $NS/data-db-1 is deleted, and it is bound to no volume"]
    );
    t.sync(&db(1, "Delete"), "").succeeds();
    eventually("it is deleted", || !t.exists("PersistentVolumeClaim/data-db-1"));
}

#[test]
fn a_crd_that_drops_or_tightens_a_field_counts_the_instances_that_set_it() {
    let t = Test::new();
    let ours = |spec: Value| widget("ours", spec);
    t.settle(&[crd(&["size", "colour", "unused"]), ours(json!({"size": "9", "colour": "red"}))], "");
    t.create(widget("a", json!({"size": "1", "colour": "red"})));
    t.create(widget("b", json!({"size": "7", "colour": "red"})));
    assert_eq!(t.effects(&[crd(&["size", "colour", "new"]), ours(json!({"size": "9"}))], "", "data-loss"), NONE);
    let mut narrower = crd(&["size"]);
    narrower["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["size"]["enum"] =
        json!(["1", "2"]);
    let objects = [narrower, ours(json!({"size": "2"}))];
    assert_eq!(
        t.effects(&objects, "", "data-loss"),
        [
            "CustomResourceDefinition/widgets.$NS.example.com: it drops spec.colour, which is set in 2 instances: Widget $NS/a, Widget $NS/b",
            "CustomResourceDefinition/widgets.$NS.example.com: it makes spec.size invalid in 1 instance: Widget $NS/b",
        ]
    );
    t.sync(&objects, "").succeeds();
    eventually("the field is gone", || t.get("Widget/a")["spec"] == json!({"size": "1"}));
}
