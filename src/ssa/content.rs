//! The part of a live object that a diff compares.

use serde_json::Value;

use crate::diff;
use crate::model::{Live, Target, json};

/// An object without what the server and its controllers keep in it.
pub fn content(live: &Live, target: &Target) -> Value {
    let mut body = live.body();
    diff::strip_bookkeeping(&mut body);
    json::remove(&mut body, &["metadata", "annotations", "deprecated.daemonset.template.generation"]);
    if target.resource.has_status {
        json::remove(&mut body, &["status"]);
    }
    body
}
