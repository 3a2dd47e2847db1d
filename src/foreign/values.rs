//! The values of a release: how they merge, where their secrets are, and how a Template says them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use json_patch::jsonptr::PointerBuf;
use regex::Regex;
use serde_json::{Map, Value};

use crate::model::json;

/// A string or a number, with its JSON pointer and the nearest key above it.
pub struct Leaf<'a> {
    pub pointer: String,
    pub key: &'a str,
    pub value: &'a Value,
}

pub fn leaves(values: &Value) -> Vec<Leaf<'_>> {
    fn collect<'a>(value: &'a Value, key: &'a str, pointer: &mut PointerBuf, found: &mut Vec<Leaf<'a>>) {
        if value.is_number() || value.as_str().is_some_and(|text| !text.is_empty()) {
            found.push(Leaf { pointer: pointer.to_string(), key, value });
        }
        for (name, inner) in json::entries(value) {
            pointer.push_back(name.as_str());
            // As in a container's `env`.
            let key = if name == "value" { value["name"].as_str().unwrap_or(name) } else { name };
            collect(inner, key, pointer, found);
            pointer.pop_back();
        }
        for (index, item) in json::items(value).iter().enumerate() {
            pointer.push_back(index);
            collect(item, key, pointer, found);
            pointer.pop_back();
        }
    }
    let mut found = Vec::new();
    collect(values, "", &mut PointerBuf::new(), &mut found);
    found
}

/// The pointers of those whose keys say that they are passwords, and of URLs with a password in them.
pub fn credentials(values: &Value) -> BTreeSet<String> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)(password|passwd|passphrase|token|(client|app|api|jwt|shared|session|cookie)[_.-]?secret|(api|access|private|encryption|license)[_.-]?key)$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    // These may also name a key of a Secret, or be a setting.
    static LIKELY_KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)^(secret[_.-]?key|(.*[_.-])?(pass|pwd))$").expect("the pattern is valid"));
    static URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://[^/\s:@]*:[^/\s@${]+@").expect("the pattern is valid"));
    // Helm evaluates such a text, so it only says where the secret is.
    let is_literal = |text: &&str| !text.contains("{{");
    let is_credential = |leaf: &Leaf| {
        let is_likely = |text: &str| LIKELY_KEY.is_match(leaf.key) && text.contains(|c: char| c.is_ascii_digit());
        let is_secret = |text: &str| {
            KEY.is_match(leaf.key) || is_likely(text) || URL.is_match(text) || text.contains("PRIVATE KEY-----")
        };
        leaf.value.is_number() && leaf.key.to_lowercase().ends_with("password")
            || leaf.value.as_str().filter(is_literal).is_some_and(is_secret)
    };
    leaves(values).into_iter().filter(is_credential).map(|leaf| leaf.pointer).collect()
}

/// Whether this name of a variable of the environment says that it holds a secret.
pub fn names_secret(name: &str) -> bool {
    ["PASS", "SECRET", "TOKEN", "KEY", "CREDENTIAL"].iter().any(|word| name.contains(word))
}

/// What both have alike. A list counts as a whole, since that is how it is merged.
pub fn common(a: &Value, b: &Value) -> Value {
    let mut shared = Map::new();
    for (key, own) in json::entries(a) {
        match b.get(key) {
            Some(other) if other == own => drop(shared.insert(key.clone(), own.clone())),
            Some(other) => shared.extend(Some(common(own, other)).filter(has_entries).map(|it| (key.clone(), it))),
            None => {}
        }
    }
    shared.into()
}

/// What has to be merged over `base` to give `whole`.
pub fn without(whole: &Value, base: &Value) -> Value {
    let mut rest = Map::new();
    for (key, own) in json::entries(whole) {
        match base.get(key) {
            Some(other) if other == own => {}
            Some(other) if own.is_object() && other.is_object() => {
                rest.extend(Some(without(own, other)).filter(has_entries).map(|it| (key.clone(), it)));
            }
            _ => drop(rest.insert(key.clone(), own.clone())),
        }
    }
    rest.into()
}

pub fn has_entries(value: &Value) -> bool {
    json::entries(value).next().is_some()
}

/// So that a Template takes none of its texts for an expression.
pub fn literal(value: &Value) -> Value {
    map_texts(value, &mut |text| text.replace("${{", "$${{").into())
}

/// With `change` applied to each text, keys included.
pub fn map_texts(value: &Value, change: &mut impl FnMut(&str) -> Value) -> Value {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter().map(|item| map_texts(item, change)).collect(),
        Value::Object(map) => {
            let mut changed = Map::new();
            for (key, inner) in map {
                let key = json::scalar_text(&change(key)).unwrap_or_default().into_owned();
                changed.insert(key, map_texts(inner, change));
            }
            changed.into()
        }
        other => other.clone(),
    }
}

/// As [`literal`], with an expression for each of the `secrets`. `variable` is told each, and says what it is called.
pub fn with_variables(values: &Value, secrets: &BTreeSet<String>, mut variable: impl FnMut(&Leaf) -> String) -> Value {
    let mut written = literal(values);
    for leaf in leaves(values).iter().filter(|leaf| secrets.contains(&leaf.pointer)) {
        if let Some(field) = written.pointer_mut(&leaf.pointer.replace("${{", "$${{")) {
            let filter = if leaf.value.is_string() { "" } else { " | typed" };
            *field = format!("${{{{ vars.{}{filter} }}}}", variable(leaf)).into();
        }
    }
    written
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_are_known_by_their_keys_and_names_of_secrets_are_none() {
        let values = json!({
            "auth": {"rootPassword": "a", "existingSecret": "db", "secretName": "db", "usePassword": true, "password": ""},
            "env": [{"name": "API_TOKEN", "value": "b"}, {"name": "MODE", "value": "c"}],
            "oidc": {"client_secret": "d", "tokenUrl": "https://example.com:1/a@b", "apiKey": "{{ .Values.key }}"},
            "url": "postgres://me:hunter2@db/shop",
            "web": {"password": 918273645, "maxToken": 5, "secretKey": "minio123", "db_pass": "tls-key", "bypass": "v1"},
        });
        let expected =
            ["/auth/rootPassword", "/env/0/value", "/oidc/client_secret", "/url", "/web/password", "/web/secretKey"];
        assert_eq!(Vec::from_iter(credentials(&values)), expected);
    }

    #[test]
    fn what_is_shared_and_the_rest_merge_to_the_whole() {
        fn random_value(random: &mut fastrand::Rng, depth: u8) -> Value {
            match random.u8(if depth == 3 { 4..5 } else { 0..4 + depth.min(1) * 3 }) {
                0 => Value::Null,
                1 => json!([random.u8(..2)]),
                2 | 3 => json!(random.u8(..2)),
                _ => Value::from_iter(
                    (0..random.u8(..4)).map(|_| (random.u8(..3).to_string(), random_value(random, depth - 1))),
                ),
            }
        }
        let mut random = fastrand::Rng::with_seed(31);
        for _ in 0..2000 {
            let both = [(); 2].map(|()| random_value(&mut random, 3));
            let shared = common(&both[0], &both[1]);
            for whole in &both {
                let mut merged = shared.clone();
                json::overlay(&mut merged, without(whole, &shared));
                assert_eq!(merged, *whole);
            }
        }
    }
}
