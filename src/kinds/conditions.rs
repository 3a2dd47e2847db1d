//! Finds one of `status.conditions` by its type.

use serde_json::Value;

use crate::model::json;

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
