//! The difference between two states of an object, masked and laid out for a reviewer.

pub mod crd;
mod exposure;
mod lines;
mod mask;
mod tree;

pub use exposure::Exposure;
pub use mask::mask_drift;
use serde_json::{Map, Value};
pub use tree::changed_fields;

use crate::model::{Brief, Delta, GroupKind, Secrets, json};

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

/// Both objects with their secrets hidden, in a way that still shows which of them change.
pub fn masked(mut before: Value, mut after: Value, secrets: &Secrets) -> (Value, Value) {
    mask::mask(&mut before, &mut after, &Value::Null, secrets);
    (before, after)
}

fn compare(mut before: Value, mut after: Value, applied: &Value, secrets: &Secrets) -> Delta {
    strip_bookkeeping(&mut before);
    strip_bookkeeping(&mut after);
    mask::mask(&mut before, &mut after, applied, secrets);
    Delta { hunks: tree::hunks(&before, &after), patch: json_patch::diff(&before, &after), brief: brief(before, after) }
}

fn brief(mut before: Value, mut after: Value) -> Option<Brief> {
    let is_crd = [&before, &after].iter().any(|object| GroupKind::of(object).is_crd());
    let mut marks = Vec::new();
    let maps = if before.is_null() || after.is_null() { &[][..] } else { &["annotations", "labels"] };
    for &map in maps {
        let [old, new] = [&mut before, &mut after].map(|it| json::remove(it, &["metadata", map]).unwrap_or_default());
        for key in json::keys_of_either(&old, &new) {
            let alone = |all: &Value| {
                let entry = Map::from_iter(all.get(key).map(|it| (key.clone(), it.clone())));
                serde_json::json!({"metadata": {map: entry}})
            };
            marks.extend(tree::hunks(&alone(&old), &alone(&new)));
        }
    }
    if is_crd {
        return Some(Brief { marks, rest: crd::hunks(&before, &after) });
    }
    (!marks.is_empty()).then(|| Brief { marks, rest: tree::hunks(&before, &after) })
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
