//! What makes an apply conflict, instead of writing over an object that the plan has not seen.

use serde_json::Value;

use crate::model::{Live, json};

/// How often a write is tried while controllers keep changing its object.
pub const CONFLICT_RETRIES: usize = 20;

/// With this resource version an apply creates what is absent, and conflicts with whatever exists.
pub fn if_absent(body: &Value) -> Value {
    with_metadata(body.clone(), "resourceVersion", "1")
}

pub fn if_same_object(body: &Value, uid: &str) -> Value {
    with_metadata(body.clone(), "uid", uid)
}

pub fn if_same_version(body: &Value, live: &Live) -> Value {
    with_metadata(if_same_object(body, &live.meta.uid), "resourceVersion", &live.meta.resource_version)
}

fn with_metadata(mut body: Value, field: &str, value: &str) -> Value {
    json::set(&mut body, &["metadata", field], value.into());
    body
}
