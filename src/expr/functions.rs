//! The filters and functions that kubeplan adds to Jinja's, and the way from Jinja's values back to JSON.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, Value as Jinja};
use serde_json::Value;

use crate::model::limits::{self, Budget, Cost};
use crate::model::{Code, Problem, digest, json, yaml};

pub const NAMES: [&str; 9] =
    ["b64encode", "b64decode", "sha256", "tojson", "toyaml", "typed", "file", "combine", "fromyaml"];

pub fn register(jinja: &mut Environment<'static>, budget: &Budget) {
    type Function = fn(&Jinja, &Budget) -> Result<String, Problem>;
    let functions: [(&str, Function); 5] = [
        ("b64encode", |value, budget| Ok(STANDARD.encode(bytes(value, budget)?))),
        ("b64decode", b64decode),
        ("sha256", |value, budget| Ok(digest::of(&bytes(value, budget)?))),
        ("tojson", |value, budget| Ok(to_json(value, budget)?.to_string())),
        ("toyaml", |value, budget| Ok(to_yaml(&to_json(value, budget)?))),
    ];
    for (name, function) in functions {
        let budget = budget.clone();
        let call = move |value: &Jinja| function(value, &budget).map_err(to_error);
        jinja.add_filter(name, call.clone());
        jinja.add_function(name, call);
    }
    jinja.add_filter("typed", |value: Jinja| value);
    jinja.add_filter("bool", |value: &Jinja| to_bool(value).map_err(to_error));
    // It prints every variable without reading one, which would slip past the tracking of secrets.
    jinja.remove_global("debug");
}

/// A problem on its way through Jinja.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct WrappedProblem(pub Problem);

pub fn to_error(problem: Problem) -> Error {
    Error::from(ErrorKind::InvalidOperation).with_source(WrappedProblem(problem))
}

fn bytes(value: &Jinja, budget: &Budget) -> Result<Vec<u8>, Problem> {
    let bytes = match value.as_bytes() {
        Some(bytes) => bytes.to_vec(),
        None => to_text(to_json(value, budget)?)?.into_bytes(),
    };
    budget.spend(Cost::BYTE * bytes.len()).map(|()| bytes)
}

fn b64decode(value: &Jinja, budget: &Budget) -> Result<String, Problem> {
    let mut encoded = bytes(value, budget)?;
    encoded.retain(|byte| !byte.is_ascii_whitespace());
    let text = STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.ok_or_else(|| {
        Problem::new(Code::InvalidExpression, "b64decode was given something that is not text in base64")
    })
}

/// The last line break is left to the text around the expression, unless it belongs to a value.
fn to_yaml(value: &Value) -> String {
    let mut text = yaml::to_string(value);
    if !text.contains("|\n") {
        text.pop();
    }
    text
}

/// Jinja's own filter takes the text "false" for true.
fn to_bool(value: &Jinja) -> Result<bool, Problem> {
    match value.as_str().map(|text| text.trim().to_lowercase()).as_deref() {
        None if value.is_undefined() => Err(undefined()),
        None => Ok(value.is_true()),
        Some("true" | "yes" | "on" | "1") => Ok(true),
        Some("false" | "no" | "off" | "0" | "") => Ok(false),
        Some(_) => Err(Problem::new(Code::InvalidExpression, "`bool` was given text that is neither true nor false")),
    }
}

pub fn undefined() -> Problem {
    Problem::new(Code::InvalidExpression, "the expression uses something that is undefined")
        .hint("check the names of its keys, give every `if` an `else`, or add `| default(…)`")
}

/// A value as part of a string.
pub fn to_text(value: Value) -> Result<String, Problem> {
    match value {
        Value::String(text) => Ok(text),
        Value::Null => Err(Problem::new(Code::InvalidExpression, "the expression gives null where text is needed")
            .hint("add `or \"\"`")),
        Value::Array(_) | Value::Object(_) => {
            Err(Problem::new(Code::InvalidExpression, "the expression gives a list or a map where text is needed")
                .hint("for text, add `| tojson` or `| toyaml`; to keep its type inside quotes, end it in `| typed`"))
        }
        scalar => Ok(scalar.to_string()),
    }
}

/// Jinja's lists are lazy, so this is where a huge one costs, and where it is charged.
pub fn to_json(value: &Jinja, budget: &Budget) -> Result<Value, Problem> {
    convert(value, budget, 0)
}

fn convert(value: &Jinja, budget: &Budget, depth: usize) -> Result<Value, Problem> {
    if depth > limits::DEPTH {
        return Err(limits::too_deep());
    }
    budget.spend(Cost::VALUE)?;
    let not_yaml = || Problem::new(Code::InvalidExpression, "the expression gives something that YAML cannot hold");
    let child = |value: &Jinja| convert(value, budget, depth + 1);
    match value.kind() {
        ValueKind::Undefined => Err(undefined()),
        ValueKind::None => Ok(Value::Null),
        ValueKind::Bool => Ok(value.is_true().into()),
        ValueKind::Number => {
            let float = || f64::try_from(value.clone()).ok().filter(|float| float.is_finite()).map(json::number);
            value.as_i64().map(Value::from).or_else(float).ok_or_else(not_yaml)
        }
        ValueKind::String => {
            let text = value.as_str().unwrap_or_default();
            budget.spend(Cost::BYTE * text.len()).map(|()| text.into())
        }
        ValueKind::Bytes => {
            Err(Problem::new(Code::InvalidExpression, "the file is not UTF-8 text").hint("add `| b64encode`"))
        }
        ValueKind::Seq | ValueKind::Iterable => {
            value.try_iter().map_err(|_| not_yaml())?.map(|item| child(&item)).collect()
        }
        ValueKind::Map => {
            budget.spend(Cost::MAP)?;
            let entry =
                |key: Jinja| Ok((to_text(child(&key)?)?, child(&value.get_item(&key).map_err(|_| not_yaml())?)?));
            value.try_iter().map_err(|_| not_yaml())?.map(entry).collect::<Result<_, _>>().map(Value::Object)
        }
        _ => Err(not_yaml()),
    }
}
