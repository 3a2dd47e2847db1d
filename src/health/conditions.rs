//! The conditions in an object's status.

use serde_json::Value;

use super::verdict::{Check, Health, require};
use crate::model::json;

/// Whether a Job or Pod has ended in failure.
pub fn has_failed(object: &Value) -> bool {
    is_true(object, "Failed") || is_true(object, "FailureTarget") || object["status"]["phase"] == "Failed"
}

/// Whether a Job or Pod has ended in success.
pub fn has_succeeded(object: &Value) -> bool {
    is_true(object, "Complete") || object["status"]["phase"] == "Succeeded"
}

/// Fails if the condition is there and is false or unknown.
pub fn met(object: &Value, name: &str) -> Check {
    let Some(found) = condition(object, name) else { return Ok(()) };
    require(found["status"] == "True", &format!("{name} is {}: {}", json::text(&found["status"]), explanation(found)))
}

/// Fails with `verdict` if the condition is true.
pub fn raised(object: &Value, name: &str, verdict: fn(String) -> Health) -> Check {
    condition(object, name)
        .filter(|found| found["status"] == "True")
        .map_or(Ok(()), |found| Err(verdict(explanation(found))))
}

pub fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    in_status(&object["status"], name)
}

/// Some operators append to the list, so it is the last of its type.
pub fn in_status<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    json::items(&status["conditions"]).iter().rfind(|condition| condition["type"] == name)
}

pub fn is_true(object: &Value, name: &str) -> bool {
    condition(object, name).is_some_and(|found| found["status"] == "True")
}

/// The reason and message of a condition, a container state or an Event.
pub fn explanation(state: &Value) -> String {
    let parts = ["reason", "message"].map(|field| json::text(&state[field]).trim());
    let parts = Vec::from_iter(parts.into_iter().filter(|text| !text.is_empty()));
    if parts.is_empty() { "no reason is given".into() } else { parts.join(": ") }
}
