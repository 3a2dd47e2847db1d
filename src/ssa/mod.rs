//! Server-side apply, worked out locally, and the parts of a live object that a diff compares.

pub mod edits;
mod field_set;
pub mod ignore;
pub mod merge;
mod normalize;
mod takeover;
mod unchanged;

use serde_json::Value;

use crate::diff;
use crate::kinds::annotations::DAEMON_SET_GENERATION;
use crate::model::{LAST_APPLIED, Live, Target, json};
pub use edits::drift;
pub use field_set::FieldSet;
pub use takeover::{HANDOVER, Prediction, REWRITER, Takeover};
pub use unchanged::{is_unchanged, is_unchanged_beside};

/// The fields of an object that kubeplan owns.
pub fn applied(live: &Live) -> Value {
    let owned = live.our_entry().map(FieldSet::of).unwrap_or_default();
    if owned.is_empty() { Value::Null } else { owned.extract(&live.body()) }
}

/// A body that applies these fields of an object as they are.
pub fn body_with(fields: &FieldSet, live: &Live) -> Value {
    let mut body = if fields.is_empty() { Value::Null } else { fields.extract(&live.body()) };
    json::remove(&mut body, &["metadata", "annotations", LAST_APPLIED]);
    json::set(&mut body, &["apiVersion"], live.gvk.api_version().into());
    json::set(&mut body, &["kind"], live.gvk.kind.as_str().into());
    json::set(&mut body, &["metadata", "name"], live.id.name.as_str().into());
    if let Some(namespace) = &live.id.namespace {
        json::set(&mut body, &["metadata", "namespace"], namespace.as_str().into());
    }
    diff::strip_bookkeeping(&mut body);
    body
}

/// An object without what the server and its controllers keep in it.
pub fn content(live: &Live, target: &Target) -> Value {
    let mut body = live.body();
    diff::strip_bookkeeping(&mut body);
    json::remove(&mut body, &["metadata", "annotations", DAEMON_SET_GENERATION]);
    if target.resource.has_status {
        json::remove(&mut body, &["status"]);
    }
    body
}
