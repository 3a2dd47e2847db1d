//! Foreign text, made safe for a terminal.

use std::borrow::Cow;

use kubeplan::model::json;

/// One line of foreign text, with every character that could steer a terminal spelt out.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() && c != '\t' || json::needs_escape(c);
    if !text.contains(steers) {
        return text.into();
    }
    text.chars().map(|c| if steers(c) { c.escape_default().collect() } else { String::from(c) }).collect()
}
