//! Hides secrets in both sides of a diff, and still shows which of them change.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use crate::model::{FieldPath, GroupKind, SECRET_FIELDS, Secrets, Segment, json};

const OLD: &str = "(old secret)";
const NEW: &str = "(new secret)";

/// Annotations in which other tools keep a copy of the whole manifest.
const COPIES: [&str; 3] =
    ["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original", "objectset.rio.cattle.io/applied"];

/// The fields of `object` that hold a secret variable.
pub fn secret_fields(object: &Value, secrets: &Secrets) -> Vec<FieldPath> {
    if !secrets.has_variables() {
        return Vec::new();
    }
    scalars(object, &|_, text| secrets.holds_variable(text))
}

pub fn mask(before: &mut Value, after: &mut Value, secrets: &Secrets) {
    for path in COPIES.map(|key| FieldPath::of(&["metadata", "annotations", key])) {
        overwrite(before, &path, "(not shown)");
        overwrite(after, &path, "(not shown)");
    }
    let shifted = maybe_shifted(before, after, secrets);
    let (mut opaque, mut mixed) = (BTreeSet::new(), BTreeSet::new());
    for object in [&*before, &*after] {
        if GroupKind::of(object).is_secret() {
            for field in ["data", "stringData"] {
                opaque.extend(json::entries(&object[field]).map(|(key, _)| FieldPath::of(&[field, key])));
            }
        }
        mixed.extend(secret_fields(object, secrets).into_iter().chain(recorded_fields(object)));
    }
    // Every mask is worked out before any is set, since a path may go through a name that is itself masked.
    let (mut old_masks, mut new_masks) = (Vec::new(), Vec::new());
    for path in opaque.union(&mixed) {
        let (old, new) = (path.get(before), path.get(after));
        let partial = match new {
            Some(new) if !opaque.contains(path) => partial_masks(old, new, secrets),
            _ => None,
        };
        let whole =
            if old.is_some() && new.is_some() && old != new { (OLD, NEW) } else { (Secrets::MASK, Secrets::MASK) };
        let (old_mask, new_mask) = partial.unwrap_or((whole.0.into(), whole.1.into()));
        if old.is_some() {
            old_masks.push((path.resolve(before), old_mask));
        }
        if new.is_some() {
            new_masks.push((path.resolve(after), new_mask));
        }
    }
    for (path, mask) in old_masks {
        overwrite(before, &path, &mask);
    }
    for (path, mask) in new_masks {
        overwrite(after, &path, &mask);
    }
    for path in shifted.iter().filter(|path| !mixed.contains(path)) {
        overwrite(before, path, OLD);
    }
    if secrets.has_variables() {
        mask_keys(before, secrets);
        mask_keys(after, secrets);
    }
}

/// Does nothing if the object has no such field.
fn overwrite(object: &mut Value, path: &FieldPath, mask: &str) {
    if let Some(field) = path.get_mut(object) {
        *field = mask.into();
    }
}

/// Masks for a text with a secret inside it. The old secret is unknown, so an old line shows only if it is unchanged.
fn partial_masks(old: Option<&Value>, new: &Value, secrets: &Secrets) -> Option<(String, String)> {
    let new = secrets.hide_variables(new.as_str().filter(|text| secrets.holds_variable(text))?);
    let old = secrets.hide_variables(&old.and_then(json::scalar_text).unwrap_or_default());
    if new == Secrets::MASK {
        return None;
    }
    let kept: HashSet<_> = new.split('\n').collect();
    let lines: Vec<_> = old.split('\n').map(|line| if kept.contains(line) { line } else { OLD }).collect();
    Some((lines.join("\n"), new.clone()))
}

fn record(object: &Value) -> HashSet<String> {
    serde_json::from_str(json::text(&object["metadata"]["annotations"][SECRET_FIELDS])).unwrap_or_default()
}

/// Notes in `object` which of its fields hold a secret variable.
pub fn record_fields(object: &mut Value, mut fields: Vec<FieldPath>) {
    if !fields.is_empty() {
        fields.sort();
        let paths: Value = fields.iter().map(ToString::to_string).collect();
        json::set(object, &["metadata", "annotations", SECRET_FIELDS], paths.to_string().into());
    }
}

pub fn recorded_fields(object: &Value) -> Vec<FieldPath> {
    let paths = record(object);
    if paths.is_empty() { Vec::new() } else { scalars(object, &|path, _| paths.contains(&path.to_string())) }
}

/// Somebody may have moved a recorded secret within its list, so there only what is known to be harmless shows.
fn maybe_shifted(before: &Value, after: &Value, secrets: &Secrets) -> Vec<FieldPath> {
    let shape = |path: &str| {
        path.split('[').map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit())).collect::<Vec<_>>().join("[")
    };
    let shapes: HashSet<_> =
        record(before).union(&record(after)).map(|path| shape(path)).filter(|shape| shape.contains("[]")).collect();
    if shapes.is_empty() {
        return Vec::new();
    }
    let is_near = |path: &FieldPath| shapes.contains(&shape(&path.to_string()));
    let recorded = recorded_fields(after);
    let harmless =
        scalars(after, &|path, text| is_near(path) && !recorded.contains(path) && !secrets.holds_variable(text));
    let harmless: HashSet<_> = harmless.iter().filter_map(|path| json::scalar_text(path.get(after)?)).collect();
    scalars(before, &|path, text| is_near(path) && !harmless.contains(text))
}

fn scalars(object: &Value, wanted: &dyn Fn(&FieldPath, &str) -> bool) -> Vec<FieldPath> {
    let mut found = Vec::new();
    let mut stack = vec![(FieldPath::root(), object)];
    while let Some((path, node)) = stack.pop() {
        let items = json::items(node);
        stack.extend(json::entries(node).map(|(key, child)| (path.key(key), child)));
        stack.extend(items.iter().enumerate().map(|(index, item)| (path.child(Segment::of_item(items, index)), item)));
        if json::scalar_text(node).is_some_and(|text| wanted(&path, &text)) {
            found.push(path);
        }
    }
    found.sort();
    found
}

fn mask_keys(node: &mut Value, secrets: &Secrets) {
    match node {
        Value::Array(items) => {
            for item in items {
                mask_keys(item, secrets);
            }
        }
        Value::Object(map) => {
            *map = std::mem::take(map).into_iter().map(|(key, child)| (secrets.hide_variables(&key), child)).collect();
            for child in map.values_mut() {
                mask_keys(child, secrets);
            }
        }
        _ => {}
    }
}
