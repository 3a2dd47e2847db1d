//! Keeps foreign text from acting as a workflow command. GitHub Actions obeys a line that starts with `::` after any
//! blanks, and `##[` anywhere.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use kubeplan::model::yaml;

pub fn is_github_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// Text for people. It is searched as if it had no colours, since those may be stripped later.
pub fn disarm(styled: &str) -> String {
    const COLOURS: &str = r"(?:\x1b\[[0-9;]*m)*";
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [format!(r"(?m)^(?:{COLOURS}[^\S\n])*{COLOURS}:{COLOURS}:"), format!(r"(#{COLOURS}#{COLOURS})\[")]
            .map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
    });
    let [line, anywhere] = &*PATTERNS;
    anywhere.replace_all(&line.replace_all(styled, ">$0"), "$1 [").into()
}

/// JSON, or YAML from [`to_yaml`], with the same meaning. Both can hold `##[` only in a quoted string.
pub fn disarm_data(text: &str) -> Cow<'_, str> {
    if is_github_actions() { text.replace("##[", r"##\u005b").into() } else { text.into() }
}

/// YAML that has no command in a block, where nothing can be escaped.
pub fn to_yaml(value: &Value) -> String {
    yaml::to_string_quoting(value, |text| is_github_actions() && disarm(text) != text)
}
