//! The `fieldsV1` trees of `managedFields`.
//!
//! A key is `f:NAME` for a field of a map, `k:{…}` for the list item with those keys, `v:VALUE` for an item of a set,
//! or `.` for the container itself. A node with no children is owned whole.

use serde_json::{Value, json};

use crate::model::{Edit, FieldPath, Live, ManagedEntry, Segment, json};
use crate::ssa::takeover::HANDOVER;

pub fn field<'a>(tree: &'a Value, name: &str) -> &'a Value {
    &tree[format!("f:{name}")]
}

/// The children of a node, without `.`.
pub fn children(tree: &Value) -> impl Iterator<Item = (&String, &Value)> {
    json::entries(tree).filter(|(key, _)| *key != ".")
}

/// The node of one list item, or null.
pub fn item<'a>(tree: &'a Value, item: &Value) -> &'a Value {
    item_key(tree, item).map_or(&Value::Null, |key| &tree[key])
}

/// All that some entries own.
pub fn union<'a>(entries: impl Iterator<Item = &'a ManagedEntry>) -> Value {
    let mut all = json!({});
    entries.for_each(|entry| add(&mut all, &entry.fields()));
    all
}

pub fn add(tree: &mut Value, other: &Value) {
    let Value::Object(tree) = tree else { return };
    for (key, node) in json::entries(other) {
        add(tree.entry(key).or_insert(json!({})), node);
    }
}

pub fn subtract(tree: &mut Value, other: &Value) {
    let Value::Object(tree) = tree else { return };
    for (key, node) in json::entries(other) {
        let Some(own) = tree.get_mut(key) else { continue };
        let was_leaf = is_leaf(own);
        subtract(own, node);
        // A node left without children would mean that it is owned whole.
        if is_leaf(node) || is_leaf(own) && !was_leaf {
            tree.remove(key);
        }
    }
}

/// A tree that has only `node`, under these field names.
pub fn nest(names: &[&str], node: Value) -> Value {
    names.iter().rev().fold(node, |node, name| json!({format!("f:{name}"): node}))
}

/// The part of `tree` at and below one place of `object`, still from the root.
pub fn branch(tree: &Value, object: &Value, path: &[Segment]) -> Option<Value> {
    let (key, inner) = match path.first() {
        None => return Some(tree.clone()),
        Some(Segment::Key(name)) => (format!("f:{name}"), &object[name]),
        Some(Segment::Index(index)) => (item_key(tree, &object[index])?.clone(), &object[index]),
        Some(Segment::Item { .. }) => return None,
    };
    let below = branch(tree.get(&key)?, inner, &path[1..])?;
    Some(json!({key: below}))
}

/// A single field or a whole list item, as a tree from the root.
pub struct Part {
    pub tree: Value,
    pub is_item: bool,
}

pub fn parts(tree: &Value) -> Vec<Part> {
    let of_child = |(key, node): (&String, &Value)| {
        let is_item = !key.starts_with("f:") && node.get(".").is_some();
        let below = if is_item || is_leaf(node) { vec![Part { tree: node.clone(), is_item }] } else { parts(node) };
        below.into_iter().map(|part| Part { tree: json!({key: part.tree}), ..part }).collect::<Vec<_>>()
    };
    children(tree).flat_map(of_child).collect()
}

/// The values of `object` that `tree` lists.
pub fn extract(tree: &Value, object: &Value) -> Value {
    match object {
        _ if is_leaf(tree) => object.clone(),
        Value::Array(items) => {
            items.iter().filter_map(|one| Some(extract(tree.get(item_key(tree, one)?)?, one))).collect()
        }
        Value::Object(map) => map
            .iter()
            .filter_map(|(name, value)| Some((name.clone(), extract(tree.get(format!("f:{name}"))?, value))))
            .collect(),
        _ => object.clone(),
    }
}

fn is_leaf(node: &Value) -> bool {
    node.as_object().is_some_and(serde_json::Map::is_empty)
}

fn item_key<'a>(tree: &'a Value, item: &Value) -> Option<&'a String> {
    children(tree).map(|(key, _)| key).find(|key| ItemKey::parse(key).is_some_and(|key| key.matches(item)))
}

/// What tells one list item from the others.
pub enum ItemKey {
    Fields(Value),
    Value(Value),
}

impl ItemKey {
    pub fn parse(key: &str) -> Option<Self> {
        match key.split_at_checked(2)? {
            ("k:", fields) => serde_json::from_str(fields).ok().map(Self::Fields),
            ("v:", value) => serde_json::from_str(value).ok().map(Self::Value),
            _ => None,
        }
    }

    /// A key field that the item leaves out counts as its default, which among built-in kinds is TCP or empty.
    pub fn matches(&self, item: &Value) -> bool {
        match self {
            Self::Value(value) => value == item,
            Self::Fields(fields) => json::entries(fields)
                .all(|(name, value)| item.get(name).map_or(value == "TCP" || value == "", |given| given == value)),
        }
    }

    fn segment(&self) -> Segment {
        let (field, value) = match self {
            Self::Fields(fields) => json::entries(fields).next().map_or(("", fields), |(name, value)| (name, value)),
            Self::Value(value) => ("value", value),
        };
        Segment::Item { field: field.into(), value: json::scalar_text(value).unwrap_or_default().into() }
    }
}

/// The fields of others whose value a write changes, by manager.
pub fn undone_edits(live: &Live, before: &Value, after: &Value, spared: impl Fn(&ManagedEntry) -> bool) -> Vec<Edit> {
    let others =
        live.meta.managed_fields.iter().filter(|entry| !entry.is_ours() && entry.manager != HANDOVER && !spared(entry));
    let edit = |entry: &ManagedEntry| {
        let mut fields = Vec::new();
        changed_leaves(&entry.fields(), before, after, &FieldPath::root(), &mut fields);
        Edit { manager: entry.manager.clone(), time: entry.time, fields }
    };
    others.map(edit).filter(|edit| !edit.fields.is_empty()).collect()
}

fn changed_leaves(tree: &Value, before: &Value, after: &Value, path: &FieldPath, found: &mut Vec<String>) {
    if before == after {
        return;
    }
    if is_leaf(tree) {
        return found.push(path.to_string());
    }
    for (key, node) in children(tree) {
        if let Some(name) = key.strip_prefix("f:") {
            changed_leaves(node, &before[name], &after[name], &path.key(name), found);
        } else if let Some(key) = ItemKey::parse(key) {
            let [before, after] = [before, after]
                .map(|list| json::items(list).iter().find(|item| key.matches(item)).unwrap_or(&Value::Null));
            changed_leaves(node, before, after, &path.child(key.segment()), found);
        }
    }
}
