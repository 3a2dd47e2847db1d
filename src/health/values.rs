//! The values that an expression reads, in words, to explain a verdict.

use serde_json::Value;

use super::verdict::explanation;
use crate::expr::Predicate;
use crate::kinds::conditions::condition;
use crate::model::words::{count, quoted};
use crate::model::{FieldPath, GroupKind, Segment, json};

/// A longer text is not quoted. It is not cut either, since half a secret would escape its mask.
const LONGEST_TEXT: usize = 300;

/// What is said of a field that is not set.
#[derive(Clone, Copy, PartialEq)]
pub enum Unset {
    Named,
    /// Unless no field is set.
    LeftOut,
}

/// The present value of what an expression reads, in words.
pub fn read_by(predicate: &Predicate, object: &Value, unset: Unset) -> String {
    let mut found = Vec::new();
    for path in predicate.reads() {
        // A condition is shown whole, for the sake of its message.
        let (value, text) = match path.0.get(2) {
            Some(Segment::Item { value: name, .. }) => {
                let found = condition(object, name);
                (found, format!("the condition {name} is {}", found.map_or("not set".into(), of_condition)))
            }
            _ => (path.get(object), format!("{path} is {}", describe(path, object))),
        };
        if !found.contains(&(value.is_some(), text.clone())) {
            found.push((value.is_some(), text));
        }
    }
    if unset == Unset::LeftOut && found.iter().any(|(is_set, _)| *is_set) {
        found.retain(|(is_set, _)| *is_set);
    }
    found.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(", ")
}

fn of_condition(condition: &Value) -> String {
    format!("{} ({})", json::scalar_text(&condition["status"]).unwrap_or_default(), explanation(condition))
}

fn describe(path: &FieldPath, object: &Value) -> String {
    match path.get(object) {
        None => "not set".into(),
        Some(_) if GroupKind::of(object).is_secret() => "set".into(),
        Some(Value::String(text)) if text.len() > LONGEST_TEXT => "a long text".into(),
        Some(Value::String(text)) => quoted(text),
        Some(Value::Array(items)) if !items.is_empty() && items.iter().all(|item| item["status"].is_string()) => {
            let state = |item: &Value| format!("{}={}", json::text(&item["type"]), json::text(&item["status"]));
            format!("[{}]", items.iter().map(state).collect::<Vec<_>>().join(", "))
        }
        Some(Value::Array(items)) => format!("a list of {}", count(items.len(), "item")),
        Some(Value::Object(fields)) => format!("a map of {}", count(fields.len(), "field")),
        Some(scalar) => scalar.to_string(),
    }
}
