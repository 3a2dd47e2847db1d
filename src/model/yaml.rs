//! Writes YAML that kubectl reads back to the same values.
//!
//! General emitters follow YAML 1.2 and leave `yes`, `n` and `1_000` bare, which kubectl reads as other types.

use serde_json::{Map, Value};

use super::json;

/// YAML looks no further than 1,024 characters for the colon after a key.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// One document, ending in a newline.
pub fn to_string(value: &Value) -> String {
    to_string_quoting(value, |_| false)
}

/// The same, but a text that `must_quote` picks is never written as a block.
pub fn to_string_quoting(value: &Value, must_quote: fn(&str) -> bool) -> String {
    let mut out = String::new();
    write_node(&mut out, value, 0, must_quote);
    out
}

/// The keys of a map in reading order: what identifies it first, then the alphabet.
pub fn ordered(map: &Map<String, Value>) -> Vec<(&String, &Value)> {
    const FIRST: [&str; 5] = ["apiVersion", "kind", "name", "namespace", "metadata"];
    let mut entries: Vec<_> = map.iter().collect();
    entries.sort_by_key(|(key, _)| FIRST.iter().position(|first| first == key).unwrap_or(FIRST.len()));
    entries
}

/// Writes `value` from the cursor on; its further lines are indented by `indent`.
fn write_node(out: &mut String, value: &Value, indent: usize, must_quote: fn(&str) -> bool) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (index, (key, child)) in ordered(map).into_iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                let key = inline(key);
                if key.len() > LONGEST_SIMPLE_KEY {
                    out.extend(["? ", &key, "\n"]);
                    pad(out, indent);
                } else {
                    out.push_str(&key);
                }
                out.push(':');
                write_child(out, child, indent, must_quote);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                write_node(out, item, indent + 2, must_quote);
            }
        }
        Value::String(text) if fits_a_block(text) && !must_quote(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            for line in text.lines() {
                pad(out, if line.is_empty() { 0 } else { indent.max(2) });
                out.push_str(line);
                out.push('\n');
            }
        }
        Value::String(text) => out.extend([&inline(text), "\n"]),
        other => out.extend([&other.to_string(), "\n"]),
    }
}

fn write_child(out: &mut String, child: &Value, indent: usize, must_quote: fn(&str) -> bool) {
    let nested = match child {
        Value::Object(map) if !map.is_empty() => indent + 2,
        Value::Array(items) if !items.is_empty() => indent,
        _ => {
            out.push(' ');
            return write_node(out, child, indent + 2, must_quote);
        }
    };
    out.push('\n');
    pad(out, nested);
    write_node(out, child, nested, must_quote);
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

fn inline(text: &str) -> String {
    if is_plain(text) { text.into() } else { json::encode(&text) }
}

fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    const UNITS: [&str; 10] = ["m", "s", "h", "k", "M", "G", "Ki", "Mi", "Gi", "Ti"];
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    UNITS.contains(&unit)
        || text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_./-:@=+,() ".contains(c))
            && !text.contains(": ")
            && !text.ends_with([':', ' '])
            && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn fits_a_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && !text.contains(|c: char| json::needs_escape(c) || c.is_control() && c != '\n' && c != '\t')
}
