//! Hides credentials in the objects of other tools, where no template says which values are secret.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::{Secrets, json};

/// How the name of a credential ends. `secretName` and `tokenPath` only refer to one.
const NAME: &str = "(?:token|password|passwd|passphrase|pwd|[_-]pass|secret|credentials?|authorization|auth\
                    |kubeconfig|(?:api|access|secret|private|account|client)[_-]?key(?:-data)?)";

static CREDENTIAL_NAME: LazyLock<Regex> = LazyLock::new(|| pattern("(?i)NAME$"));

/// Each has the credential between its two groups.
static IN_TEXT: LazyLock<[Regex; 7]> = LazyLock::new(|| {
    [
        // A user name can be a token too. A password can hold `/` and `@` that nobody escaped.
        r#"(://)(?:[^\s/:"]*:[^\s"]*|[^\s/?#"]*)(@)"#,
        r#"(?i)([?&](?:key|code|jwt|[\w.-]*sig|[\w.-]*signature)=)[^\s&#"]+()"#,
        r"(?i)^([\w.-]*NAME=).+()",
        r#"(?i)(NAME=)[^\s&;"]+()"#,
        r"(?im)(^[ \t-]*[\w.-]*NAME: +).+()",
        r#"(?i)(NAME": *")(?:[^"\\]|\\.)+()"#,
        r#"(\b(?:Bearer|Basic) )[\w.~+/=-]{8,}()"#,
    ]
    .map(pattern)
});

fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace("NAME", NAME)).expect("the pattern is valid")
}

/// Text without the user information of its URLs, and without the values of parameters such as `token=`.
pub fn hide_in_text(text: &str) -> String {
    let mask = format!("${{1}}{}${{2}}", Secrets::MASK);
    IN_TEXT.iter().fold(text.into(), |text: String, pattern| pattern.replace_all(&text, &mask).into())
}

/// Also hides each field, environment variable and flag that is named like a credential.
pub fn hide(value: &mut Value) {
    match value {
        Value::String(text) => *text = hide_in_text(text),
        Value::Array(items) => {
            let mut follows_flag = false;
            for item in items {
                let text = json::text(item);
                let is_flag = text.starts_with('-') && !text.contains('=') && CREDENTIAL_NAME.is_match(text);
                hide_if(follows_flag, item);
                follows_flag = is_flag;
            }
        }
        Value::Object(map) => {
            let is_variable = map.get("name").is_some_and(|name| CREDENTIAL_NAME.is_match(json::text(name)));
            for (key, child) in map {
                hide_if(is_variable && key == "value" || CREDENTIAL_NAME.is_match(key), child);
            }
        }
        _ => {}
    }
}

fn hide_if(is_credential: bool, value: &mut Value) {
    if is_credential && (value.is_string() || value.is_number()) {
        *value = Secrets::MASK.into();
    } else {
        hide(value);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_are_hidden_and_what_refers_to_them_is_not() {
        for (mut value, shown) in [
            (json!("https://me:p@ss/w0rd@host:1/a"), json!("https://(secret)@host:1/a")),
            (json!("see tcp://t0ken@host and http://b/c@d"), json!("see tcp://(secret)@host and http://b/c@d")),
            (json!("http://h?v=1&access_token=x&sig=y"), json!("http://h?v=1&access_token=(secret)&sig=(secret)")),
            (
                json!(["DB_PASSWORD=a b", "--token", "x", "y"]),
                json!(["DB_PASSWORD=(secret)", "--token", "(secret)", "y"]),
            ),
            (json!({"kubeconfig": "users: []"}), json!({"kubeconfig": "(secret)"})),
            (
                json!("- token: a\n  client-key-data: b\n  user: c"),
                json!("- token: (secret)\n  client-key-data: (secret)\n  user: c"),
            ),
            (json!(r#"{"password": "a", "user": "b"}"#), json!(r#"{"password": "(secret)", "user": "b"}"#)),
            (json!({"name": "API_KEY", "value": "x"}), json!({"name": "API_KEY", "value": "(secret)"})),
            (
                json!({"token": "x", "secret": {"secretName": "s"}}),
                json!({"token": "(secret)", "secret": {"secretName": "s"}}),
            ),
        ] {
            hide(&mut value);
            assert_eq!(value, shown);
        }
    }
}
