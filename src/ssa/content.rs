//! The part of a live object that a diff compares.

use serde_json::Value;

use super::FieldSet;
use crate::diff;
use crate::model::{Live, Target, json};

/// The fields of an object that kubeplan owns.
pub fn applied(live: &Live) -> Value {
    let owned = live.our_entry().map(FieldSet::of).unwrap_or_default();
    if owned.is_empty() { Value::Null } else { owned.extract(&live.body()) }
}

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
