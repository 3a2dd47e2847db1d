//! Replaces secrets with variables, and keeps all other text from being read as an expression.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};

use crate::diff::Exposure;
use crate::model::{FieldPath, Live, SECRET_FIELDS, Secrets, Segment, json};
use crate::ssa;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SecretValues {
    Shown,
    /// Each becomes a required secret variable.
    Replaced,
}

/// The path of a field, and the same path without the secrets that it goes through.
#[derive(Default)]
struct Paths {
    path: FieldPath,
    shown: FieldPath,
}

#[derive(Default)]
pub struct Variables {
    pub declared: Map<String, Value>,
}

impl Variables {
    /// `body`, which is what there is to export of `live`, as the text of a template.
    pub fn extract(&mut self, body: Value, live: &Live, secret_values: SecretValues) -> Value {
        if secret_values == SecretValues::Shown {
            return self.rewrite(&body, &Paths::default(), &Exposure::default(), live);
        }
        let mut annotated = body.clone();
        json::set(&mut annotated, &["metadata", "annotations", SECRET_FIELDS], live.annotation(SECRET_FIELDS).into());
        let mut body = self.rewrite(&body, &Paths::default(), &Exposure::of(&annotated, &ssa::applied(live)), live);
        if live.id.kind.is_secret() {
            let data = json::remove(&mut body, &["data"]).unwrap_or_default();
            for (key, encoded) in json::entries(&data) {
                let is_text = STANDARD.decode(json::text(encoded)).is_ok_and(|bytes| str::from_utf8(&bytes).is_ok());
                let (field, form) = if is_text { ("stringData", "") } else { ("data", ", in base64") };
                let shown = if key.starts_with("${{") { "value" } else { key };
                let name = self.declare(live, shown, "string", format!("{shown} of {}{form}", live.id));
                json::set(&mut body, &[field, key], format!("${{{{ vars.{name} }}}}").into());
            }
        }
        body
    }

    fn rewrite(&mut self, value: &Value, paths: &Paths, secret: &Exposure, live: &Live) -> Value {
        match value {
            Value::Object(map) => {
                let mut rewritten = Map::new();
                for (key, child) in map {
                    let is_secret = secret.keys.contains(key);
                    let written = if is_secret {
                        let description = format!("a key in {} of {}", paths.shown, live.id);
                        format!("${{{{ vars.{} }}}}", self.declare(live, "key", "string", description))
                    } else {
                        escape(key)
                    };
                    let shown = paths.shown.key(if is_secret { Secrets::MASK } else { key });
                    let child = self.rewrite(child, &Paths { path: paths.path.key(key), shown }, secret, live);
                    rewritten.insert(written, child);
                }
                rewritten.into()
            }
            Value::Array(items) => {
                let mut rewritten = Vec::new();
                for (index, (item, segment)) in items.iter().zip(Segment::of_items(items)).enumerate() {
                    let path = paths.path.child(segment.clone());
                    let shown = if secret.has(&path.key("name")) { Segment::Index(index) } else { segment };
                    rewritten.push(self.rewrite(item, &Paths { path, shown: paths.shown.child(shown) }, secret, live));
                }
                rewritten.into()
            }
            scalar if secret.has(&paths.path) => {
                let (kind, filter) = match scalar {
                    Value::Number(_) => ("number", " | typed"),
                    Value::Bool(_) => ("bool", " | typed"),
                    _ => ("string", ""),
                };
                let path = &paths.shown;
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
