//! The difference between two states of an object, masked and laid out for a reviewer.

mod exposure;
mod lines;
mod mask;
mod tree;

pub use exposure::Exposure;
pub use mask::mask_drift;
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
pub fn delta(before: Value, after: Value, secrets: &Secrets) -> Delta {
    compare(before, after, &Value::Null, secrets)
}

/// An object that is deleted. `applied` is the part that kubeplan wrote, where its annotation lists every secret.
pub fn removal(before: Value, applied: &Value, secrets: &Secrets) -> Delta {
    compare(before, Value::Null, applied, secrets)
}

fn compare(mut before: Value, mut after: Value, applied: &Value, secrets: &Secrets) -> Delta {
    strip_bookkeeping(&mut before);
    strip_bookkeeping(&mut after);
    mask::mask(&mut before, &mut after, applied, secrets);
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
