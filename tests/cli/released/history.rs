//! The revisions that a release recorded, and the `deny` and `confirm` that it stored in them.

use serde_json::json;

use super::release::{Feature, Release};
use super::shop;
use super::snapshot::Snapshot;
use crate::support::{Test, eventually};

const ARCHIVE: Snapshot = Snapshot { file: "history-cluster.yaml", scenario: sync_twice };
const CLAIM: &str = "PersistentVolumeClaim/archive";

/// The first sync is a Stack's and the second is not. The set stays in that Stack.
fn sync_twice(t: &Test, _: &Release, binary: &str) {
    t.apply(t.read("archive/volume.yaml"));
    t.program(binary, "sync -f archive/with.yaml -e old --message first").run().succeeds();
    wait_until_bound(t);
    t.program(binary, "sync -f archive -e new --message second").run().succeeds();
}

fn restore(release: &Release) -> Test {
    let t = shop::empty_cluster(release);
    t.apply(t.read("archive/volume.yaml"));
    eventually("the volume is available", || t.get("PersistentVolume/archive")["status"]["phase"] == "Available");
    ARCHIVE.restore_into(&t, release);
    wait_until_bound(&t);
    t
}

fn wait_until_bound(t: &Test) {
    for object in ["PersistentVolume/archive", CLAIM] {
        eventually(&format!("{object} is bound"), || t.get(object)["status"]["phase"] == "Bound");
    }
}

#[test]
fn released_revisions_are_listed_and_a_rollback_keeps_to_their_policy() {
    for release in Release::all_with(Feature::History) {
        let t = restore(&release);
        let history = t.run("history --name archive -o json").succeeds().json();
        let revisions = history["revisions"].as_array().unwrap();
        let listed = Vec::from_iter(revisions.iter().map(|it| json!([it["revision"], it["result"], it["message"]])));
        assert_eq!(listed, [json!([2, "succeeded", "second"]), json!([1, "succeeded", "first"])]);
        t.run("history --name archive --revision 2").succeeds().prints("configmaps").omits("second-password");

        let refused = t.run("rollback --name archive -o json").fails().says("access").json();
        assert_eq!(refused["errors"][0]["code"], "denied-effect");

        // Nothing is destroyed, so only `confirm: always` makes it ask.
        let mut run = t.kubeplan("rollback --name archive --allow access").at_terminal().spawn();
        run.wait_for("[y/N]").type_in("y\n").wait().succeeds().omits("first-password");
        assert_eq!(t.get("Role/archive")["rules"][0]["resources"], json!(["secrets"]));
        t.run("diff -f archive -e old --exit-code").succeeds();
        assert_eq!(t.run("history --name archive -o json").succeeds().json()["revisions"][0]["revision"], 3);
    }
}

#[test]
fn a_released_set_that_denies_data_loss_is_not_pruned_from_its_stack() {
    for release in Release::all_with(Feature::History) {
        let t = restore(&release);
        let prune = "sync -f archive/without.yaml -e old --prune-sets -o json";
        let refused = t.run(prune).fails().says("data-loss").json();
        assert_eq!(refused["errors"][0]["code"], "denied-effect");
        assert!(t.get(CLAIM)["metadata"]["deletionTimestamp"].is_null());

        t.run(&format!("{prune} --allow data-loss")).succeeds();
        assert!(!t.exists(CLAIM));
    }
}

#[test]
fn a_released_set_that_denies_data_loss_is_not_deleted_by_name() {
    for release in Release::all_with(Feature::History) {
        let t = restore(&release);
        let refused = t.run("delete --name archive -o json").fails().says("data-loss").json();
        assert_eq!(refused["errors"][0]["code"], "denied-effect");
        assert!(t.get(CLAIM)["metadata"]["deletionTimestamp"].is_null());
    }
}
