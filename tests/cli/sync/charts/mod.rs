//! The life of a release: what its chart makes up and sees, its revisions, its tests and its notes.

mod certificates;
mod life_cycle;
mod made_up;
mod renames;
mod reuse;
mod saved_plans;
mod shared_crds;
mod tests_and_notes;

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::fixtures::*;
use crate::support::programs::{CLIENTS, HELM_3};

const ROLLED: &str = "/spec/template/metadata/annotations/roll";

impl Test {
    /// The set `shop` is the chart `app`, with these values.
    fn with_values(&self, values: Value) {
        self.include(json!([{"helm": {"chart": "app", "release": "app", "values": values}}]));
    }

    /// Syncs the chart with these values, after which nothing is left to do.
    #[track_caller]
    fn upgrade(&self, values: Value) -> Printed {
        self.with_values(values);
        let output = self.run("sync").succeeds();
        self.run("diff --exit-code").succeeds();
        output
    }

    /// The text under a key of a Secret.
    #[track_caller]
    fn secret(&self, name: &str, key: &str) -> String {
        let encoded = self.get(&format!("Secret/{name}"))["data"][key].take();
        String::from_utf8(STANDARD.decode(encoded.as_str().unwrap()).unwrap()).unwrap()
    }

    fn roll(&self) -> Value {
        self.get("Deployment/web").pointer(ROLLED).unwrap().clone()
    }
}

/// A Deployment whose Pods have this annotation.
fn rolled_by(text: &str) -> Value {
    deployment("web", 0, json!({})).with(json!({"spec": {"template": {"metadata": {"annotations": {"roll": text}}}}}))
}

fn each_helm() -> [(Test, &'static Path); 2] {
    [&*HELM_3, &*CLIENTS].map(|folder| (Test::new(), folder.as_path()))
}
