//! Which values of a release are secrets. helmfile hands them over with no mark.

use std::collections::BTreeSet;
use std::fs;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::state::Spec;
use super::written::Written;
use crate::foreign::values::{self, Leaf};
use crate::model::json;
use crate::model::kind::SECRET;
use crate::model::secret_texts::{is_distinctive, is_plain_word, is_whole_word};

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"ref\+[\w-]+://|fetchSecretValue|expandSecretRefs").expect("the pattern is valid"));

/// A plain word that is shorter, such as `user`, is a part of many a word that no secret has gone into.
const SHORTEST_WORD: usize = 8;

/// The secrets that any template of a helmfile may pass on.
#[derive(Clone, Default)]
pub struct SharedSecrets {
    pub texts: BTreeSet<String>,
    /// What a reference stands for could not be found out.
    pub lacks_some: bool,
}

impl SharedSecrets {
    fn is_in(&self, text: &str) -> bool {
        let has = |secret: &String| {
            let is_telling = secret.len() >= SHORTEST_WORD || !is_plain_word(secret);
            let is_word = |at: usize| is_distinctive(secret) && is_whole_word(text, &(at..at + secret.len()));
            text.match_indices(secret).any(|(at, _)| is_telling || is_word(at))
        };
        self.texts.contains(text) || self.texts.iter().any(has)
    }
}

/// The JSON pointers of the secrets among `values`, which are made from these `settings` of the release.
pub fn find(
    spec: Spec,
    settings: &[&str],
    values: &Value,
    shared: &SharedSecrets,
    written: &Written,
) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    // Then any text may be a secret, unless the user's files have it.
    let mut lacks_some = shared.lacks_some || written.reads_outside;
    for entry in settings.iter().flat_map(|setting| json::items(&spec.fields[setting])) {
        for file in spec.files(entry) {
            let text = String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
            keys.extend(keys_of_references(&text));
        }
        keys.extend(references(entry).iter().filter_map(|leaf| last_key(&leaf.pointer)));
        // helmfile has downloaded this one, and it may have references.
        lacks_some |= json::text(entry).contains("://");
    }
    let is_secret = |Leaf { pointer, key, value }: &Leaf| {
        let text = json::scalar_text(value).unwrap_or_default();
        json::pointer_keys(pointer).any(|key| keys.contains(&key))
            || shared.is_in(&text)
            || lacks_some && !written.has(&text) && !names_image(key, &text)
    };
    let found = values::leaves(values).into_iter().filter(is_secret).map(|leaf| leaf.pointer);
    found.chain(values::credentials(values)).collect()
}

/// A pipeline passes these in, and they are what people look for in a diff.
fn names_image(key: &str, text: &str) -> bool {
    let key = key.to_lowercase();
    ["tag", "image", "digest", "version"].iter().any(|end| key.ends_with(end))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-+/:@".contains(c))
}

/// The values that `requiredEnv` and `env` may give, of the variables whose names say that they are secrets.
pub fn of_process() -> impl Iterator<Item = String> {
    let named = std::env::vars_os().filter(|(name, _)| values::names_secret(&name.to_string_lossy()));
    named.filter_map(|(_, value)| value.into_string().ok()).filter(|value| is_distinctive(value))
}

/// The JSON pointers of what a Template's patches put into the data of a Secret.
pub fn patched_into_secrets(patches: &Value) -> Vec<String> {
    let is_data = |leaf: &Leaf| match Vec::from_iter(leaf.pointer.split('/').skip(1))[..] {
        [patch, "strategic", "data" | "stringData", ..] | [patch, "json", _, "value", ..] => {
            patches.pointer(&format!("/{patch}/target/kind")).is_some_and(|kind| kind == SECRET.name)
        }
        _ => false,
    };
    values::leaves(patches).into_iter().filter(is_data).map(|leaf| leaf.pointer).collect()
}

/// The texts that have a `ref+…`.
pub fn references(values: &Value) -> Vec<Leaf<'_>> {
    values::leaves(values).into_iter().filter(|leaf| REFERENCE.is_match(json::text(leaf.value))).collect()
}

fn last_key(pointer: &str) -> Option<String> {
    json::pointer_keys(pointer).filter(|key| key.parse::<usize>().is_err()).last()
}

/// The keys under which a file has a reference. It may be a Go template, so it is read line by line.
fn keys_of_references(text: &str) -> BTreeSet<String> {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"["']?([\w./-]+)["']?:(\s|["']|$)"#).expect("the pattern is valid"));
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\$\w+)\s*:?=").expect("the pattern is valid"));
    let mut keys = BTreeSet::new();
    let mut variables = Vec::<String>::new();
    // The lines above, each with its indent.
    let mut enclosing = Vec::<(usize, String)>::new();
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
        let indent = line.len() - line.trim_start_matches([' ', '-']).len();
        let is_action = line.trim_start().starts_with("{{");
        if !is_action {
            enclosing.retain(|(outer, _)| *outer < indent);
        }
        let key_before = |end: usize| Some(KEY.captures_iter(&line[..end]).last()?[1].to_owned());
        let uses = variables.iter().filter_map(|variable| line.find(variable));
        let starts = Vec::from_iter(REFERENCE.find_iter(line).map(|found| found.start()).chain(uses));
        for start in starts {
            match VARIABLE.captures(&line[..start]) {
                Some(assigned) => variables.push(assigned[1].into()),
                // In a text of several lines, only a key above it is one of the values.
                None => {
                    keys.extend(key_before(start).or_else(|| Some(enclosing.last()?.1.clone())));
                    keys.extend(enclosing.iter().filter_map(|(_, key)| key.strip_suffix('|')).map(String::from));
                }
            }
        }
        let opens_text = line.trim_end().trim_end_matches(['-', '+']).ends_with(['|', '>']);
        if !is_action && let Some(key) = key_before(line.len()) {
            enclosing.push((indent, if opens_text { key + "|" } else { key }));
        }
    }
    keys.into_iter().map(|key| key.trim_end_matches('|').into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_found_under_its_key() {
        for (text, expected) in [
            ("db:\n  host: a\n  pass: ref+vault://a#b\n", "pass"),
            ("db: {host: a, \"pass\": 'ref+vault://a', x: y}", "pass"),
            ("{\"pass\":\"ref+vault://a\"}", "pass"),
            ("keys:\n- ref+vault://{{ .Env }}/a\nother: a", "keys"),
            ("pass:\n  ref+vault://a\n", "pass"),
            ("config: |\n  [db]\n  pass: ref+vault://a+\nother: a", "config pass"),
            ("a: b\n{{- $pw := fetchSecretValue \"x\" }}\nurl: db://{{ $pw }}@db", "url"),
            ("env:\n{{ .Values.env | expandSecretRefs | toYaml | indent 2 }}", "env"),
            ("# pass: ref+vault://a\npass: b", ""),
        ] {
            assert_eq!(Vec::from_iter(keys_of_references(text)).join(" "), expected, "{text}");
        }
    }
}
