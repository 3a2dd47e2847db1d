//! The fields that no manager owns. The server or a webhook chose them, and an apply leaves them as they are.

use serde_json::Value;

use super::FieldSet;
use crate::model::{FieldPath, Live, json};

pub struct Unowned {
    pub path: FieldPath,
    /// The field alone, as a set from the root.
    pub field: FieldSet,
}

pub fn unowned(live: &Live, stored: &Value) -> Vec<Unowned> {
    let mut found = below(&FieldSet::union(live.meta.managed_fields.iter()), stored, &FieldPath::root());
    let is_content =
        |it: &Unowned| ["apiVersion", "kind", "metadata", "status"].iter().all(|key| it.field.field(key).is_none());
    found.retain(is_content);
    found
}

fn below(owned: &FieldSet, value: &Value, path: &FieldPath) -> Vec<Unowned> {
    let mut found = Vec::new();
    // A `spec` that was applied empty looks like an atomic one.
    if owned.is_leaf() && *path != FieldPath::of(&["spec"]) {
        return found;
    }
    for (name, _) in json::entries(value).filter(|(name, _)| owned.field(name).is_none()) {
        found.push(Unowned { path: path.key(name), field: FieldSet::leaf_at(&[name]) });
    }
    for child in owned.children() {
        let Some((_, inner)) = child.find(value) else { continue };
        for Unowned { path, field: inner } in below(child.owned, inner, &path.child(child.segment())) {
            let mut field = FieldSet::default();
            field.insert(&child, inner);
            found.push(Unowned { path, field });
        }
    }
    found
}
