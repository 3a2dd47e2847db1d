//! The fields that a field manager owns: the `fieldsV1` of a `managedFields` entry.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{FieldPath, ManagedEntry, Segment, json};

/// The key that stands for the map or list item itself.
const ITSELF: &str = ".";

/// A tree. A key is `f:NAME` for a field of a map, `k:{…}` for the list item with those keys, or `v:VALUE` for an item
/// of a set. A node with no key at all is a leaf, and is owned whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FieldSet(BTreeMap<String, FieldSet>);

/// The single fields and the whole list items of a set, each as a set from the root.
#[derive(Default)]
pub struct Parts {
    pub fields: Vec<FieldSet>,
    pub items: Vec<FieldSet>,
}

impl FieldSet {
    pub fn of(entry: &ManagedEntry) -> Self {
        serde_json::from_str(entry.fields_v1()).unwrap_or_default()
    }

    /// All that some entries own.
    pub fn union<'a>(entries: impl Iterator<Item = &'a ManagedEntry>) -> Self {
        let mut all = Self::default();
        for entry in entries {
            all.add(&Self::of(entry));
        }
        all
    }

    /// Only the field at this path.
    pub fn leaf_at(path: &[&str]) -> Self {
        Self::default().under(path)
    }

    /// A map and each of its fields.
    pub fn whole_map(map: &Value) -> Self {
        let keys = json::entries(map).map(|(name, _)| field_key(name)).chain([ITSELF.into()]);
        Self(keys.map(|key| (key, Self::default())).collect())
    }

    /// This set, moved down to the field at `path`.
    pub fn under(self, path: &[&str]) -> Self {
        path.iter().rev().fold(self, |inner, name| Self::single(field_key(name), inner))
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        self.0.get(&field_key(name))
    }

    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, name| node.field(name))
    }

    /// What is owned of one item of a list.
    pub fn item(&self, item: &Value) -> Option<&Self> {
        self.item_entry(item).map(|(_, node)| node)
    }

    /// The owned items of a list.
    pub fn items(&self) -> impl Iterator<Item = (ItemKey, &Self)> {
        self.keyed().filter_map(|(key, node)| Some((ItemKey::parse(key)?, node)))
    }

    pub fn children(&self) -> impl Iterator<Item = Child<'_>> {
        self.keyed().map(|(key, owned)| Child { key, owned })
    }

    /// Makes `owned` what this set has of a child of another.
    pub fn insert(&mut self, child: &Child, owned: Self) {
        self.0.insert(child.key.into(), owned);
    }

    pub fn own_itself(&mut self) {
        self.0.insert(ITSELF.into(), Self::default());
    }

    /// How many fields or items are owned at this level.
    pub fn child_count(&self) -> usize {
        self.keyed().count()
    }

    /// Whether this is a list whose items are owned one by one.
    pub fn has_items(&self) -> bool {
        self.keyed().any(|(key, _)| field_name(key).is_none())
    }

    /// For a whole entry, where no key means that nothing is owned.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_leaf(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the map or list item itself is owned, and not only fields within it.
    pub fn owns_itself(&self) -> bool {
        self.is_leaf() || self.0.contains_key(ITSELF)
    }

    pub fn add(&mut self, other: &Self) {
        for (key, node) in &other.0 {
            self.0.entry(key.clone()).or_default().add(node);
        }
    }

    pub fn subtract(&mut self, other: &Self) {
        for (key, node) in &other.0 {
            let Some(own) = self.0.get_mut(key) else { continue };
            let was_leaf = own.is_leaf();
            own.subtract(node);
            // A node left without children would mean that it is owned whole.
            if node.is_leaf() || own.is_leaf() && !was_leaf {
                self.0.remove(key);
            }
        }
    }

    pub fn remove_field(&mut self, name: &str) -> Option<Self> {
        self.0.remove(&field_key(name))
    }

    /// Whether it has the field at `path` of `object`, a part of that, or all of a value that holds it.
    pub fn covers(&self, object: &Value, path: &[Segment]) -> bool {
        let (node, inner) = match path.first() {
            None => return true,
            Some(Segment::Key(name)) => (self.field(name), &object[name]),
            Some(Segment::Index(index)) => (self.item(&object[index]), &object[index]),
            Some(Segment::Item { .. }) => return false,
        };
        node.is_some_and(|node| node.is_leaf() || node.covers(inner, &path[1..]))
    }

    /// The part of this set at and below one path of `object`, still from the root.
    pub fn branch(&self, object: &Value, path: &[Segment]) -> Option<Self> {
        let ((key, node), inner) = match path.first() {
            None => return Some(self.clone()),
            Some(Segment::Key(name)) => (self.0.get_key_value(&field_key(name))?, &object[name]),
            Some(Segment::Index(index)) => (self.item_entry(&object[index])?, &object[index]),
            Some(Segment::Item { .. }) => return None,
        };
        Some(Self::single(key.clone(), node.branch(inner, &path[1..])?))
    }

    pub fn parts(&self) -> Parts {
        let mut parts = Parts::default();
        for (key, node) in self.keyed() {
            let wrap = |inner| Self::single(key.clone(), inner);
            if field_name(key).is_none() && node.0.contains_key(ITSELF) {
                parts.items.push(wrap(node.clone()));
            } else if node.is_leaf() {
                parts.fields.push(wrap(node.clone()));
            } else {
                let below = node.parts();
                parts.fields.extend(below.fields.into_iter().map(wrap));
                parts.items.extend(below.items.into_iter().map(wrap));
            }
        }
        parts
    }

    /// The owned values of `object`.
    pub fn extract(&self, object: &Value) -> Value {
        match object {
            _ if self.is_leaf() => object.clone(),
            Value::Array(items) => items.iter().filter_map(|item| Some(self.item(item)?.extract(item))).collect(),
            Value::Object(map) => {
                map.iter().filter_map(|(name, value)| Some((name.clone(), self.field(name)?.extract(value)))).collect()
            }
            _ => object.clone(),
        }
    }

    /// The owned fields at and below `path` whose value differs between two states.
    pub fn changed(&self, path: &FieldPath, before: &Value, after: &Value) -> Vec<FieldPath> {
        if before == after {
            return Vec::new();
        }
        if self.is_leaf() {
            return vec![path.clone()];
        }
        let mut changed = Vec::new();
        for (key, node) in self.keyed() {
            if let Some(name) = field_name(key) {
                changed.extend(node.changed(&path.key(name), &before[name], &after[name]));
            } else if let Some(key) = ItemKey::parse(key) {
                changed.extend(node.changed(&path.child(key.segment()), key.find(before), key.find(after)));
            }
        }
        changed
    }

    fn single(key: String, node: Self) -> Self {
        Self([(key, node)].into())
    }

    fn keyed(&self) -> impl Iterator<Item = (&String, &Self)> {
        self.0.iter().filter(|(key, _)| *key != ITSELF)
    }

    fn item_entry(&self, item: &Value) -> Option<(&String, &Self)> {
        self.keyed().find(|(key, _)| ItemKey::parse(key).is_some_and(|key| key.matches(item)))
    }
}

