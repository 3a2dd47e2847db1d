//! What kubectl makes of a scalar: YAML 1.1 as Go reads it, then JSON.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use libyaml_safer::ScalarStyle;
use serde_json::Value;

use super::node::Content;
use crate::model::json;

/// The meaning of a scalar.
pub fn resolve(text: String, tag: Option<&str>, style: ScalarStyle) -> Result<Content, String> {
    let value = match tag.map(|tag| tag.strip_prefix("tag:yaml.org,2002:")) {
        None if style == ScalarStyle::Plain => return Ok(typed(&text)?.map_or(Content::Bare(text), Content::Scalar)),
        Some(Some("binary")) => {
            let bytes = STANDARD.decode(text.replace(char::is_whitespace, ""));
            String::from_utf8_lossy(&bytes.map_err(|_| "this !!binary value is not base64")?).into()
        }
        Some(Some(tag @ ("int" | "float" | "bool" | "null"))) => match (tag, typed(&text)?) {
            ("int" | "float", Some(value @ Value::Number(_)))
            | ("bool", Some(value @ Value::Bool(_)))
            | ("null", Some(value @ Value::Null)) => value,
            _ => return Err(format!("this value is not a !!{tag}")),
        },
        _ => text.into(),
    };
    Ok(Content::Scalar(value))
}

/// What `text` would be without quotes, if that is a boolean.
pub fn boolean(text: &str) -> Option<bool> {
    typed(text).ok()??.as_bool()
}

/// The value of bare text, unless it is a string.
fn typed(text: &str) -> Result<Option<Value>, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false.into()),
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" | "-.inf" | "-.Inf"
        | "-.INF" => return Err("Kubernetes has no infinite or undefined numbers; quote it to make it text".into()),
        _ if text.starts_with('.') => float(text),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-') => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits))
        }
        _ => None,
    })
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    Some(i64::try_from(value).map_or_else(|_| json::number(value as f64), Value::from))
}

pub fn float(text: &str) -> Option<Value> {
    // Rust also reads words such as `-infinity`, none of which is finite.
    text.parse().ok().filter(|value: &f64| value.is_finite()).map(json::number)
}

/// Go's `%g` of a 32-bit float.
pub fn float_key(value: f64) -> String {
    let scientific = format!("{:e}", value as f32);
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        _ => (value as f32).to_string(),
    }
}

/// Whether a number was written with a fraction or an exponent.
pub fn is_written_as_float(text: &str) -> bool {
    integer(&text.replace('_', "")).is_none()
}
