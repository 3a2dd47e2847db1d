//! `--var services.web.tag=v2`: one path in a map variable.

use serde_json::Value;

use super::{Type, Variable};
use crate::model::limits::{self, Budget};
use crate::model::words::type_name;
use crate::model::{Code, Problem, json};
use crate::template::masked::Marked;

/// Sets the field at `path`, which is what follows the variable's own name in `name`.
pub fn assign(
    variable: &mut Variable,
    (name, path): (&str, &str),
    text: &Marked,
    source: &str,
    budget: &Budget,
) -> Result<(), Problem> {
    let keys = keys(path);
    let keys: Vec<_> = keys.iter().map(String::as_str).collect();
    let refuse = |why: String| Problem::new(Code::InvalidVariable, format!("{source} cannot set `{name}`: {why}"));
    if keys.contains(&"") || keys.len() > limits::DEPTH {
        return Err(refuse("that is no path".into()).hint(r"join keys with dots, and write a dot in a key as `\.`"));
    }
    let mut map = variable.value.clone().unwrap_or_default();
    if let Some(kind) = variable.kind.filter(|kind| *kind != Type::Map) {
        return Err(refuse(format!("the variable is {}, not a map", kind.description())));
    }
    for parent in (0..keys.len()).map(|length| json::at(&map.value, &keys[..length])) {
        if !parent.is_object() && !parent.is_null() {
            return Err(
                refuse(format!("the path goes through {}", type_name(parent))).hint("set that value as a whole")
            );
        }
    }
    let kind = match Type::of(json::at(&map.value, &keys)) {
        Some(Type::Integer) if Type::Integer.parse(json::text(&text.value), budget).is_none() => Type::Number,
        Some(kind) => kind,
        None => guess(json::text(&text.value)),
    };
    let Marked { value, twin } = variable.parse(name, kind, text, source, budget)?;
    json::set(&mut map.value, &keys, value);
    json::set(&mut map.twin, &keys, twin);
    variable.value = Some(map.replacing(&variable.value.take().unwrap_or_default()));
    Ok(())
}

fn keys(path: &str) -> Vec<String> {
    path.replace(r"\.", "\0").split('.').map(|key| key.replace('\0', ".")).collect()
}

/// For a field that is new. Only what reads back the same is no text, so `1.10` and `007` stay as they are.
fn guess(text: &str) -> Type {
    match serde_json::from_str::<Value>(text) {
        Ok(value) if (value.is_i64() || value.is_boolean()) && json::encode(&value) == text => {
            Type::of(&value).unwrap_or(Type::String)
        }
        _ => Type::String,
    }
}
