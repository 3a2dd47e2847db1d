//! Maps and lists that an apply empties. The server makes a null of those, or drops them.

use serde_json::Value;

use super::FieldSet;
use super::normalize::Position;
use crate::model::{GroupKind, Segment, json};

/// Whether `wanted` has an empty map or list in which `ours` owns something that the object has.
pub fn empties_any(kind: &GroupKind, wanted: &Value, stored: &Value, ours: &FieldSet) -> bool {
    empties(Position::root(kind), wanted, stored, ours)
}

fn empties(at: Position, wanted: &Value, stored: &Value, ours: &FieldSet) -> bool {
    ours.children().any(|child| {
        let (Some((segment, wanted)), Some((_, stored))) = (child.find(wanted), child.find(stored)) else {
            return false;
        };
        let at = if let Segment::Key(name) = &segment { at.child(name) } else { at };
        let is_empty = (wanted.is_object() || wanted.is_array()) && json::children(wanted).next().is_none();
        if is_empty {
            return child.owned.child_count() > 0 && wanted != stored && !at.stores(wanted, None);
        }
        empties(at, wanted, stored, child.owned)
    })
}
