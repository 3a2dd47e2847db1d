//! Collects the problems of one object.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::words::type_name;
use crate::model::{Code, FieldPath, Manifest, Problem};

/// The type that a schema asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    String,
    Integer,
    IntegerOrString,
    Quantity,
    Number,
    Boolean,
    List,
    Map,
}

impl Wanted {
    fn description(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Integer => "a whole number",
            Self::IntegerOrString => "a whole number or a string",
            Self::Quantity => "a number or a string",
            Self::Number => "a number",
            Self::Boolean => "true or false",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

pub struct Findings<'a> {
    pub manifest: &'a Manifest,
    pub problems: Vec<Problem>,
    /// Those that the schema has, and whose values break a rule.
    pub invalid_fields: Vec<FieldPath>,
    /// An expression that has failed leaves a null, and has been reported.
    pub excuses_nulls: bool,
}

impl<'a> Findings<'a> {
    pub fn new(manifest: &'a Manifest) -> Self {
        Self { manifest, problems: Vec::new(), invalid_fields: Vec::new(), excuses_nulls: false }
    }

    /// Reports a field that breaks a rule.
    pub fn invalid(&mut self, path: &FieldPath, message: String, hint: Option<String>) {
        self.push(Code::InvalidObject, path, message, hint);
        self.invalid_fields.push(path.clone());
    }

    pub fn unknown_field(&mut self, path: &FieldPath, hint: Option<String>) {
        self.push(Code::InvalidObject, path, format!("unknown field `{path}`"), hint);
    }

    /// `path` is the map that lacks it.
    pub fn missing_field(&mut self, path: &FieldPath, key: &str) {
        if self.excuses_nulls && path.key(key).get(&self.manifest.body).is_some_and(Value::is_null) {
            return;
        }
        self.push(Code::InvalidObject, path, format!("`{}` is required", path.key(key)), None);
        self.invalid_fields.push(path.key(key));
    }

    /// Reports that the object's kind is not served. `key` is the field to correct.
    pub fn unknown_kind(&mut self, key: &str, message: String, hint: Option<String>) {
        self.push(Code::UnknownKind, &FieldPath::of(&[key]), message, hint);
    }

    /// Reports the items of a list that have the same `keys` as an earlier one.
    pub fn duplicates<'v>(
        &mut self,
        items: &'v [Value],
        path: &dyn Fn() -> FieldPath,
        keys: &[&str],
        default: &dyn Fn(&str) -> Option<&'v Value>,
    ) {
        if items.len() < 2 {
            return;
        }
        let mut seen = HashMap::new();
        for (index, item) in items.iter().enumerate() {
            let value = |key: &&str| item.get(key).filter(|value| !value.is_null()).or_else(|| default(key));
            let Some(values) = keys.iter().map(value).collect::<Option<Vec<_>>>() else { continue };
            if let Some(first) = seen.insert(values.clone(), index) {
                let path = path();
                let shared: Vec<_> = keys.iter().zip(values).map(|(key, value)| format!("{key} {value}")).collect();
                let message = format!("`{path}` has two entries with {}", shared.join(" and "));
                let line = self.manifest.locate(&path.index(first)).line;
                self.invalid(&path.index(index), message, Some(format!("remove this one, or the one on line {line}")));
            }
        }
    }

    pub fn wrong_type(&mut self, path: &FieldPath, wanted: Wanted, found: &Value) {
        let takes_text = matches!(wanted, Wanted::String | Wanted::IntegerOrString | Wanted::Quantity);
        let hint = match found {
            Value::Number(_) | Value::Bool(_) if takes_text => Some("put it in quotes"),
            Value::String(text) if text.contains("${{") => Some("expressions work only in a Template and its includes"),
            Value::String(text) if text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok() => {
                Some("leave out the quotes; an expression inside quotes needs `| int` or `| bool`")
            }
            Value::Object(_) if wanted == Wanted::List => Some("start each item with `- `"),
            _ => None,
        };
        let message = format!("`{path}` must be {}, not {}", wanted.description(), type_name(found));
        self.invalid(path, message, hint.map(String::from));
    }

    fn push(&mut self, code: Code, path: &FieldPath, message: String, hint: Option<String>) {
        let message = format!("{} {}: {message}", self.manifest.gvk.kind, self.manifest.name);
        self.problems.push(Problem { hint, ..self.manifest.problem(code, path, message) });
    }
}
