//! The verdict on an object's readiness, what it assumes, and the checks that the rules share.

use serde_json::Value;

use crate::kinds::conditions::{condition, is_true};
use crate::model::json;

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
    ///
    /// For a Deployment: its progress deadline had passed before the run wrote anything. That does not end the wait,
    /// since the run may have brought the fix.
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
    match condition(object, name) {
        Some(found) if found["status"] == "True" => Err(verdict(explanation(found))),
        _ => Ok(()),
    }
}

/// The reason and message of a condition, a container state or an Event.
pub fn explanation(state: &Value) -> String {
    let parts = ["reason", "message"].map(|field| json::text(&state[field]).trim());
    let parts = Vec::from_iter(parts.into_iter().filter(|text| !text.is_empty()));
    if parts.is_empty() { "no reason is given".into() } else { parts.join(": ") }
}
