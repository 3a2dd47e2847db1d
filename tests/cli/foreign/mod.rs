//! Helmfiles and Helm's releases, with the real helmfile and the real Helm: reading them, `import` and `disown`.

mod follow;
mod helmfile;
mod import;
mod secrets;
mod way_back;

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::support::programs::{CLIENTS, HELMFILE, SOPS};
use crate::sync::fixtures::*;

/// A ConfigMap with all that its release is given. `%v` tells an integer from a float.
const SHOWS_VALUES: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }} }
data: {values: {{ toJson .Values | quote }}, size: {{ printf "%v" .Values.size | quote }} }"#;

impl Test {
    /// A command that finds helmfile, sops and the test's key.
    fn equipped(&self, command: Command) -> Command {
        // conda puts a Helm of its choice beside helmfile.
        command
            .path_first(&*HELMFILE)
            .path_first(&*CLIENTS)
            .path_first(&*SOPS)
            .env("SOPS_AGE_KEY_FILE", self.home().join("age.txt"))
    }

    fn helmfile(&self, line: &str) -> Command {
        self.equipped(self.program("helmfile", line))
    }

    fn ours(&self, line: &str) -> Command {
        self.equipped(self.kubeplan(line))
    }

    /// Writes the chart `app`, and a `helmfile.yaml` with these releases of it in the test's namespace.
    fn releases(&self, releases: Value) {
        self.chart("app", &[SHOWS_VALUES.into()]);
        let complete = |release: &Value| json!({"chart": "./app", "namespace": "$NS"}).with(release.clone());
        let releases = Value::from_iter(releases.as_array().unwrap().iter().map(complete));
        self.write("helmfile.yaml", format!("releases: {releases}"));
    }
}

/// What a command prints, by kinds, namespaces and names.
#[track_caller]
fn objects(command: Command) -> BTreeMap<String, Value> {
    let printed = command.run().succeeds().stdout;
    let documents = serde_yaml::Deserializer::from_str(&printed).map(|it| Value::deserialize(it).unwrap());
    let name = |it: &Value| format!("{}/{}/{}", it["kind"], it["metadata"]["namespace"], it["metadata"]["name"]);
    documents.filter(Value::is_object).map(|object| (name(&object).replace('"', ""), object)).collect()
}

/// The values that the release of this name has been rendered with.
#[track_caller]
fn values_of(objects: &BTreeMap<String, Value>, name: &str) -> Value {
    let object = objects.values().find(|object| object["metadata"]["name"] == name).unwrap();
    serde_json::from_str(object["data"]["values"].as_str().unwrap()).unwrap()
}