/// One field or item of a set.
pub struct Child<'a> {
    key: &'a str,
    pub owned: &'a FieldSet,
}

impl Child<'_> {
    /// Its value in the map or list `parent`, with its key or index there.
    pub fn find<'v>(&self, parent: &'v Value) -> Option<(Segment, &'v Value)> {
        if let Some(name) = field_name(self.key) {
            return Some((Segment::Key(name.into()), parent.get(name)?));
        }
        let key = ItemKey::parse(self.key)?;
        json::items(parent).iter().enumerate().find(|(_, it)| key.matches(it)).map(|(at, it)| (Segment::Index(at), it))
    }

    /// What another set has of it.
    pub fn within<'s>(&self, parent: &'s FieldSet) -> Option<&'s FieldSet> {
        parent.0.get(self.key)
    }

    /// As diffs print it.
    pub fn segment(&self) -> Segment {
        let name = || Segment::Key(field_name(self.key).unwrap_or(self.key).into());
        ItemKey::parse(self.key).map_or_else(name, |key| key.segment())
    }
}

fn field_key(name: &str) -> String {
    ["f:", name].concat()
}

fn field_name(key: &str) -> Option<&str> {
    key.strip_prefix("f:")
}

/// What tells one list item from the others.
pub enum ItemKey {
    Fields(Value),
    Value(Value),
}

impl ItemKey {
    fn parse(key: &str) -> Option<Self> {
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

    /// This item in a list, or null.
    fn find<'a>(&self, list: &'a Value) -> &'a Value {
        json::items(list).iter().find(|item| self.matches(item)).unwrap_or(&Value::Null)
    }

    fn segment(&self) -> Segment {
        let (field, value) = match self {
            Self::Fields(fields) => json::entries(fields).next().map_or(("", fields), |(name, value)| (name, value)),
            Self::Value(value) => ("value", value),
        };
        Segment::Item { field: field.into(), value: json::scalar_text(value).unwrap_or_default().into() }
    }
}
