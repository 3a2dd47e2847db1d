//! What a controller deletes because of our write is our delete.

use crate::sync::fixtures::*;

fn also_deleted(report: &Value) -> Vec<String> {
    let lists = column(report, "alsoDeletes");
    let objects = lists.as_array().unwrap().iter().flat_map(|list| list.as_array().unwrap());
    objects.map(|id| format!("{}/{}", id["kind"].as_str().unwrap(), id["name"].as_str().unwrap())).collect()
}

fn pvcs(t: &Test) -> Vec<String> {
    t.list("PersistentVolumeClaim").iter().map(|pvc| pvc["metadata"]["name"].as_str().unwrap().into()).collect()
}

#[test]
fn the_pvcs_that_the_plan_names_are_those_that_the_retention_policy_deletes() {
    let t = Test::new();
    let db = |replicas| [stateful_set("db", replicas, json!({"whenScaled": "Delete", "whenDeleted": "Delete"}))];
    t.settle(&db(3), "");
    eventually("all Pods are made", || t.list("Pod").len() == 3);
    t.sync(&db(1), "--max-deletes 1 -o json").fails().error("max-deletes", None).says("2 objects");
    t.syncing(&db(1), "").at_terminal().spawn().wait_for("This deletes 2 objects").type_in("n\n").wait().fails();
    t.sync(&db(1), "--dry-run -o markdown").succeeds().prints("**DELETED** `PersistentVolumeClaim $NS/data-db-2`");

    t.patch("PersistentVolumeClaim/data-db-2", json!({}).kept());
    t.sync(&db(1), "-o json").fails().error("garbage-collection", "PersistentVolumeClaim $NS/data-db-2");
    t.patch("PersistentVolumeClaim/data-db-2", json!({}).annotated("kubeplan.dev/keep", "false"));

    let report = t.sync(&db(1), "-o json").succeeds().json();
    assert_eq!(also_deleted(&report), ["PersistentVolumeClaim/data-db-1", "PersistentVolumeClaim/data-db-2"]);
    eventually("they go", || pvcs(&t) == ["data-db-0"]);
    assert_eq!(
        also_deleted(&t.run("delete --name shop -o json").succeeds().json()),
        ["PersistentVolumeClaim/data-db-0"]
    );
    eventually("it goes", || pvcs(&t).is_empty());
}

#[test]
fn following_the_hint_saves_a_kept_pvc() {
    let t = Test::new();
    t.settle(&[stateful_set("db", 1, json!({"whenDeleted": "Delete"}))], "");
    let has_owner =
        || t.find("PersistentVolumeClaim/data-db-0").is_some_and(|pvc| pvc["metadata"]["ownerReferences"].is_array());
    eventually("the PVC has its owner", has_owner);
    t.patch("PersistentVolumeClaim/data-db-0", json!({}).kept());
    t.run("delete --name shop").fails().says("persistentVolumeClaimRetentionPolicy.whenDeleted: Retain");
    t.settle(&[stateful_set("db", 1, json!({"whenDeleted": "Retain"}))], "");
    t.drive_pod("app:1", running());
    eventually("the controller lets go", || !has_owner());
    t.run("delete --name shop --max-deletes 1").succeeds();
    assert!(!t.is_terminating("PersistentVolumeClaim/data-db-0"));
}

#[test]
fn what_the_garbage_collector_takes_is_named_counted_and_part_of_a_saved_plan() {
    let t = Test::new();
    t.settle(&[account("owner"), note("a")], "");
    let child = t.create(secret("child", json!({})).owned_by(&t.get("ServiceAccount/owner")));
    t.sync(&[note("a")], "--dry-run --save-plan plan.json").succeeds().prints("what it owns: Secret $NS/child");
    t.create(note("grandchild").owned_by(&child));
    t.sync(&[note("a")], "--plan plan.json -o json").fails().error("stale-plan", None).says("ConfigMap $NS/grandchild");
    t.sync(&[note("a")], "--max-deletes 2 -o json").fails().error("max-deletes", None);
    assert_eq!(also_deleted(&t.settle(&[note("a")], "-o json").json()), ["ConfigMap/grandchild", "Secret/child"]);
    eventually("both go", || !t.exists("Secret/child") && !t.exists("ConfigMap/grandchild"));
}

#[test]
fn an_owner_reference_copied_from_another_cluster_is_refused() {
    let t = Test::new();
    let owner = t.create(account("owner"));
    let stale = owner.clone().with(json!({"metadata": {"uid": "00000000-0000-0000-0000-000000000000"}}));
    let refused =
        || t.sync(&[note("a").owned_by(&stale)], "-o json").fails().error("garbage-collection", "ConfigMap $NS/a");
    refused();
    t.settle(&[note("a").owned_by(&owner)], "");
    refused();
}
