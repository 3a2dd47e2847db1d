//! Whether a chart renders other objects at another time. A preview gives it a fixed one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

/// Whether a condition or a loop goes by `now`, itself or through a variable. A date that is only printed does not count.
pub fn decides_by_time(files: &BTreeMap<String, Vec<u8>>) -> bool {
    let templates = files.iter().filter(|(path, _)| path.contains("templates/") && !path.ends_with("NOTES.txt"));
    templates.map(|(_, bytes)| String::from_utf8_lossy(bytes)).any(|text| text.contains("now") && has_condition(&text))
}

fn has_condition(text: &str) -> bool {
    static ACTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}").expect("the pattern is valid"));
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)/\*.*?\*/|"(?:\\.|[^"\\])*"|`[^`]*`|[$.]?\w+|="#).expect("the pattern is valid")
    });
    let mut timed = BTreeSet::from(["now"]);
    for action in ACTION.find_iter(text) {
        let tokens = Vec::from_iter(TOKEN.find_iter(action.as_str()).map(|token| token.as_str()));
        if !tokens.iter().any(|token| timed.contains(token)) {
            continue;
        }
        match tokens[..] {
            ["if" | "else" | "with" | "range", ..] => return true,
            [variable, "=", ..] if variable != "$_" => drop(timed.insert(variable)),
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_that_is_only_printed_decides_nothing() {
        for (text, expected) in [
            (r#"{{ if gt (now | date "2006" | int) 2001 }}"#, true),
            ("{{- $t := now }}{{ $year := $t.Year }}{{ if .a }}{{- else if gt $year 1 }}", true),
            (r#"{{ if .Values.stamp }}at: {{ now | date "2006" }}{{ end }}"#, false),
            (r#"{{ if eq .Values.now "now" }}{{/* if now */}}"#, false),
            ("{{ $t := now }}{{ if $tag }}{{ $t }}{{ end }}", false),
        ] {
            assert_eq!(has_condition(text), expected, "{text}");
        }
    }
}
