//! What a release leaves in a cluster, and a plan that it saved there.

use std::sync::Once;

use serde::Deserialize;
use serde_json::{Value, json};

use super::release::{Release, TODAY};
use super::shop;
use crate::support::{Test, eventually};

const KINDS: [&str; 7] = ["ConfigMap", "Secret", "ServiceAccount", "Role", "ClusterRole", "Deployment", "Job"];

#[test]
fn a_released_set_has_nothing_to_change_and_can_be_deleted() {
    for release in recorded_releases() {
        let t = restore(&release);
        let inventory = t.get("ConfigMap/kubeplan.shop");
        for command in ["diff", "diff --recheck", "sync"] {
            let report = t.run(&format!("{command} -f shop -e old -o json")).succeeds().json();
            assert_eq!(report["changes"], json!([]), "{command}, after {}", release.name);
        }
        assert_eq!(t.get("ConfigMap/kubeplan.shop"), inventory, "the sync had to repair the inventory");
        assert_eq!(t.run("list -o json").succeeds().json()["sets"][0]["name"], "shop");

        // With no template, only the cluster tells what the members are, and which of their values are secret.
        t.run("delete --name shop --verbose").succeeds().prints("shop-edge/legacy").omits("old-token");
        for object in objects(&release) {
            let stays = object["kind"] == "Namespace" || object["metadata"]["name"] == "auditor";
            assert_eq!(find(&t, &object).is_some(), stays, "{}", name(&object));
        }
    }
}

#[test]
fn a_released_plan_is_executed() {
    for release in recorded_releases() {
        let t = restore(&release);
        t.write("plan.json", release.read("plan.json"));
        t.run("diff -f shop -e new --plan plan.json").succeeds().omits("old-token").omits("old-password");
        // Only the seals can tell this plan from the saved one.
        t.run("diff -f shop -e new --plan plan.json --var password=another").fails().says("Secret shop/database");

        let report = shop::upgrade(&t, TODAY, "--plan plan.json", "Succeeded").succeeds().json();
        assert_eq!(actions(&report), actions(&serde_json::from_str(&release.read("plan.json")).unwrap()));
        t.run("diff -f shop -e new --exit-code").succeeds();
        assert!(t.exists("ConfigMap/added") && !t.in_namespace("shop-edge").exists("ConfigMap/legacy"));
        assert!(!t.is_labelled("Role/auditor"));
        assert_eq!(t.get("ConfigMap/frozen")["data"]["version"], "2");
    }
}

/// The plan is sealed with the UIDs of the state, so the two are recorded together, once for both tests.
fn recorded_releases() -> Vec<Release> {
    static RECORDING: Once = Once::new();
    let releases = Release::all();
    RECORDING.call_once(|| {
        for release in &releases {
            if let Some(binary) = &release.to_record {
                record(release, binary);
            }
        }
    });
    releases
}

fn record(release: &Release, binary: &str) {
    let t = shop::empty_cluster(release);
    shop::install(&t, binary);
    t.program(binary, "diff -f shop -e new --save-plan plan.json").run().succeeds();
    release.write("plan.json", &t.read("plan.json"));

    // A saved plan knows its cluster by the UID of this Namespace.
    let mut objects = vec![t.get("Namespace/kube-system")];
    for kind in KINDS {
        let listed = t.kubectl(&format!("get {kind} -A -o json --show-managed-fields")).succeeds().json();
        for object in listed["items"].as_array().unwrap() {
            let managers = object["metadata"]["managedFields"].as_array();
            if managers.is_some_and(|managers| managers.iter().any(|entry| entry["manager"] == "kubeplan")) {
                objects.push(object.clone());
            }
        }
    }
    let mut text = String::new();
    for mut object in objects {
        // etcd supplies it.
        object["metadata"].as_object_mut().unwrap().remove("resourceVersion");
        text += &format!("---\n{}", serde_yaml::to_string(&object).unwrap());
    }
    release.write("cluster.yaml", &text);
}

/// A cluster as the release left it. The API server would assign new UIDs, so the objects go straight into etcd.
fn restore(release: &Release) -> Test {
    let t = shop::empty_cluster(release);
    for object in objects(release) {
        t.sandbox().store(&object);
        let is_served = || find(&t, &object).is_some_and(|live| live["metadata"]["uid"] == object["metadata"]["uid"]);
        eventually(&format!("{} is served", name(&object)), is_served);
    }
    t
}

fn objects(release: &Release) -> Vec<Value> {
    let text = release.read("cluster.yaml");
    serde_yaml::Deserializer::from_str(&text).map(|document| Value::deserialize(document).unwrap()).collect()
}

fn find(t: &Test, object: &Value) -> Option<Value> {
    t.in_namespace(object["metadata"]["namespace"].as_str().unwrap_or_default()).find(&name(object))
}

fn name(object: &Value) -> String {
    format!("{}/{}", object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap())
}

/// The changes of a report or of a saved plan, in an order of their own.
fn actions(document: &Value) -> Vec<String> {
    let line = |change: &Value| format!("{} {} {}", change["action"], change["kind"], change["name"]);
    let mut lines: Vec<_> = document["changes"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}
