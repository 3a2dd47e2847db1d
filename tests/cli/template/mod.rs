//! Templates: loading, the language, `validate`, `render` and `export`.

mod checking;
pub mod encryption;
mod export;
mod previews;
mod programs;
pub mod sources;
mod writing;

use serde_json::Value;

use crate::support::{Command, Test};

const HEADER: &str = "apiVersion: kubeplan.dev/v1\nkind: Template\nmetadata: {name: app}\n";

/// Writes `kubeplan.yaml`: a header up to its `spec`, then `rest`.
fn template(t: &Test, rest: &str) {
    t.write("kubeplan.yaml", rest);
    t.write("kubeplan.yaml", format!("{HEADER}{}", t.read("kubeplan.yaml")));
}

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

/// The objects that a `render` command prints.
#[track_caller]
fn rendered(command: Command) -> Vec<Value> {
    command.arg("-ojson").run().succeeds().json()["items"].as_array().unwrap().clone()
}

/// `Kind/name` of each object, joined by spaces.
fn names(objects: &[Value]) -> String {
    let name = |object: &Value| format!("{}/{}", object["kind"], object["metadata"]["name"]).replace('"', "");
    objects.iter().map(name).collect::<Vec<_>>().join(" ")
}
