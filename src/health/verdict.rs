//! What is said of an object's readiness and of the values behind it, what is assumed, and the checks of conditions.

use serde_json::Value;

use crate::expr::Predicate;
use crate::model::words::{count, quoted};
use crate::model::{FieldPath, GroupKind, Segment, json};

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Ready,
    /// It counts as ready, because it was told not to progress or opts out.
    NotAwaited(String),
    Pending(String),
    /// Something is wrong that its controller may yet mend.
    Failing(String),
    /// Waiting longer would not help.
    Failed(String),
}

impl Health {
    pub fn is_ready(&self) -> bool {
        matches!(self, Self::Ready | Self::NotAwaited(_))
    }

    /// Why it is not ready.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Ready | Self::NotAwaited(_) => None,
            Self::Pending(reason) | Self::Failing(reason) | Self::Failed(reason) => Some(reason),
        }
    }

    pub fn map_text(self, change: impl Fn(&str) -> String) -> Self {
        match self {
            Self::Ready => Self::Ready,
            Self::NotAwaited(text) => Self::NotAwaited(change(&text)),
            Self::Pending(text) => Self::Pending(change(&text)),
            Self::Failing(text) => Self::Failing(change(&text)),
            Self::Failed(text) => Self::Failed(change(&text)),
        }
    }
}

/// What the object alone does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expectation {
    /// A Job or Pod that only counts once it has succeeded.
    pub runs: bool,
    /// A delete hook, which would be cut short by the deletes that follow it.
    pub cannot_opt_out: bool,
    /// A custom resource whose controller will write a status.
    pub reports_status: bool,
    /// A custom resource whose status will have a `Ready` condition.
    pub reports_ready: bool,
    /// A PVC that is bound only when a Pod uses it.
    pub binds_late: bool,
    /// The status has not changed since the spec did, so it may tell of the old spec.
    pub status_is_old: bool,
    /// A Deployment whose progress deadline has passed: whether that was in the rollout of its present template.
    /// `None` until its ReplicaSets have been read.
    pub is_own_deadline: Option<bool>,
}

/// One rule: `Ok` if it finds nothing against the object.
pub type Check = Result<(), Health>;

pub fn require(holds: bool, otherwise: &str) -> Check {
    if holds { Ok(()) } else { Err(Health::Pending(otherwise.into())) }
}

/// Whether a Job or Pod has ended in failure.
pub fn has_failed(object: &Value) -> bool {
    is_true(object, "Failed") || is_true(object, "FailureTarget") || object["status"]["phase"] == "Failed"
}

/// Whether a Job or Pod has ended in success.
pub fn has_succeeded(object: &Value) -> bool {
    is_true(object, "Complete") || object["status"]["phase"] == "Succeeded"
}

/// Fails if the condition is there and is false or unknown.
pub fn met(object: &Value, name: &str) -> Check {
    let Some(found) = condition(object, name) else { return Ok(()) };
    require(found["status"] == "True", &format!("{name} is {}: {}", json::text(&found["status"]), explanation(found)))
}

/// Fails with `verdict` if the condition is true.
pub fn raised(object: &Value, name: &str, verdict: fn(String) -> Health) -> Check {
    condition(object, name)
        .filter(|found| found["status"] == "True")
        .map_or(Ok(()), |found| Err(verdict(explanation(found))))
}

pub fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    in_status(&object["status"], name)
}

/// Some operators append to the list, so it is the last of its type.
pub fn in_status<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    json::items(&status["conditions"]).iter().rfind(|condition| condition["type"] == name)
}

pub fn is_true(object: &Value, name: &str) -> bool {
    condition(object, name).is_some_and(|found| found["status"] == "True")
}

/// The reason and message of a condition, a container state or an Event.
pub fn explanation(state: &Value) -> String {
    let parts = ["reason", "message"].map(|field| json::text(&state[field]).trim());
    let parts = Vec::from_iter(parts.into_iter().filter(|text| !text.is_empty()));
    if parts.is_empty() { "no reason is given".into() } else { parts.join(": ") }
}

/// A longer text is not quoted. It is not cut either, since half a secret would escape its mask.
const LONGEST_TEXT: usize = 300;

#[derive(Clone, Copy, PartialEq)]
pub enum Unset {
    Named,
    /// Unless no field is set.
    LeftOut,
}

/// The present value of what an expression reads, in words.
pub fn read_by(predicate: &Predicate, object: &Value, unset: Unset) -> String {
    let mut found = Vec::new();
    for path in predicate.reads() {
        // A condition is shown whole, for the sake of its message.
        let (value, text) = match path.0.get(2) {
            Some(Segment::Item { value: name, .. }) => {
                let found = condition(object, name);
                (found, format!("the condition {name} is {}", found.map_or("not set".into(), of_condition)))
            }
            _ => (path.get(object), format!("{path} is {}", describe(path, object))),
        };
        if !found.contains(&(value.is_some(), text.clone())) {
            found.push((value.is_some(), text));
        }
    }
    if unset == Unset::LeftOut && found.iter().any(|(is_set, _)| *is_set) {
        found.retain(|(is_set, _)| *is_set);
    }
    found.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(", ")
}

fn of_condition(condition: &Value) -> String {
    format!("{} ({})", json::scalar_text(&condition["status"]).unwrap_or_default(), explanation(condition))
}

fn describe(path: &FieldPath, object: &Value) -> String {
    match path.get(object) {
        None => "not set".into(),
        Some(_) if GroupKind::of(object).is_secret() => "set".into(),
        Some(Value::String(text)) if text.len() > LONGEST_TEXT => "a long text".into(),
        Some(Value::String(text)) => quoted(text),
        Some(Value::Array(items)) if !items.is_empty() && items.iter().all(|item| item["status"].is_string()) => {
            let state = |item: &Value| format!("{}={}", json::text(&item["type"]), json::text(&item["status"]));
            format!("[{}]", items.iter().map(state).collect::<Vec<_>>().join(", "))
        }
        Some(Value::Array(items)) => format!("a list of {}", count(items.len(), "item")),
        Some(Value::Object(fields)) => format!("a map of {}", count(fields.len(), "field")),
        Some(scalar) => scalar.to_string(),
    }
}
