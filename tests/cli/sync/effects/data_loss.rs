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
        .fails()
        .prints("its reclaim policy is unknown: you may not read");
}

#[test]
fn the_pvcs_of_a_retention_policy_are_a_loss() {
    let t = Test::new();
    let db = |replicas, policy: &str| [stateful_set("db", replicas, json!({"whenScaled": policy}))];
    t.run_pods(&db(2, "Delete"), 2);
    assert_eq!(t.effects(&db(1, "Delete"), "", "data-loss"), NONE);
    t.bind("data-db-1");
    t.sync(&db(1, "Retain"), "--dry-run")
        .succeeds()
        .prints("leaves behind, in the cluster: PersistentVolumeClaim $NS/data-db-1");
    t.sync(&db(1, "Delete"), "").fails().prints("data-db-1 is deleted, and PersistentVolume").says("to Retain");
    t.sync(&db(1, "Delete"), "--allow data-loss").succeeds();
    eventually("it is deleted", || !t.exists("PersistentVolumeClaim/data-db-1"));
}

#[test]
fn a_renamed_stateful_set_is_refused_until_it_has_its_pvcs_and_a_delete_names_what_it_leaves() {
    let t = Test::new();
    let db = |name: &str| [stateful_set(name, 1, json!({}))];
    t.sync(&db("db"), "").succeeds();
    t.bind("data-db-0");
    t.sync(&db("database"), "-o json")
        .fails()
        .error("denied-effect", "StatefulSet.apps $NS/database")
        .says("StatefulSet $NS/database starts on empty volumes, and the data stays behind in PersistentVolumeClaim $NS/data-db-0");
    t.create(pvc("data-database-0"));
    t.bind("data-database-0");
    t.sync(&db("database"), "").succeeds().prints("leaves behind, in the cluster: PersistentVolumeClaim $NS/data-db-0");
    t.run("delete --name shop").succeeds().prints("in the cluster: PersistentVolumeClaim $NS/data-database-0");
}

#[test]
fn a_reclaim_policy_that_reaches_a_released_volume_is_a_loss() {
    let t = Test::new();
    let disk = |policy: &str| [volume("$NS", policy).with(json!({"spec": {"storageClassName": "$NS"}}))];
    let phase_is = |phase: &str| eventually(phase, || t.get("PersistentVolume/$NS")["status"]["phase"] == phase);
    t.sync(&disk("Retain"), "").succeeds();
    t.create(pvc("data").with(json!({"spec": {"storageClassName": "$NS", "volumeName": "$NS"}})));
    phase_is("Bound");
    assert_eq!(t.effects(&disk("Delete"), "", "data-loss"), NONE);
    t.delete("PersistentVolumeClaim/data");
    phase_is("Released");
    t.sync(&disk("Delete"), "").fails().says("deletes its data at once");
    t.sync(&disk("Delete"), "--no-prune --allow data-loss -o json")
        .succeeds()
        .warning("not-pruned", "PersistentVolume $NS");
    t.sync(&disk("Delete").map(Value::kept), "--allow data-loss -o json")
        .fails()
        .error("garbage-collection", "PersistentVolume $NS");
    assert_eq!(t.get("PersistentVolume/$NS")["spec"]["persistentVolumeReclaimPolicy"], "Retain");
}

