//! Objects that were told not to progress.

use serde_json::Value;

use crate::model::kind::{DAEMON_SET, DEPLOYMENT, JOB, STATEFUL_SET};
use crate::model::{GroupKind, json};

/// What in the object's spec or annotations holds its controller back.
pub fn ordered(kind: &GroupKind, object: &Value) -> Option<String> {
    const ON_DELETE: &str = "with the OnDelete strategy, its Pods are replaced only when you delete them";
    let (spec, count) = (&object["spec"], |field: &str| object["status"][field].as_i64().unwrap_or(0));
    let is_on_delete = spec["updateStrategy"]["type"] == "OnDelete";
    match kind.to_ref() {
        DEPLOYMENT if spec["paused"] == true => Some("it is paused".into()),
        JOB if spec["suspend"] == true => Some("it is suspended".into()),
        STATEFUL_SET if is_on_delete => Some(ON_DELETE.into()),
        DAEMON_SET if is_on_delete && count("updatedNumberScheduled") < count("currentNumberScheduled") => {
            Some(ON_DELETE.into())
        }
        _ if kind.is_built_in() => None,
        _ => of_custom_resource(object),
    }
}

fn of_custom_resource(object: &Value) -> Option<String> {
    let fields = ["paused", "pause", "suspend", "suspended"];
    if let Some(field) = fields.into_iter().find(|field| object["spec"][field] == true) {
        return Some(format!("spec.{field} is true"));
    }
    if object["spec"]["replicas"] == 0 && object["status"]["replicas"].as_i64().unwrap_or(0) == 0 {
        return Some("it is scaled to zero".into());
    }
    let is_pause = |(key, value): &(&String, &Value)| {
        key.rsplit_once('/').is_some_and(|(_, name)| matches!(name, "paused" | "pause-reconciliation"))
            && json::text(value).eq_ignore_ascii_case("true")
    };
    json::entries(&object["metadata"]["annotations"]).find(is_pause).map(|(key, _)| format!("{key} is true"))
}
