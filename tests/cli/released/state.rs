//! What a release leaves in a cluster, and a plan that it saved there.

use serde_json::{Value, json};

use super::release::{Feature, Release, TODAY};
use super::shop;
use super::snapshot::{Snapshot, find, name};
use crate::support::Test;

const SHOP: Snapshot = Snapshot { file: "cluster.yaml", scenario: install_and_plan };

fn install_and_plan(t: &Test, release: &Release, binary: &str) {
    shop::install(t, binary);
    t.program(binary, "diff -f shop -e new --save-plan plan.json").run().succeeds();
    release.write("plan.json", &t.read("plan.json"));
}

#[test]
fn a_released_set_has_nothing_to_change_and_can_be_deleted() {
    for release in Release::all() {
        let t = SHOP.restore(&release);
        let inventory = t.get("ConfigMap/kubeplan.shop");
        for command in ["diff", "diff --recheck", "sync"] {
            let report = t.run(&format!("{command} -f shop -e old -o json")).succeeds().json();
            assert_eq!(report["changes"], json!([]), "{command}, after {}", release.name);
        }
        assert_eq!(t.get("ConfigMap/kubeplan.shop"), inventory, "the sync had to repair the inventory");
        assert_eq!(t.run("list -o json").succeeds().json()["sets"][0]["name"], "shop");

        // With no template, only the cluster tells what the members are, and which of their values are secret.
        t.run("delete --name shop --verbose").succeeds().prints("shop-edge/legacy").omits("old-token");
        for object in SHOP.objects(&release) {
            let stays = object["kind"] == "Namespace" || object["metadata"]["name"] == "auditor";
            assert_eq!(find(&t, &object).is_some(), stays, "{}", name(&object));
        }
    }
}

#[test]
fn a_released_plan_is_executed() {
    for release in Release::all() {
        let t = SHOP.restore(&release);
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

#[test]
fn a_release_record_still_says_that_its_chart_is_installed() {
    for release in Release::all_with(Feature::History) {
        let t = SHOP.restore(&release);
        assert!(t.get("ConfigMap/kubeplan.shop")["data"]["_releases"].is_string());
        // With its only ordinary object gone, nothing else tells this upgrade from an install.
        t.delete("ConfigMap/cache");
        let report = t.run("diff -f shop -e old -o json").succeeds().json();
        let changes = report["changes"].as_array().unwrap();
        let migration = changes.iter().find(|change| change["kind"] == "Job" && change["name"] == "migrate");
        assert_eq!(migration.unwrap()["hook"], "pre-upgrade");
    }
}

/// The changes of a report or of a saved plan, in an order of their own.
fn actions(document: &Value) -> Vec<String> {
    let line = |change: &Value| format!("{} {} {}", change["action"], change["kind"], change["name"]);
    let mut lines: Vec<_> = document["changes"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}
