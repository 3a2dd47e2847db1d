//! A request that failed, as plain data.

use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

use super::{FieldPath, Problem, Secrets};

#[derive(Clone, Debug, PartialEq)]
pub enum ApiError {
    /// The server answered with an error.
    Refused { code: u16, reason: String, message: String, causes: Vec<Cause> },
    /// No usable answer came, even after retries.
    Unreachable(String),
    /// The request was not sent: the run was interrupted, or lost its lock.
    Stopped,
}

/// One field's share of a refusal.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Cause {
    pub field: String,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    reason: String,
    message: String,
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    causes: Vec<Cause>,
}

impl ApiError {
    /// Reads an error response. Whole objects that the server quotes back are dropped here, so that no later code
    /// can print them; for a Secret, so is every quoted value.
    pub fn from_response(code: u16, body: &[u8], about_secret: bool) -> Self {
        let status = serde_json::from_slice(body).unwrap_or_else(|_| Status {
            message: String::from_utf8_lossy(body).trim().chars().take(200).collect(),
            ..Status::default()
        });
        let causes = status.details.causes.into_iter();
        let causes: Vec<_> =
            causes.map(|cause| Cause { message: without_payload(&cause.message, about_secret), ..cause }).collect();
        let message = match causes.as_slice() {
            [_, ..] if code == 422 => causes.iter().map(Cause::to_string).collect::<Vec<_>>().join("; "),
            _ if status.message.is_empty() => format!("the server answered {code}"),
            _ => without_payload(&status.message, about_secret),
        };
        Self::Refused { code, reason: status.reason, message, causes }
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Refused { message, .. } | Self::Unreachable(message) => message,
            Self::Stopped => "the run was stopped",
        }
    }

    pub fn causes(&self) -> &[Cause] {
        match self {
            Self::Refused { causes, .. } => causes,
            _ => &[],
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    /// The object breaks a rule of its kind. The server reports one such mistake as a fault of its own.
    pub fn is_invalid(&self) -> bool {
        self.code() == Some(422) || self.code() == Some(500) && self.message().contains("duplicate nodePort")
    }

    /// The user lacks the right, as opposed to admission refusing the object with the same code.
    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403) && self.message().contains(" cannot ") && self.message().contains(" resource \"")
    }

    /// An admission webhook or policy said no.
    pub fn is_denied(&self) -> bool {
        self.message().contains("denied the request") || self.message().contains("denied request")
    }

    /// The admission webhook that the server could not reach.
    pub fn dead_webhook(&self) -> Option<&str> {
        self.message().split_once("failed calling webhook \"")?.1.split('"').next()
    }

    /// The first field that the server complains of.
    pub fn field(&self) -> FieldPath {
        static NAMED: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#"unknown field "([^"]+)"|(?:^|\s)(\.[a-zA-Z]\S*): "#).ok());
        let named = NAMED.as_ref().and_then(|pattern| pattern.captures(self.message()));
        let named = named.and_then(|found| found.get(1).or(found.get(2))).map(|field| field.as_str());
        FieldPath::parse(named.or(self.causes().first().map(|cause| cause.field.as_str())).unwrap_or_default())
    }

    /// The same error, fit to be shown.
    pub fn scrubbed(mut self, secrets: &Secrets) -> Self {
        if let Self::Refused { message, .. } = &mut self {
            *message = secrets.scrub(message);
        }
        self
    }

    /// This error as the reason why `doing` (such as "list Secrets in shop") failed.
    pub fn problem(&self, doing: impl fmt::Display) -> Problem {
        let problem = Problem::new(format!("cannot {doing}: {}", self.message()));
        match self {
            Self::Unreachable(_) => problem.hint("check the network, and that the context names the right server"),
            _ if self.code() == Some(401) => {
                problem.hint("the credentials were refused: log in again, or use another --context")
            }
            _ if self.is_forbidden() => problem.hint("ask for that right, or use a --context that has it"),
            _ if self.dead_webhook().is_some() => {
                problem.hint("repair that webhook's backend, or remove its configuration")
            }
            _ => problem,
        }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.field.as_str() {
            "" | "<nil>" => f.write_str(&self.message),
            field => write!(f, "{field}: {}", self.message),
        }
    }
}

fn without_payload(message: &str, about_secret: bool) -> String {
    static PAYLOAD: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(concat!(
            r#"(?s)(?<quoted>Invalid value: "(?:[^"\\]|\\.)*")"#,
            r#"|Invalid value: (?:[\w.&*\[\]]*\{.*\}|\[.*\])"#,
            r#"|, got &.*|\n.*@@ .*|\n\s*core\.PodSpec\{.*"#,
        ))
        .ok()
    });
    let Some(pattern) = PAYLOAD.as_ref() else { return String::new() };
    let shorten = |found: &Captures| match found.name("quoted").map(|quoted| quoted.as_str()) {
        Some(quoted) if !about_secret && quoted.len() < 120 && !quoted.contains('{') => quoted.to_owned(),
        _ if found[0].starts_with("Invalid value") => "Invalid value".to_owned(),
        _ => String::new(),
    };
    pattern.replace_all(message, shorten).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_objects_and_secret_values_are_dropped() {
        for (message, about_secret, kept) in [
            (r#"Invalid value: "A_b": not a name"#, false, r#"Invalid value: "A_b": not a name"#),
            (r#"Invalid value: "hunter2": not JSON"#, true, "Invalid value: not JSON"),
            (
                r#"Invalid value: {"env":[{"value":"x"}]}: field is immutable"#,
                false,
                "Invalid value: field is immutable",
            ),
            (r#"Invalid value: core.PodSpec{Env:"x"}: field is immutable"#, false, "Invalid value: field is immutable"),
            (r#"Invalid value: "{\"data\":\"x\"}": strict decoding"#, false, "Invalid value: strict decoding"),
            ("Invalid value: -1: must be positive", false, "Invalid value: -1: must be positive"),
            (
                ".data.pin: expected string, got &value.valueUnstructured{Value:9182}",
                true,
                ".data.pin: expected string",
            ),
            ("pod updates may not change fields\n@@ -1 +1 @@\n- \"x\"", false, "pod updates may not change fields"),
        ] {
            assert_eq!(without_payload(message, about_secret), kept);
        }
    }
}
