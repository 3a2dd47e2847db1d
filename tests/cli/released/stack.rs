//! A Stack that a release synced, and a plan that it saved for it.

use serde_json::json;

use super::release::{Facts, Feature, Release};
use super::snapshot::{Snapshot, find, name};
use crate::support::Test;

pub const OLD: &str = "-f stack/old.yaml -e prod --only cluster:main";
pub const NEW: &str = "-f stack/new.yaml -e prod --only cluster:main";

const PLATFORM: Snapshot = Snapshot { file: "stack-cluster.yaml", scenario: sync_and_plan };

fn sync_and_plan(t: &Test, release: &Release, binary: &str) {
    t.program(binary, &format!("sync {OLD}")).run().succeeds();
    t.program(binary, &format!("diff {NEW} --prune-sets --save-plan plan.json")).run().succeeds();
    release.write("stack-plan.json", &t.read("plan.json"));
}

#[test]
fn a_released_stack_has_nothing_to_change_and_its_marks_find_a_set_that_has_left() {
    for release in Release::all_with(Feature::Stacks) {
        let t = PLATFORM.restore(&release);
        let report = t.run(&format!("sync {OLD} -o json")).succeeds().json();
        assert_eq!(report["warnings"], json!([]));
        let changes = Vec::from_iter(report["runs"].as_array().unwrap().iter().map(|run| &run["changes"]));
        assert_eq!(changes, [&json!([]); 3]);
        for object in PLATFORM.objects(&release) {
            let live = find(&t, &object).unwrap();
            for marks in ["labels", "annotations"] {
                assert_eq!(live["metadata"][marks], object["metadata"][marks], "{}", name(&object));
            }
        }

        t.run(&format!("diff {NEW} -o json")).succeeds().warning("left-stack", None).says("retired");
        // With another `-e` it is another Stack, which that set was never in.
        t.run(&format!("diff {} -o json", NEW.replace("prod", "dev"))).succeeds().omits("left-stack");

        t.run(&format!("delete {OLD}")).succeeds();
        assert_eq!(t.run("list -A -o json").succeeds().json()["sets"], json!([]));
    }
}

#[test]
fn a_released_plan_of_a_stack_is_executed() {
    for release in Release::all_with(Feature::Stacks) {
        let t = PLATFORM.restore(&release);
        t.write("plan.json", release.read("stack-plan.json"));
        let moved = t.get("ConfigMap/moved");
        let sync = format!("sync {NEW} --prune-sets --plan plan.json -o json");
        let refused = t.run(&format!("{sync} --var region=elsewhere")).fails().json();
        assert_eq!(refused["errors"][0]["code"], "stale-plan");

        t.run(&sync).succeeds();
        t.run(&format!("diff {NEW} --prune-sets --exit-code")).succeeds();
        assert_eq!(t.in_namespace("shop-edge").get("ConfigMap/base")["data"]["version"], "eu-2");
        assert_eq!(t.get("ConfigMap/moved")["metadata"]["uid"], moved["metadata"]["uid"]);
        assert!(t.exists("ConfigMap/app-2") && !t.exists("ConfigMap/app-1"));
        assert!(!t.exists("ConfigMap/retired") && !t.exists("ConfigMap/kubeplan.retired"));
    }
}

#[test]
fn every_field_of_a_stack_still_renders_the_same() {
    for release in Release::all_with(Feature::Stacks) {
        let t = Test::offline();
        release.copy_inputs(&t);
        release.assert_still_true("stack-rendered.txt", |binary| {
            let mut facts = Facts::new();
            for flags in ["-e prod --only cluster:main", "--only cluster:canary"] {
                let command = t.program(binary, &format!("render -f stack/old.yaml {flags} -o json"));
                for run in command.run().succeeds().json()["runs"].as_array().unwrap() {
                    facts.insert(json!([run["stage"], run["clusterName"], run["setName"], run["items"]]).to_string());
                }
            }
            facts
        });
    }
}
