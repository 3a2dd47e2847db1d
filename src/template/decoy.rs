//! Look-alikes of secrets. What a chart renders differently with them is what it made of the secrets.

use serde_json::Value;

use super::masked::Masked;
use crate::model::{Secrets, json};

/// `real`, with a look-alike for each part that its `twin` masks.
pub fn values(real: &Value, twin: &Value, masked: &Masked) -> Value {
    match real {
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| values(item, &twin[at], masked)).collect(),
        Value::Object(_) => {
            let key = |key: &String| masked.keys.get(key).map_or(key.clone(), |shown| text(key, shown));
            json::entries(real).map(|(name, child)| (key(name), values(child, &twin[name], masked))).collect()
        }
        _ if real == twin => real.clone(),
        Value::String(secret) => text(secret, json::text(twin)).into(),
        _ => real.as_i64().map_or_else(|| (real.as_f64().unwrap_or_default() + 1.0).into(), |it| (it ^ 1).into()),
    }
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
