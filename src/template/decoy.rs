//! Look-alikes of secrets. What a chart renders differently with them is what it made of the secrets.

use serde_json::Value;

use super::masked::Masked;
use crate::model::secret_texts::Search;
use crate::model::{Secrets, json};

/// `real`, with a look-alike for each part that its `twin` masks.
pub fn values(real: &Value, twin: &Value, masked: &Masked, secrets: &Secrets) -> Value {
    match real {
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, item)| values(item, &twin[at], masked, secrets)).collect()
        }
        Value::Object(_) => {
            let key = |key: &String| match masked.keys.get(key) {
                Some(shown) if !names_a_field(key, secrets) => text(key, shown),
                _ => key.clone(),
            };
            json::entries(real).map(|(name, child)| (key(name), values(child, &twin[name], masked, secrets))).collect()
        }
        _ if real == twin => real.clone(),
        Value::String(secret) => text(secret, json::text(twin)).into(),
        _ => real.as_i64().map_or_else(|| (real.as_f64().unwrap_or_default() + 1.0).into(), |it| (it ^ 1).into()),
    }
}

/// Whether a key is one like `adminPassword`. It gets no look-alike, since a chart finds the value by it.
pub fn names_a_field(key: &str, secrets: &Secrets) -> bool {
    key.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c)) && !secrets.holds_variable(key, Search::Possible)
}

fn text(real: &str, shown: &str) -> String {
    let prefix = shown.split(Secrets::MASK).next().unwrap_or_default();
    let suffix = shown.rsplit(Secrets::MASK).next().unwrap_or_default();
    match real.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix)) {
        Some(secret) => prefix.chars().chain(secret.chars().map(next)).chain(suffix.chars()).collect(),
        None => real.chars().map(next).collect(),
    }
}

/// Another character of the same sort, so that the text is quoted and folded in the same way, and hex stays hex.
fn next(c: char) -> char {
    match c {
        '9' => '0',
        'f' => 'a',
        'F' => 'A',
        'z' => 'g',
        'Z' => 'G',
        _ if c.is_alphanumeric() => char::from_u32(u32::from(c) + 1).unwrap_or(c),
        _ => c,
    }
}
