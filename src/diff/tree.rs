//! Walks two objects side by side, and makes a hunk for each map, list or text that differs.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use similar::DiffTag;

use super::lines::{self, align};
use crate::model::{FieldPath, Hunk, Line, Segment, json, yaml};

pub fn hunks(before: &Value, after: &Value) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    if !descend(&FieldPath::root(), before, after, &mut hunks) {
        let text = |object: &Value| if object.is_null() { String::new() } else { yaml::to_string(object) };
        hunks.push(Hunk { path: String::new(), lines: lines::replaced(&text(before), &text(after)) });
    }
    hunks
}

/// Adds the hunks inside a field, or returns false if the field is better shown whole.
fn descend(path: &FieldPath, before: &Value, after: &Value, hunks: &mut Vec<Hunk>) -> bool {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new)) => compare_maps(path, old, new, hunks),
        (Value::Array(old), Value::Array(new)) if old.iter().chain(new).all(Value::is_object) => {
            compare_lists(path, old, new, hunks);
        }
        (Value::Array(old), Value::Array(new)) if !old.is_empty() && !new.is_empty() => {
            let groups = lines::in_context(&yaml::to_string(before), &yaml::to_string(after));
            hunks.extend(groups.into_iter().map(|(_, lines)| Hunk { path: path.to_string(), lines }));
        }
        (Value::String(old), Value::String(new)) if old.contains('\n') || new.contains('\n') => {
            let groups = lines::in_context(old, new);
            hunks.extend(groups.into_iter().map(|(line, lines)| Hunk { path: format!("{path}, line {line}"), lines }));
        }
        _ => return false,
    }
    true
}

fn compare_maps(path: &FieldPath, old: &Map<String, Value>, new: &Map<String, Value>, hunks: &mut Vec<Hunk>) {
    let index = hunks.len();
    let mut own = Vec::new();
    for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let before = old.get(key);
        let after = new.get(key);
        if !before.zip(after).is_some_and(|(before, after)| descend(&path.key(key), before, after, hunks)) {
            let text =
                |value: Option<&Value>| value.map(|value| yaml::to_string(&json!({key: value}))).unwrap_or_default();
            own.extend(lines::replaced(&text(before), &text(after)));
        }
    }
    insert(hunks, index, path, own);
}

/// Items are paired by name where they have one, so that an insertion does not look like a change to all that follow.
fn compare_lists(path: &FieldPath, old: &[Value], new: &[Value], hunks: &mut Vec<Hunk>) {
    let identity = |item: &Value| name(item).unwrap_or(item).to_string();
    let identities = |list: &[Value]| list.iter().map(identity).collect::<Vec<_>>();
    let index = hunks.len();
    let mut own = Vec::new();
    let segments = Segment::of_items(new);
    for op in align(&identities(old), &identities(new)) {
        let (tag, from, to) = op.as_tag_tuple();
        let unnamed = old[from.clone()].iter().all(|item| name(item).is_none());
        if tag == DiffTag::Equal || unnamed && from.len() == to.len() {
            for (before, after) in from.zip(to).filter(|(before, after)| old[*before] != new[*after]) {
                descend(&path.child(segments[after].clone()), &old[before], &new[after], hunks);
            }
        } else {
            let text = |items: &[Value]| if items.is_empty() { String::new() } else { yaml::to_string(&items.into()) };
            own.extend(lines::replaced(&text(&old[from]), &text(&new[to])));
        }
    }
    insert(hunks, index, path, own);
}

fn name(item: &Value) -> Option<&Value> {
    item.get("name").or(item.get("key"))
}

/// A container's own lines go before those of its children.
fn insert(hunks: &mut Vec<Hunk>, index: usize, path: &FieldPath, lines: Vec<Line>) {
    if !lines.is_empty() {
        let path = if path.0.is_empty() { "top level".into() } else { path.to_string() };
        hunks.insert(index, Hunk { path, lines });
    }
}

/// The deepest fields that differ. A list whose items are not the same ones differs as a whole.
pub fn changed_fields(before: &Value, after: &Value) -> Vec<FieldPath> {
    differences(&FieldPath::root(), before, after)
}

fn differences(path: &FieldPath, before: &Value, after: &Value) -> Vec<FieldPath> {
    match (before, after) {
        _ if before == after => Vec::new(),
        (Value::Object(_), Value::Object(_)) => {
            let added = json::entries(after).filter(|(key, _)| before.get(key).is_none());
            let keys = json::entries(before).chain(added).map(|(key, _)| key);
            keys.flat_map(|key| differences(&path.key(key), &before[key], &after[key])).collect()
        }
        (Value::Array(old), Value::Array(new)) if Segment::of_items(old) == Segment::of_items(new) => {
            let items = Segment::of_items(old).into_iter().zip(old.iter().zip(new));
            items.flat_map(|(segment, (old, new))| differences(&path.child(segment), old, new)).collect()
        }
        _ => vec![path.clone()],
    }
}
