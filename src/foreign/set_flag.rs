//! Helm's `--set`, `--set-string` and `--set-file`.

use std::iter::Peekable;
use std::str::Chars;

use json_patch::jsonptr::PointerBuf;
use serde_json::{Map, Value};

/// Helm has the same limit.
const LONGEST_LIST: usize = 65_536;

/// Sets what `PATH=VALUE` or `PATH={A,B}` says, and returns the JSON pointer of that. `convert` makes a value of a text.
/// `None` if Helm would refuse it.
pub fn assign(values: &mut Value, assignment: &str, convert: &dyn Fn(String) -> Option<Value>) -> Option<String> {
    let chars = &mut assignment.chars().peekable();
    let mut pointer = PointerBuf::new();
    let mut place = values;
    let mut separator = '.';
    while separator != '=' {
        if separator == '[' {
            let index = until(chars, "]").0.parse::<usize>().ok().filter(|index| *index <= LONGEST_LIST)?;
            if !place.is_array() {
                *place = Value::Array(Vec::new());
            }
            let items = place.as_array_mut()?;
            items.resize(items.len().max(index + 1), Value::Null);
            pointer.push_back(index);
            place = &mut items[index];
            separator = chars.next().filter(|next| "=[.".contains(*next))?;
        } else {
            let (key, end) = until(chars, "=[.");
            if !place.is_object() {
                *place = Map::new().into();
            }
            pointer.push_back(key.as_str());
            place = place.as_object_mut()?.entry(key).or_insert(Value::Null);
            separator = end?;
        }
    }
    if chars.next_if_eq(&'{').is_none() {
        *place = convert(until(chars, "").0)?;
        return Some(pointer.to_string());
    }
    let mut items = Vec::new();
    loop {
        let (item, end) = until(chars, ",}");
        items.push(convert(item)?);
        if end? == '}' {
            *place = items.into();
            return Some(pointer.to_string());
        }
    }
}

/// As `--set` reads a value.
pub fn typed(text: String) -> Value {
    match &*text.to_lowercase() {
        "true" => true.into(),
        "false" => false.into(),
        "null" => Value::Null,
        word if word == "0" || !word.starts_with('0') => word.parse::<i64>().map_or(text.into(), Value::from),
        _ => text.into(),
    }
}

/// The text up to one of these characters, and that. A backslash takes the next character as it is.
fn until(chars: &mut Peekable<Chars>, ends: &str) -> (String, Option<char>) {
    let mut text = String::new();
    while let Some(c) = chars.next() {
        match c {
            '\\' => text.extend(chars.next()),
            _ if ends.contains(c) => return (text, Some(c)),
            _ => text.push(c),
        }
    }
    (text, None)
}
