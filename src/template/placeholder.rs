//! Values that stand in for missing secrets and for random ones, where nothing reaches a real cluster.

use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::value_type::Type;

/// With any small letter after it, this is base64 of plain text. So a placeholder is valid as a name, as the `data` of
/// a Secret, and for `b64decode`.
const BLOCK: &str = "bml";
const BLOCKS: usize = 6;

/// The same `seed` gives the same value, and another one most likely another.
pub fn of(kind: Type, seed: &str) -> Value {
    let hash = digest(&SHA256, seed.as_bytes());
    let bytes = &hash.as_ref()[..BLOCKS];
    match kind {
        Type::String => {
            String::from_iter(bytes.iter().map(|byte| format!("{BLOCK}{}", char::from(b'a' + byte % 26)))).into()
        }
        // Fit for a port.
        Type::Integer | Type::Number => (10_000 + u32::from(u16::from_be_bytes([bytes[0], bytes[1]])) % 50_000).into(),
        Type::Boolean => false.into(),
        Type::List => json!([]),
        Type::Map => json!({random(): of(Type::String, seed)}),
    }
}

pub fn text(seed: &str) -> String {
    of(Type::String, seed).as_str().unwrap_or_default().into()
}

/// Whether it is the placeholder of a map, or was merged with one. Such a map has any key that is asked for.
pub fn is_map(value: &Value) -> bool {
    value.as_object().is_some_and(|map| map.contains_key(&random()))
}

pub fn is_one(text: &str) -> bool {
    text.len() == 4 * BLOCKS && text.as_bytes().chunks(4).all(|block| block.starts_with(BLOCK.as_bytes()))
}

/// The JSON pointers of the secrets in `values` that are placeholders, or may be. `redacted` is their masked copy.
pub fn pointers(values: &Value, redacted: &Value) -> Vec<String> {
    let mut pointers = Vec::new();
    for difference in json_patch::diff(values, redacted).iter() {
        let pointer = difference.path();
        let has_one = |text: &str| (0..text.len()).filter_map(|at| text.get(at..at + 4 * BLOCKS)).any(is_one);
        if values.pointer(pointer.as_str()).and_then(Value::as_str).is_none_or(has_one) {
            pointers.push(pointer.to_string());
        }
        pointers.extend(
            pointer.parent().filter(|it| values.pointer(it.as_str()).is_some_and(is_map)).map(ToString::to_string),
        );
    }
    pointers
}

/// Replaces what differs between two renderings of a chart, and as little else as it can.
pub fn replace_random(value: &mut Value, second_render: &Value) {
    match (value, second_render) {
        (value, second_render) if value == second_render => {}
        (Value::Object(fields), Value::Object(others)) => {
            fields.retain(|key, field| others.get(key).inspect(|other| replace_random(field, other)).is_some())
        }
        (Value::Array(items), Value::Array(others)) => {
            for (item, other) in items.iter_mut().zip(others) {
                replace_random(item, other);
            }
        }
        (Value::String(text), Value::String(other)) => {
            let is_edge = |c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c);
            let in_line = |line: &str, other: &str| by_parts(line, other, is_edge, |_, _| random());
            *text = by_parts(text, other, |c| c == '\n', in_line);
        }
        (value @ Value::Number(_), _) => *value = 1.into(),
        _ => {}
    }
}

fn random() -> String {
    format!("{BLOCK}a").repeat(BLOCKS)
}

/// `text`, with `replace` applied to each part that differs from the same part of `other`.
fn by_parts(
    text: &str,
    other: &str,
    is_edge: impl Fn(char) -> bool + Copy,
    replace: impl Fn(&str, &str) -> String,
) -> String {
    if text.matches(is_edge).ne(other.matches(is_edge)) {
        return random();
    }
    let parts = text.split(is_edge).zip(other.split(is_edge)).zip(text.matches(is_edge).chain([""]));
    parts.map(|((part, other), edge)| if part == other { part.into() } else { replace(part, other) } + edge).collect()
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;

    use super::*;
    use crate::model::{Naming, json};

    #[test]
    fn a_text_is_a_name_and_base64_of_text() {
        for seed in 0..200 {
            let value = of(Type::String, &seed.to_string());
            let text = json::text(&value);
            assert!(is_one(text) && Naming::Label.allows(text), "{text}");
            assert!(STANDARD.decode(text).unwrap().iter().all(u8::is_ascii_graphic), "{text}");
        }
    }

    #[test]
    fn only_what_is_random_is_replaced() {
        let x = random();
        for (first, second_render, expected) in [
            (json!("db://u:k3J9@old/db"), json!("db://u:Zq1x@old/db"), json!(format!("db://u:{x}@old/db"))),
            (json!("a: 1\nb: x!y\nc: 2\n"), json!("a: 1\nb: ?-z\nc: 2\n"), json!(format!("a: 1\n{x}\nc: 2\n"))),
            (
                json!({"n": 7, "k1": 1, "s": [true]}),
                json!({"n": 9, "k2": 1, "s": [true]}),
                json!({"n": 1, "s": [true]}),
            ),
        ] {
            let mut value = first;
            replace_random(&mut value, &second_render);
            assert_eq!(value, expected);
        }
    }
}
