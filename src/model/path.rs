//! The path of a field inside an object, and the scalars of an object with their paths.

use std::collections::HashMap;
use std::fmt;

use serde_json::Value;

use super::json;

/// A path such as `spec.containers[name=web].ports[0]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldPath(pub Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Segment {
    Key(String),
    Index(usize),
    /// The list item whose `field` has `value`.
    Item {
        field: String,
        value: String,
    },
}

impl FieldPath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn of(keys: &[&str]) -> Self {
        Self(keys.iter().map(|key| Segment::Key((*key).into())).collect())
    }

    pub fn child(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn key(&self, key: &str) -> Self {
        self.child(Segment::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.child(Segment::Index(index))
    }

    /// Its text, with `[]` in place of each item of a list.
    pub fn for_any_item(&self) -> String {
        let part = |segment: &Segment| if let Segment::Key(key) = segment { format!(".{key}") } else { "[]".into() };
        self.0.iter().map(part).collect::<String>().trim_start_matches('.').into()
    }

    pub fn parent(&self) -> Self {
        Self(self.0.split_last().map_or(&[][..], |(_, above)| above).into())
    }

    /// The key of the map that holds its last field, or of the list that this map is an item of.
    pub fn parent_key(&self) -> &str {
        let mut above = self.0.iter().rev().skip(1);
        above.find_map(|it| if let Segment::Key(key) = it { Some(key.as_str()) } else { None }).unwrap_or_default()
    }

    /// Reads the forms that the API server uses in errors: `a.b[0]`, `data[a.txt]`, `.a[name="x",port=1]`.
    pub fn parse(text: &str) -> Self {
        let mut segments = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            if let Some(inner) = rest.strip_prefix('[') {
                let (inside, after) = inner.split_once(']').unwrap_or((inner, ""));
                segments.push(Segment::bracketed(inside));
                rest = after;
            } else {
                let name = rest.strip_prefix('.').unwrap_or(rest);
                let (key, after) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
                if !key.is_empty() {
                    segments.push(Segment::Key(key.into()));
                }
                rest = after;
            }
        }
        Self(segments)
    }

    /// The longest start of this path that `root` has, in keys and indexes only.
    pub fn resolve(&self, root: &Value) -> Self {
        let mut found = Vec::new();
        let mut node = root;
        for segment in &self.0 {
            let Some((concrete, child)) = segment.find(node) else { break };
            found.push(concrete);
            node = child;
        }
        Self(found)
    }

    pub fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |node, segment| Some(segment.find(node)?.1))
    }

    pub fn get_mut<'a>(&self, root: &'a mut Value) -> Option<&'a mut Value> {
        self.0.iter().try_fold(root, |node, segment| match segment.find(node)?.0 {
            Segment::Key(key) => node.get_mut(key),
            Segment::Index(index) => node.get_mut(index),
            Segment::Item { .. } => None,
        })
    }
}

impl Segment {
    /// Names each item of a list by its `name` if no other item shares it, else by its index.
    pub fn of_items(list: &[Value]) -> Vec<Self> {
        let mut uses = HashMap::<&str, usize>::new();
        for name in list.iter().filter_map(|item| item["name"].as_str()) {
            *uses.entry(name).or_default() += 1;
        }
        let segment = |(index, item): (usize, &Value)| match item["name"].as_str() {
            Some(name) if uses.get(name) == Some(&1) => Self::Item { field: "name".into(), value: name.into() },
            _ => Self::Index(index),
        };
        list.iter().enumerate().map(segment).collect()
    }

    /// Whether it names this item of a list. An item of a set of scalars is its own `value`.
    pub fn selects(&self, index: usize, item: &Value) -> bool {
        match self {
            Self::Key(_) => false,
            Self::Index(own) => *own == index,
            Self::Item { field, value } => {
                let named = if field == "value" && !item.is_object() { item } else { &item[field] };
                json::scalar_text(named).is_some_and(|text| text == *value)
            }
        }
    }

    fn bracketed(text: &str) -> Self {
        let first = text.split(',').next().unwrap_or(text);
        match (text.parse(), first.split_once('=')) {
            (Ok(index), _) => Self::Index(index),
            (_, Some((field, value))) => Self::Item { field: field.into(), value: value.trim_matches('"').into() },
            _ => Self::Key(text.trim_matches('"').into()),
        }
    }

    fn find<'a>(&self, node: &'a Value) -> Option<(Self, &'a Value)> {
        match self {
            Self::Key(key) => Some((self.clone(), node.get(key)?)),
            Self::Index(index) if node.is_object() => Self::Key(index.to_string()).find(node),
            Self::Index(index) => Some((self.clone(), node.get(index)?)),
            Self::Item { .. } => {
                let (index, item) = node.as_array()?.iter().enumerate().find(|(at, item)| self.selects(*at, item))?;
                Some((Self::Index(index), item))
            }
        }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_word = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        for (index, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if is_word(key) => write!(f, "{}{key}", if index == 0 { "" } else { "." })?,
                Segment::Key(key) => write!(f, "[{key:?}]")?,
                Segment::Index(item) => write!(f, "[{item}]")?,
                Segment::Item { field, value } => write!(f, "[{field}={value}]")?,
            }
        }
        Ok(())
    }
}

/// A string, a number or a boolean.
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn server_paths_resolve_as_far_as_the_object_goes() {
        let object =
            json!({"spec": {"c": [{"name": "a"}, {"name": "b", "port": 80}]}, "data": {"a.txt": "", "80": ""}});
        for (text, resolved) in [
            ("spec.c[1].port", "spec.c[1].port"),
            (r#".spec.c[name="b"].image"#, "spec.c[1]"),
            (r#".spec.c[port=80,protocol="TCP"]"#, "spec.c[1]"),
            ("data[a.txt]", r#"data["a.txt"]"#),
            ("data[80]", "data.80"),
            ("nothing..[", ""),
        ] {
            assert_eq!(FieldPath::parse(text).resolve(&object).to_string(), resolved, "{text}");
        }
    }
}
