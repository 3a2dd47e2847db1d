//! The types of variables.

use serde_json::Value;

use super::read;
use crate::model::json;
use crate::model::limits::Budget;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    String,
    Integer,
    Number,
    Boolean,
    List,
    Map,
}

pub const TYPES: [(&str, Type); 11] = [
    ("string", Type::String),
    ("int", Type::Integer),
    ("integer", Type::Integer),
    ("number", Type::Number),
    ("float", Type::Number),
    ("bool", Type::Boolean),
    ("boolean", Type::Boolean),
    ("list", Type::List),
    ("array", Type::List),
    ("map", Type::Map),
    ("object", Type::Map),
];

impl Type {
    pub fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::String(_) => Self::String,
            Value::Number(number) if number.is_i64() => Self::Integer,
            Value::Number(_) => Self::Number,
            Value::Bool(_) => Self::Boolean,
            Value::Array(_) => Self::List,
            Value::Object(_) => Self::Map,
        })
    }

    pub fn accepts(self, value: &Value) -> bool {
        Self::of(value) == Some(self) || self == Self::Number && value.is_number()
    }

    /// What `text` means as a value of this type. A string is taken exactly as it is.
    pub fn parse(self, text: &str, budget: &Budget) -> Option<Value> {
        let value = match self {
            Self::String => Some(text.into()),
            Self::Integer => text.trim().parse::<i64>().ok().map(Value::from),
            Self::Number => text.trim().parse().ok().map(json::number),
            Self::Boolean | Self::List | Self::Map => read::value(text, budget),
        };
        value.filter(|value| self.accepts(value))
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Integer => "a whole number",
            Self::Number => "a number",
            Self::Boolean => "true or false",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}
