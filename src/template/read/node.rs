//! A document as it was written: values that know their position, and what the parsers share to build them.

use std::sync::Arc;

use serde_json::Value;

use crate::model::limits::{Budget, Cost};
use crate::model::{Code, Extent, Origin, Places, Problem, SourceFile};

#[derive(Clone, Debug)]
pub struct Node {
    pub extent: Extent,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// A string with no quotes or tag, where a whole expression keeps its type.
    Bare(String),
    Scalar(Value),
    List(Vec<Node>),
    /// No key occurs twice.
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_start: u32,
    /// It came from a `<<` key.
    pub merged: bool,
    pub value: Node,
}

impl Entry {
    /// From the key to the end of the value; the key alone if the value is an alias of something earlier.
    pub fn extent(&self) -> Extent {
        let key_end = self.key_start.saturating_add(self.key.len() as u32);
        Extent { start: self.key_start, end: self.value.extent.end.max(key_end) }
    }
}

/// How much there is of a node.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub cost: Cost,
    pub depth: usize,
}

impl Node {
    /// A value that an expression made, all of it located at the expression.
    pub fn from_value(value: Value, extent: Extent) -> Self {
        let child = |value| Self::from_value(value, extent);
        let entry = |(key, value)| Entry { key, key_start: extent.start, merged: false, value: child(value) };
        let content = match value {
            Value::Array(items) => Content::List(items.into_iter().map(child).collect()),
            Value::Object(map) => Content::Map(map.into_iter().map(entry).collect()),
            scalar => Content::Scalar(scalar),
        };
        Self { extent, content }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.content {
            Content::Bare(text) | Content::Scalar(Value::String(text)) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Value::Null))
    }

    /// The items of a list; none for anything else.
    pub fn items(&self) -> &[Self] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }

    /// The entries of a map; none for anything else.
    pub fn entries(&self) -> &[Entry] {
        if let Content::Map(entries) = &self.content { entries } else { &[] }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Self> {
        match &mut self.content {
            Content::List(items) => items.iter_mut().collect(),
            Content::Map(entries) => entries.iter_mut().map(|entry| &mut entry.value).collect(),
            _ => Vec::new(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Content::Map(entries) = &mut self.content else { return None };
        entries.iter_mut().find(|entry| entry.key == key).map(|entry| &mut entry.value)
    }

    pub fn text_at(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn remove(&mut self, key: &str) -> Option<Self> {
        let Content::Map(entries) = &mut self.content else { return None };
        Some(entries.remove(entries.iter().position(|entry| entry.key == key)?).value)
    }

    pub fn size(&self) -> Size {
        let text = self.as_str().unwrap_or_default();
        let is_map = matches!(self.content, Content::Map(_));
        let mut size = Size { cost: Cost::VALUE + Cost::MAP * is_map.into() + Cost::BYTE * text.len(), depth: 0 };
        let items = self.items().iter().map(|item| ("", item));
        for (key, child) in items.chain(self.entries().iter().map(|entry| (&*entry.key, &entry.value))) {
            let Size { cost, depth } = child.size();
            size = Size { cost: size.cost + Cost::BYTE * key.len() + cost, depth: size.depth.max(depth + 1) };
        }
        size
    }

    pub fn to_value(&self) -> Value {
        self.clone().into_value(&mut Places::default())
    }

    /// The plain value, and beside it where its fields were written.
    pub fn split(self, file: &Arc<SourceFile>) -> (Value, Origin) {
        let mut places = Places::default();
        let value = places.record("", self.extent, |places| self.into_value(places));
        (value, Origin::new(file, places))
    }

    fn into_value(self, places: &mut Places) -> Value {
        match self.content {
            Content::Bare(text) => text.into(),
            Content::Scalar(value) => value,
            Content::List(items) => {
                items.into_iter().map(|item| places.record("", item.extent, |places| item.into_value(places))).collect()
            }
            Content::Map(entries) => {
                let field = |entry: Entry| {
                    let value = places.record(&entry.key, entry.extent(), |places| entry.value.into_value(places));
                    (entry.key, value)
                };
                Value::Object(entries.into_iter().map(field).collect())
            }
        }
    }
}

/// A file with more warnings than this has one mistake many times over.
pub const MAX_WARNINGS: usize = 100;

/// A problem and its bytes in the file. It gets its line and excerpt once the file's secrets are known.
pub type RawProblem = (Extent, Problem);

pub struct Reader<'a> {
    pub text: &'a str,
    pub budget: &'a Budget,
    pub warnings: Vec<RawProblem>,
    /// Text that is in no document, so that a secret in it would not be found there.
    pub ignored: Vec<Extent>,
}

impl Reader<'_> {
    /// Warns that something is read otherwise than it looks.
    pub fn warn(&mut self, at: Extent, message: impl Into<String>, hint: &str) {
        let problem = match self.warnings.len() {
            ..MAX_WARNINGS => Problem::new(Code::AmbiguousInput, message).hint(hint),
            MAX_WARNINGS => Problem::new(Code::AmbiguousInput, "this file has more warnings, which are not shown"),
            _ => return,
        };
        self.warnings.push((at, problem));
    }

    /// A map in which the last of equal keys wins.
    pub fn map(&mut self, mut entries: Vec<Entry>) -> Content {
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|later, kept| {
            if later.key != kept.key {
                return false;
            }
            if !kept.merged {
                self.warn_of_duplicate(kept, later);
            }
            std::mem::swap(later, kept);
            true
        });
        entries.shrink_to_fit();
        Content::Map(entries)
    }

    fn warn_of_duplicate(&mut self, earlier: &Entry, later: &Entry) {
        let at = earlier.extent();
        let key = &earlier.key;
        if later.merged {
            self.warn(at, format!("`{key}` is overridden by the `<<` after it"), "move the `<<` line above it");
        } else {
            let hint = "remove one of them; if they belong to two objects, put a `---` line between those";
            self.warn(at, format!("`{key}` is given again later, so this value is ignored"), hint);
        }
        self.ignored.push(earlier.value.extent);
    }
}
