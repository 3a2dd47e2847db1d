//! Small helpers over JSON values.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The items of a list; none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The entries of a map; none for anything else.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The items of a list, or the values of a map.
pub fn children(value: &Value) -> impl Iterator<Item = &Value> {
    items(value).iter().chain(entries(value).map(|(_, child)| child))
}

pub fn children_mut(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    }
}

pub fn has_null(value: &Value) -> bool {
    value.is_null() || children(value).any(has_null)
}

/// The keys of every map in a value, at any depth.
pub fn keys(value: &Value) -> Vec<&str> {
    entries(value).map(|(key, _)| key.as_str()).chain(children(value).flat_map(keys)).collect()
}

/// The keys that either of two maps has.
pub fn keys_of_either<'a>(a: &'a Value, b: &'a Value) -> BTreeSet<&'a String> {
    entries(a).chain(entries(b)).map(|(key, _)| key).collect()
}

/// The labels of an object or a Pod template; none if one of them is not a string.
pub fn labels(object: &Value) -> BTreeMap<String, String> {
    BTreeMap::deserialize(&object["metadata"]["labels"]).unwrap_or_default()
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][key].as_str()
}

/// The value under these keys, or null.
pub fn at<'a>(root: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().fold(root, |node, key| &node[key])
}

/// The text of a string; empty for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A string, number or boolean as text.
pub fn scalar_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    }
}

/// A whole number loses its fraction on the way to the server: `1.0` is `1`.
pub fn number(value: f64) -> Value {
    value.to_string().parse::<i64>().map_or(value.into(), Value::from)
}

/// Sets the field at `keys`, making maps on the way. Unlike indexing, it cannot panic.
pub fn set(root: &mut Value, keys: &[&str], value: Value) {
    let Some((key, rest)) = keys.split_first() else { return *root = value };
    if !root.is_object() {
        *root = Value::Object(Map::new());
    }
    set(&mut root[*key], rest, value);
}

/// Removes and returns the field at `keys`.
pub fn remove(root: &mut Value, keys: &[&str]) -> Option<Value> {
    let (last, parents) = keys.split_last()?;
    parents.iter().try_fold(root, |node, key| node.get_mut(key))?.as_object_mut()?.remove(*last)
}

/// Parses a map without the field at `keys`, which saves building it. Each parent of that field must be a map.
pub fn parse_without(text: &str, keys: &[&str]) -> serde_json::Result<Value> {
    Without(keys).deserialize(&mut serde_json::Deserializer::from_str(text))
}

struct Without<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Without<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Without<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            let value = match self.0 {
                [last] if key == *last => {
                    entries.next_value::<IgnoredAny>()?;
                    continue;
                }
                [first, rest @ ..] if key == *first => entries.next_value_seed(Without(rest))?,
                _ => entries.next_value()?,
            };
            map.insert(key, value);
        }
        Ok(map.into())
    }
}

/// The keys and indexes of a JSON pointer.
pub fn pointer_keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"))
}

/// Whether a character is changed by YAML, or steers a terminal, although JSON leaves it raw.
pub fn needs_escape(c: char) -> bool {
    matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Makes serialised JSON safe to read as YAML, which is how the server reads an apply, and safe to print.
pub fn escape(json: String) -> String {
    if !json.contains(needs_escape) {
        return json;
    }
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        if needs_escape(c) {
            out += &format!("\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out
}

/// Compact JSON with [`escape`] applied.
pub fn encode(value: &impl Serialize) -> String {
    escape(serde_json::to_string(value).unwrap_or_default())
}

/// As Helm merges values files: a null is kept, since it removes a default of the chart later.
pub fn overlay(old: &mut Value, new: Value) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in new {
                overlay(old.entry(key).or_insert(Value::Null), value);
            }
        }
        (old, new) => *old = new,
    }
}
