//! The strings, numbers and booleans of an object, each with its path.

use serde_json::Value;

use super::{FieldPath, Segment, json};

#[derive(Debug)]
pub struct Scalar {
    pub path: FieldPath,
    /// The path as text.
    pub field: String,
    pub text: String,
}

impl Scalar {
    pub fn all_in(object: &Value) -> Vec<Self> {
        let mut found = Vec::new();
        collect(object, &mut FieldPath::root(), &mut found);
        found
    }

    /// The same scalars, in the same order, to be changed.
    pub fn values_in(object: &mut Value) -> Vec<&mut Value> {
        match object {
            Value::Null => Vec::new(),
            Value::Array(items) => items.iter_mut().flat_map(Self::values_in).collect(),
            Value::Object(map) => map.values_mut().flat_map(Self::values_in).collect(),
            scalar => vec![scalar],
        }
    }

    /// Whether it lies under this top-level key.
    pub fn is_under(&self, key: &str) -> bool {
        matches!(self.path.0.first(), Some(Segment::Key(first)) if first == key)
    }
}

fn collect(node: &Value, path: &mut FieldPath, found: &mut Vec<Scalar>) {
    if let Some(text) = json::scalar_text(node) {
        return found.push(Scalar { path: path.clone(), field: path.to_string(), text: text.into() });
    }
    let items = Segment::of_items(json::items(node)).into_iter().zip(json::items(node));
    for (segment, child) in items.chain(json::entries(node).map(|(key, child)| (Segment::Key(key.clone()), child))) {
        path.0.push(segment);
        collect(child, path, found);
        path.0.pop();
    }
}
