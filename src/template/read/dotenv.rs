//! `.env` files: `KEY=VALUE` lines. Nothing is expanded, so a `$` in a password stays.

use std::sync::LazyLock;

use regex::Regex;

use super::node::{Content, Entry, Node, RawProblem};
use crate::model::{Code, Extent, Problem};

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#""(?<double>(?:[^"\\]|\\(?s:.))*)"|'(?<single>[^']*)'|(?<bare>|[^\s"'][^\n]*?)"#;
    let pattern =
        format!(r"\A[ \t]*(?:export[ \t]+)?(?<key>[\w.-]+)[ \t]*=[ \t]*(?:{value})(?:[ \t]+#[^\n]*|[ \t]*)\n");
    Regex::new(&pattern).expect("the pattern is valid")
});

fn is_blank(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

/// Whether the first line that says anything is an assignment.
pub fn looks_like(text: &str) -> bool {
    let key = text.lines().find(|line| !is_blank(line)).and_then(|line| line.split_once('='));
    let is_key = |key: &str| key.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    key.is_some_and(|(key, _)| is_key(key.trim().trim_start_matches("export ").trim_start()))
}

/// One map of strings. `text` ends with a line feed.
pub fn read(text: &str, errors: &mut Vec<RawProblem>) -> Node {
    let mut entries = Vec::new();
    let mut keys = std::collections::HashSet::new();
    let mut start = 0;
    while let Some(line) = text[start..].split_inclusive('\n').next() {
        let mut refuse = |message: String, hint: &str| {
            errors.push((Extent::new(start, start), Problem::new(Code::InvalidVariable, message).hint(hint)));
        };
        let Some(found) = ASSIGNMENT.captures(&text[start..]) else {
            if !is_blank(line) {
                refuse("this line is not KEY=VALUE".into(), "close its quotes, or start a comment with `#`");
            }
            start += line.len();
            continue;
        };
        let plain = || found.name("single").or(found.name("bare")).map_or("", |value| value.as_str()).to_owned();
        let value = found.name("double").map_or_else(plain, |value| unescape(value.as_str()));
        let key = found["key"].to_owned();
        let extent = Extent::new(start, start + found[0].len() - 1);
        if keys.insert(key.clone()) {
            let value = Node { extent, content: Content::Scalar(value.into()) };
            entries.push(Entry { key, key_start: extent.start, merged: false, value });
        } else {
            refuse(format!("`{key}` is given twice"), "remove one of them");
        }
        start += found[0].len();
    }
    Node { extent: Extent::new(0, text.len()), content: Content::Map(entries) }
}

fn unescape(text: &str) -> String {
    let part = |part: &str| part.replace(r"\n", "\n").replace(r#"\""#, "\"").replace(r"\$", "$");
    Vec::from_iter(text.split(r"\\").map(part)).join("\\")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lines_are_read_as_people_write_them() {
        for (text, expected) in [
            ("A=1\n# no\n\n export B = two words # why\n", Some(json!({"A": "1", "B": "two words"}))),
            ("A=\nB=p#a$s=\"x\" \n", Some(json!({"A": "", "B": "p#a$s=\"x\""}))),
            ("A='a \\n #b'\nB=\"1\\n\\\"2\\\\n\n3\" # c\n", Some(json!({"A": "a \\n #b", "B": "1\n\"2\\n\n3"}))),
            ("A=\"open\n", None),
            ("A=1\nB: 2\n", None),
            ("A=1\nA=2\n", None),
        ] {
            let mut errors = Vec::new();
            let value = read(text, &mut errors).to_value();
            assert_eq!((looks_like(text), errors.is_empty().then_some(value)), (true, expected), "{text}");
        }
        assert!(!looks_like("a: b=c\n") && !looks_like("{\"a=\": 1}\n") && !looks_like("# A=1\n"));
    }
}
