//! The texts that must never be shown.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json;

/// The annotation that lists the fields of a member that hold secret variables. It keeps them masked after the
/// variable has changed, or with no template at hand.
pub const SECRET_FIELDS: &str = "kubeplan.dev/secret-fields";

/// Shorter secrets are matched as whole words only: as substrings they are in nearly every text.
const SHORTEST_SUBSTRING: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Secrets {
    /// Secret variables and what expressions made of them: hidden wherever they land.
    variables: BTreeSet<String>,
    /// The values of Secret objects: hidden in those objects and in messages. Elsewhere the same text, such as a
    /// user name, is in the clear by the author's choice.
    values: BTreeSet<String>,
}

impl Secrets {
    pub const MASK: &str = "(secret)";

    /// Whether a secret is long enough to be recognised anywhere, not only as a word of its own.
    pub fn is_distinctive(secret: &str) -> bool {
        secret.trim().len() >= SHORTEST_SUBSTRING
    }

    pub fn add_variable(&mut self, text: &str) {
        self.variables.extend(encodings(text).chain(chart_encodings(text)));
    }

    /// Remembers the `data` and `stringData` of a Secret.
    pub fn add_object(&mut self, secret: &Value) {
        for (_, value) in json::entries(&secret["data"]).chain(json::entries(&secret["stringData"])) {
            let Some(text) = json::scalar_text(value) else { continue };
            let decoded = STANDARD.decode(text.as_bytes()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            self.values.extend(encodings(&text).chain(decoded.iter().flat_map(|plain| encodings(plain))));
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        self.variables.extend(other.variables.iter().cloned());
        self.values.extend(other.values.iter().cloned());
    }

    pub fn has_variables(&self) -> bool {
        !self.variables.is_empty()
    }

    pub fn holds_variable(&self, text: &str) -> bool {
        self.variables.iter().any(|secret| occurrences(text, secret).next().is_some())
    }

    /// `text` without secret variables.
    pub fn hide_variables(&self, text: &str) -> String {
        hide(text, self.variables.iter())
    }

    /// The last net, under finished output. It spares short secrets, which would also match counts and colour codes;
    /// bodies and messages have lost those already.
    pub fn hide_in_output(&self, text: &str) -> String {
        hide(text, self.variables.iter().filter(|secret| Self::is_distinctive(secret)))
    }

    /// A message from the server or from a program, without secrets of either sort.
    pub fn scrub(&self, message: &str) -> String {
        hide(message, self.variables.iter().chain(&self.values))
    }
}

/// The forms in which a value turns up: itself, trimmed, escaped as in JSON, and in base64.
fn encodings(text: &str) -> impl Iterator<Item = String> + use<> {
    [text.to_owned(), text.trim().to_owned(), json_escaped(text), STANDARD.encode(text)]
        .into_iter()
        .filter(|form| !form.trim().is_empty())
}

/// What a chart's `urlquery`, `toJson` and `squote` make of a value, and its `b64enc` of a longer text.
fn chart_encodings(text: &str) -> impl Iterator<Item = String> + use<> {
    const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let query = utf8_percent_encode(text, QUERY).to_string();
    let go_json = json_escaped(text).replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e");
    // Base64 works in threes, so a part has three forms, by where it starts. Its ends blend with its neighbours.
    let embedded =
        (0..3).filter_map(|skip| text.as_bytes().get(skip..)).map(|rest| STANDARD.encode(&rest[..rest.len() / 3 * 3]));
    let embedded: Vec<_> = embedded.collect();
    let forms = [query.replace("%20", "+"), query, go_json, text.replace('\'', "''")].into_iter().chain(embedded);
    forms.filter(move |form| Secrets::is_distinctive(form))
}

fn json_escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

fn occurrences<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = std::ops::Range<usize>> + 'a {
    text.match_indices(secret).map(|(start, _)| start..start + secret.len()).filter(|found| {
        Secrets::is_distinctive(secret)
            || !text[..found.start].ends_with(char::is_alphanumeric)
                && !text[found.end..].starts_with(char::is_alphanumeric)
    })
}

fn hide<'a>(text: &str, secrets: impl Iterator<Item = &'a String>) -> String {
    let mut found: Vec<_> = secrets.flat_map(|secret| occurrences(text, secret).collect::<Vec<_>>()).collect();
    found.sort_by_key(|range| range.start);
    let (mut out, mut done) = (String::new(), 0);
    for range in found {
        // Overlapping secrets share one mask.
        if range.start >= done {
            out.extend([&text[done..range.start], Secrets::MASK]);
        }
        done = done.max(range.end);
    }
    out + &text[done..]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_encoding_is_hidden() {
        let mut secrets = Secrets::default();
        ["hunter2", "ter2x", "7", "a\"b\nc", "pass&2 word"].iter().for_each(|text| secrets.add_variable(text));
        secrets.add_object(&json!({"data": {"pin": "OTE4Mjcz"}}));
        for (text, scrubbed) in [
            ("db://u:hunter2@h", "db://u:(secret)@h"),
            ("aHVudGVyMg==", "(secret)"),
            ("pass%262+word pass\\u00262 word", "(secret) (secret)"),
            ("dTpwYXNzJjIgd29yZA==", "dTpw(secret)ZA=="),
            ("hunter2x!", "(secret)!"),
            ("7 of 77", "(secret) of 77"),
            (r#"got "a\"b\nc""#, r#"got "(secret)""#),
            ("918273 or OTE4Mjcz", "(secret) or (secret)"),
        ] {
            assert_eq!(secrets.scrub(text), scrubbed);
        }
        assert_eq!(secrets.hide_variables("918273"), "918273");
    }
}
