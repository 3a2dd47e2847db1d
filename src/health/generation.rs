//! Whether a status is about the object as it is now.

use serde_json::Value;

use super::signs::SUMMARIES;
use super::verdict::{condition, in_status};
use crate::model::kind::{APPS, CONTROLLER_REVISION, POD};
use crate::model::{GroupKind, json};

pub const STALE: &str = "its controller has not seen the latest change";

pub fn is_stale(kind: &GroupKind, object: &Value) -> bool {
    let status = &object["status"];
    let generation = object["metadata"]["generation"].as_i64();
    // A Pod's observed generation waits for the kubelet.
    if *kind == POD {
        return false;
    }
    if kind.is_built_in() {
        let is_counted = kind.group == APPS && *kind != CONTROLLER_REVISION || observed(status).is_some();
        return is_counted && observed(status) != generation;
    }
    match observed(status) {
        // A number in a string may also be a hash.
        Some(seen) if status["observedGeneration"].is_string() && Some(seen) > generation => false,
        // Flux and others count a generation as observed only once it has succeeded.
        Some(seen) if Some(seen) != generation => {
            !condition(object, "Ready").is_some_and(|it| it["status"] != "True" && observed(it) == generation)
        }
        Some(_) => summaries(status).any(|it| is_behind(it, object)),
        None => conditions_are_stale(status, object),
    }
}

/// Whether the status says which generation it is about.
pub fn is_stated(status: &Value) -> bool {
    json::items(&status["conditions"]).iter().chain([status]).any(|it| observed(it).is_some())
}

/// A condition about one step may stay as it is from one generation to the next, but not all of them do.
pub fn conditions_are_stale(status: &Value, object: &Value) -> bool {
    let newest = json::items(&status["conditions"]).iter().max_by_key(|it| observed(it));
    summaries(status).chain(newest).any(|it| is_behind(it, object))
}

/// `Ready`, or for want of it the other conditions about the whole object.
fn summaries(status: &Value) -> impl Iterator<Item = &Value> {
    let last = |name: &str| in_status(status, name);
    let names = if last("Ready").is_some() { "Ready" } else { SUMMARIES };
    names.split(' ').filter_map(last)
}

fn is_behind(condition: &Value, object: &Value) -> bool {
    observed(condition).is_some_and(|seen| Some(seen) < object["metadata"]["generation"].as_i64())
}

fn observed(holder: &Value) -> Option<i64> {
    json::scalar_text(&holder["observedGeneration"])?.parse().ok()
}
