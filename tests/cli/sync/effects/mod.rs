//! Each effect appears, does not appear for a harmless neighbour, and where the sandbox can show it, then happens.

mod access;
mod data_loss;
mod denial;
mod pods;
mod quotas;
mod references;
mod rollouts;

use super::fixtures::*;

impl Test {
    /// The effects of one type in the plan for these objects, as `Kind/name: message`.
    #[track_caller]
    fn effects(&self, objects: &[Value], flags: &str, wanted: &str) -> Vec<String> {
        let report = self.sync(objects, &format!("--dry-run --allow data-loss -o json {flags}")).succeeds().json();
        effects_in(&report, wanted).into_iter().map(|text| text.replace(&self.ns, "$NS")).collect()
    }

    /// Syncs, and waits until the controllers have made so many Pods.
    #[track_caller]
    fn run_pods(&self, objects: &[Value], pods: usize) {
        self.sync(objects, "").succeeds();
        eventually("the Pods exist", || self.list("Pod").len() == pods);
    }

    fn pod_uids(&self) -> Vec<Value> {
        self.list("Pod").iter().map(|pod| pod["metadata"]["uid"].clone()).collect()
    }
}

pub fn effects_in(report: &Value, wanted: &str) -> Vec<String> {
    let mut found = Vec::new();
    for change in report["changes"].as_array().unwrap() {
        for effect in change["effects"].as_array().unwrap().iter().filter(|effect| effect["type"] == wanted) {
            let [kind, name, message] =
                [&change["kind"], &change["name"], &effect["message"]].map(|it| it.as_str().unwrap());
            found.push(format!("{kind}/{name}: {message}"));
        }
    }
    found
}

const NONE: [&str; 0] = [];

fn with_pod(workload: Value, spec: Value) -> Value {
    workload.with(json!({"spec": {"template": {"spec": spec}}}))
}

fn env_from(name: &str) -> Value {
    json!({"envFrom": [{"configMapRef": {"name": name}}]})
}

fn env_key(name: &str, key: &str) -> Value {
    json!({"env": [{"name": "V", "valueFrom": {"configMapKeyRef": {"name": name, "key": key}}}]})
}
