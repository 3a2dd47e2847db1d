//! Replaces secrets with variables, and keeps all other text from being read as an expression.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};

use crate::model::{FieldPath, Live, SECRET_FIELDS, Segment, json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SecretValues {
    Shown,
    /// Each becomes a required secret variable.
    Replaced,
}

pub struct Variables {
    secret_values: SecretValues,
    pub declared: Map<String, Value>,
}

impl Variables {
    pub fn new(secret_values: SecretValues) -> Self {
        Self { secret_values, declared: Map::new() }
    }

    /// `body`, which is what there is to export of `live`, as the text of a template.
    pub fn extract(&mut self, body: Value, live: &Live) -> Value {
        if self.secret_values == SecretValues::Shown {
            return self.rewrite(&body, &FieldPath::root(), &HashSet::new(), live);
        }
        let annotation = live.annotation(SECRET_FIELDS);
        let secret_paths = annotation.and_then(|paths| serde_json::from_str(paths).ok()).unwrap_or_default();
        let mut body = self.rewrite(&body, &FieldPath::root(), &secret_paths, live);
        if live.id.kind.is_secret() {
            let data = json::remove(&mut body, &["data"]).unwrap_or_default();
            for (key, encoded) in json::entries(&data) {
                let is_text = STANDARD.decode(json::text(encoded)).is_ok_and(|bytes| str::from_utf8(&bytes).is_ok());
                let (field, form) = if is_text { ("stringData", "") } else { ("data", ", in base64") };
                let name = self.declare(live, key, "string", format!("{key} of {}{form}", live.id));
                json::set(&mut body, &[field, key], format!("${{{{ vars.{name} }}}}").into());
            }
        }
        body
    }

    fn rewrite(&mut self, value: &Value, path: &FieldPath, secret_paths: &HashSet<String>, live: &Live) -> Value {
        match value {
            Value::Object(map) => {
                let entry =
                    |(key, child): (&String, _)| (escape(key), self.rewrite(child, &path.key(key), secret_paths, live));
                Value::Object(map.iter().map(entry).collect())
            }
            Value::Array(items) => {
                let item =
                    |(index, item)| self.rewrite(item, &path.child(Segment::of_item(items, index)), secret_paths, live);
                items.iter().enumerate().map(item).collect()
            }
            scalar if !secret_paths.is_empty() && secret_paths.contains(&path.to_string()) => {
                let (kind, filter) = match scalar {
                    Value::Number(_) => ("number", " | typed"),
                    Value::Bool(_) => ("bool", " | typed"),
                    _ => ("string", ""),
                };
                let name = self.declare(live, descriptive_part(path), kind, format!("{path} of {}", live.id));
                format!("${{{{ vars.{name}{filter} }}}}").into()
            }
            Value::String(text) => escape(text).into(),
            scalar => scalar.clone(),
        }
    }

    /// Declares a required secret variable, and returns its name.
    fn declare(&mut self, live: &Live, field: &str, kind: &str, description: String) -> String {
        let words = format!("{}_{field}", live.id.name).to_ascii_lowercase();
        let words = words.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let stem = if words.starts_with(|c: char| c.is_ascii_digit()) { format!("_{words}") } else { words };
        let mut names = [stem.clone()].into_iter().chain((2..).map(|count| format!("{stem}_{count}")));
        let name = names.find(|name| !self.declared.contains_key(name)).unwrap_or_default();
        self.declared.insert(name.clone(), json!({"secret": true, "type": kind, "description": description}));
        name
    }
}

fn escape(text: &str) -> String {
    text.replace("${{", "$${{")
}

/// `TOKEN` for `env[name=TOKEN].value`, and `url` for `data.url`.
fn descriptive_part(path: &FieldPath) -> &str {
    let part = path.0.iter().rev().find_map(|segment| match segment {
        Segment::Key(key) if key != "value" => Some(key),
        Segment::Item { value, .. } => Some(value),
        _ => None,
    });
    part.map_or("value", String::as_str)
}
