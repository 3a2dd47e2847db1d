//! Revisions, rollbacks and partial syncs.

mod hooks;
mod model;
mod on_failure;
mod partial;
mod passwords;
mod recording;
mod rollback;
mod storage;
mod target;

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::fixtures::*;

const ROLLBACK: &str = "rollback --name shop";

impl Test {
    /// The revisions of the set, newest first.
    pub fn history(&self) -> Vec<Value> {
        self.run("history --name shop -o json").succeeds().json()["revisions"].as_array().unwrap().clone()
    }

    /// Each revision as `NUMBER RESULT`.
    fn results(&self) -> Vec<String> {
        self.history().iter().map(|it| format!("{} {}", it["revision"], it["result"].as_str().unwrap())).collect()
    }

    fn revision_secrets(&self) -> Vec<Value> {
        self.list("Secret").into_iter().filter(|secret| secret["type"] == "kubeplan.dev/revision").collect()
    }

    /// All that a revision of one Secret stores, as text.
    fn stored(&self, revision: u32) -> String {
        let secret = self.get(&format!("Secret/kubeplan.shop.v{revision}"));
        let bytes = STANDARD.decode(secret["data"]["revision.json.gz"].as_str().unwrap()).unwrap();
        let mut text = secret["metadata"].to_string();
        flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap();
        text
    }

    fn value(&self, config_map: &str) -> Value {
        self.get(&format!("ConfigMap/{config_map}"))["data"]["v"].take()
    }

    fn image_of(&self, workload: &str) -> Value {
        self.get(workload)["spec"]["template"]["spec"]["containers"][0]["image"].take()
    }

    /// Writes `kubeplan.yaml`, which includes `app.yaml`.
    fn template(&self, spec: Value) {
        let spec = json!({"include": ["app.yaml"]}).with(spec);
        self.write("kubeplan.yaml", object("kubeplan.dev/v1", "Template", "shop", json!({"spec": spec})).to_string());
    }
}

fn version(name: &str, value: impl ToString) -> Value {
    config(name, json!({"v": value.to_string()}))
}

/// What a rollback's JSON says that it leaves, as `Kind/name`.
fn kept(report: &Value) -> Vec<String> {
    let name = |it: &Value| format!("{}/{}", it["kind"].as_str().unwrap(), it["name"].as_str().unwrap());
    report["rollback"]["kept"].as_array().unwrap().iter().map(name).collect()
}