/// The server is the judge: a plan is refused exactly if the instance reads differently once it has been executed.
#[test]
fn a_change_to_a_schema_is_refused_if_and_only_if_the_server_then_drops_a_field() {
    let t = Test::new();
    let schema = |text: &str| {
        let spec = text.replace("OPEN", "x-kubernetes-preserve-unknown-fields: true").replace("MAP", "type: object");
        serde_yaml::from_str::<Value>(&format!("{{{spec}}}")).unwrap()
    };
    let narrower = [
        ("MAP", true),
        ("MAP, OPEN, properties: {map: {MAP}}", true),
        ("MAP, OPEN, properties: {map: {MAP, OPEN}}", false),
        ("MAP, OPEN, properties: {map: {MAP, additionalProperties: {MAP}}}", true),
        ("MAP, OPEN, properties: {map: {MAP, additionalProperties: {MAP, OPEN}}}", false),
        ("MAP, OPEN, properties: {list: {type: array, items: {MAP}}}", true),
        ("MAP, OPEN, properties: {list: {type: array, OPEN, items: {MAP}}}", false),
        ("MAP, OPEN, properties: {map: {type: string}}", true),
    ];
    let spec = json!({"map": {"key": {"inner": 1}}, "list": [{"inner": 1}]});
    // A marker in each schema shows when the server has begun to use it.
    let with_schema = |spec: Value, marker: usize| {
        let mut definition = crd(&[]);
        let fields = &mut definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
        fields["spec"] = spec;
        fields[format!("marker{marker}")] = json!({"type": "boolean", "default": true});
        [definition]
    };
    let read_under = |marker: usize| {
        eventually("the schema is in use", || t.get("Widget/w")[format!("marker{marker}")] == true);
        t.get("Widget/w")["spec"].take()
    };
    t.settle(&with_schema(schema("MAP, OPEN"), 0), "");
    t.create(widget("w", spec.clone()));
    for (number, (text, is_loss)) in (1..).zip(narrower) {
        let definition = with_schema(schema(text), number);
        t.sync(&definition, "--dry-run").exits(is_loss.into());
        t.sync(&definition, "--allow data-loss").succeeds();
        assert_eq!(read_under(number) != spec, is_loss, "{text}");
        // Nothing has written the instance, so it is whole again.
        t.sync(&with_schema(schema("MAP, OPEN"), 0), "").succeeds();
        assert_eq!(read_under(0), spec);
    }
}

#[test]
fn a_dropped_status_or_default_needs_no_consent() {
    let t = Test::new();
    let mut old = crd(&["size", "colour"]);
    let fields = &mut old["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    fields["spec"]["properties"]["colour"]["default"] = "grey".into();
    t.settle(&[old], "");
    t.create(widget("w", json!({"size": "1"})));
    t.set_status("Widget/w", json!({"phase": "Ready"}));
    let mut new = crd(&["size"]);
    new["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] = json!({"type": "object"});
    let report = t.sync(&[new.clone()], "--dry-run -o json").succeeds().json();
    let certainties =
        Vec::from_iter(report["changes"][0]["effects"].as_array().unwrap().iter().map(|it| &it["certainty"]));
    assert_eq!(certainties, ["possible", "possible"]);
    t.sync(&[new.clone()], "--deny data-loss").fails();
    t.apply(widget("chosen", json!({"colour": "grey"})));
    t.sync(&[new], "").fails().says("it drops spec.colour, which is set in 1 instance: Widget $NS/chosen");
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
    t.sync(&objects, "").fails().says("spec.colour").omits("which needs consent: it makes");
    t.sync(&objects, "--allow data-loss").succeeds();
    eventually("the field is gone", || t.get("Widget/a")["spec"] == json!({"size": "1"}));
}

#[test]
fn a_field_that_is_dropped_from_a_version_at_which_instances_are_still_stored_is_a_loss() {
    let t = Test::new();
    let with_versions = |old_fields: &[&str], storage: &str| {
        let version = |name: &str, fields| {
            crd(fields)["spec"]["versions"][0].take().with(json!({"name": name, "storage": name == storage}))
        };
        [crd(&[]).with(json!({"spec": {"versions": [version("v1", &["a", "b"]), version("v1alpha1", old_fields)]}}))]
    };
    t.settle(&with_versions(&["a", "b"], "v1alpha1"), "");
    t.create(widget("w", json!({"a": "1", "b": "2"})));
    t.settle(&with_versions(&["a", "b"], "v1"), "");
    t.sync(&with_versions(&["a"], "v1"), "").fails().says("it drops spec.b");
    t.sync(&with_versions(&["a"], "v1"), "--allow data-loss").succeeds();
    eventually("the field is gone", || t.get("Widget/w")["spec"] == json!({"a": "1"}));
}
