//! The difference between two states of an object, masked and laid out for a reviewer.

mod lines;
mod mask;
mod tree;

pub use mask::{record_fields, recorded_fields, secret_fields};
use serde_json::Value;

use crate::model::{Delta, Secrets, json};

/// Metadata that the server writes.
const BOOKKEEPING: [&str; 8] = [
    "managedFields",
    "resourceVersion",
    "uid",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "selfLink",
];

/// Compares two whole objects. `Value::Null` stands for one that does not exist.
pub fn delta(mut before: Value, mut after: Value, secrets: &Secrets) -> Delta {
    strip_bookkeeping(&mut before);
    strip_bookkeeping(&mut after);
    mask::mask(&mut before, &mut after, secrets);
    Delta { hunks: tree::hunks(&before, &after), patch: json_patch::diff(&before, &after) }
}

/// Removes what the server writes into metadata, and label and annotation maps that are empty.
pub fn strip_bookkeeping(object: &mut Value) {
    for field in BOOKKEEPING {
        json::remove(object, &["metadata", field]);
    }
    for field in ["labels", "annotations"] {
        if json::entries(&object["metadata"][field]).next().is_none() {
            json::remove(object, &["metadata", field]);
        }
    }
}

#[cfg(test)]
mod tests;
