//! The parts of a status that tell how the object is: its conditions, fields such as `phase`, and its generation.

use jiff::Timestamp;
use serde_json::Value;

use super::verdict::explanation;
use super::wording::{Meaning, ends_with_any, is_among, meaning, words};
use crate::kinds::conditions::{condition, in_status};
use crate::model::kind::{APPS, CONTROLLER_REVISION, POD};
use crate::model::{GroupKind, json};

/// The conditions that speak for the whole object.
const SUMMARIES: &str = "Ready Available Programmed Accepted Established Reconciled Synced Healthy Succeeded Valid";
/// The last words of conditions that should be true.
const GOALS: &str = "accepted admitted applied available complete completed compliant configured connected deployed done \
    established healthy initialized installed programmed provisioned ready reconciled refs succeeded success successful \
    sync synced synchronized valid validated";
/// The last words of conditions that are true while the operator is at work.
const ACTIVITIES: &str = "creating deploying initializing installing issuing pending processing progress progressing \
    provisioning reconciling restarting rolling scaling starting unpacking updating upgrading";
const STATES: &str = "phase state status health";

/// What it means that a condition is true.
#[derive(Clone, Copy, PartialEq)]
pub enum Sense {
    Goal,
    Activity,
    Pause,
    Fault,
    Unknown,
}

pub struct Condition<'a> {
    pub name: &'a str,
    pub sense: Sense,
    /// `None` for `Unknown`.
    pub holds: Option<bool>,
    pub reason: &'a str,
    pub since: Option<Timestamp>,
    fields: &'a Value,
}

impl<'a> Condition<'a> {
    /// Some operators append to the list, so only the last of each type is given.
    pub fn all_in(status: &'a Value) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for fields in json::items(&status["conditions"]) {
            let name = json::text(&fields["type"]);
            all.retain(|earlier| earlier.name != name);
            all.push(Self {
                name,
                // That is how an operator that is built on Ansible says that it is at work.
                sense: if fields["message"] == "Running reconciliation" { Sense::Activity } else { sense(name) },
                holds: json::scalar_text(&fields["status"]).and_then(|text| text.to_lowercase().parse().ok()),
                reason: json::text(&fields["reason"]),
                since: json::text(&fields["lastTransitionTime"]).parse().ok(),
                fields,
            });
        }
        all
    }

    pub fn is_true(&self) -> bool {
        self.holds == Some(true)
    }

    pub fn is_summary(&self) -> bool {
        is_among(self.name, SUMMARIES)
    }

    /// Whether it is false because something went wrong.
    pub fn blames_error(&self) -> bool {
        let opening = json::text(&self.fields["message"]).split(' ').next().unwrap_or_default();
        let cause = match meaning(self.reason) {
            Meaning::Unknown => meaning(opening),
            known => known,
        };
        self.holds == Some(false) && (cause >= Meaning::Error || self.fields["severity"] == "Error")
    }

    /// Whether its name or its reason suggests that it tells of something that was reached.
    pub fn sounds_like_goal(&self) -> bool {
        let is_good = [self.name, self.reason].iter().any(|text| meaning(text) <= Meaning::Good);
        is_good || self.name.ends_with("ed") || self.name.ends_with("able")
    }

    /// Whether it is about a feature that is not in use.
    pub fn is_about_unused_feature(&self) -> bool {
        let reason = words(self.reason).join(" ");
        ["disabled", "skipped", "not applicable", "not configured", "not enabled", "not needed", "not required"]
            .iter()
            .any(|words| reason.contains(words))
    }

    pub fn describe(&self) -> String {
        let status = json::scalar_text(&self.fields["status"]).unwrap_or_default();
        format!("{} is {status}: {}", self.name, explanation(self.fields))
    }
}

fn sense(name: &str) -> Sense {
    let last_part = name.rsplit('/').next().unwrap_or(name);
    let has = |list: &str| words(last_part).iter().any(|word| is_among(word, list));
    match meaning(last_part) {
        Meaning::Error | Meaning::Failed => Sense::Fault,
        Meaning::Paused => Sense::Pause,
        _ if has("partially") => Sense::Unknown,
        _ if has("stalled terminal unavailable") || has("not") && ends_with_any(last_part, GOALS) => Sense::Fault,
        _ if ends_with_any(last_part, ACTIVITIES) => Sense::Activity,
        _ if ends_with_any(last_part, GOALS) => Sense::Goal,
        _ => Sense::Unknown,
    }
}

/// A field such as `phase`, `health.status` or `clusterState`.
pub struct StateField<'a> {
    path: String,
    pub text: &'a str,
    pub meaning: Meaning,
    /// It is about the whole object, where `backupState` may be about a part.
    pub is_summary: bool,
}

impl<'a> StateField<'a> {
    pub fn all_in(status: &'a Value) -> Vec<Self> {
        let is_state = |key: &str| {
            let is_present = words(key).first().is_some_and(|word| !is_among(word, "desired last previous target"));
            is_present && (ends_with_any(key, STATES) || ends_with_any(key, "result compliant"))
        };
        let mut all = Vec::new();
        for (key, value) in json::entries(status).filter(|(key, _)| is_state(key)) {
            let is_summary = is_among(key, STATES);
            let inner = json::entries(value).filter(|(inner, _)| is_among(inner, STATES));
            let inner = inner.map(|(inner, value)| (format!("{key}.{inner}"), value));
            for (path, value) in inner.chain([(key.clone(), value)]) {
                all.extend(value.as_str().map(|text| Self { path, text, meaning: meaning(text), is_summary }));
            }
        }
        all
    }

    pub fn describe(&self, status: &Value) -> String {
        with_message(format!("status.{} is {}", self.path, self.text), status)
    }
}

/// The text of a field that operators fill in when something went wrong.
pub fn error_in(status: &Value) -> Option<&str> {
    let fields = ["error", "errorMessage", "errMsg", "failureMessage", "failureReason"].map(|field| &status[field]);
    let texts = fields.into_iter().flat_map(|field| [field, &field["message"]]).chain([&status["errors"][0]]);
    texts.map(|field| json::text(field).trim()).find(|text| !text.is_empty())
}

/// `text`, and then the operator's own account if it gives one.
pub fn with_message(text: String, status: &Value) -> String {
    let messages = ["message", "phaseReason", "reason", "description"].map(|field| json::text(&status[field]).trim());
    match messages.into_iter().find(|message| !message.is_empty()).or(error_in(status)) {
        Some(message) => format!("{text}: {message}"),
        None => text,
    }
}

pub const STALE: &str = "its controller has not seen the latest change";

/// Whether the status is about an earlier generation of the object.
pub fn is_stale(kind: &GroupKind, object: &Value) -> bool {
    let status = &object["status"];
    let generation = object["metadata"]["generation"].as_i64();
    // A Pod's observed generation waits for the kubelet.
    if *kind == POD {
        return false;
    }
    if kind.is_built_in() {
        let is_counted = kind.group == APPS && *kind != CONTROLLER_REVISION || observed(status).is_some();
        return is_counted && observed(status) != generation;
    }
    match observed(status) {
        // A number in a string may also be a hash.
        Some(seen) if status["observedGeneration"].is_string() && Some(seen) > generation => false,
        // Flux and others count a generation as observed only once it has succeeded.
        Some(seen) if Some(seen) != generation => {
            !condition(object, "Ready").is_some_and(|it| it["status"] != "True" && observed(it) == generation)
        }
        Some(_) => summaries(status).any(|it| is_behind(it, object)),
        None => conditions_are_stale(status, object),
    }
}

/// Whether a condition says which generation it is about. `status.observedGeneration` is not enough, since some
/// operators do not move it when they fail.
pub fn states_generation(status: &Value) -> bool {
    json::items(&status["conditions"]).iter().any(|it| observed(it).is_some())
}

/// A condition about one step may stay as it is from one generation to the next, but not all of them do.
pub fn conditions_are_stale(status: &Value, object: &Value) -> bool {
    let newest = json::items(&status["conditions"]).iter().max_by_key(|it| observed(it));
    summaries(status).chain(newest).any(|it| is_behind(it, object))
}

/// `Ready`, or for want of it the other conditions about the whole object.
fn summaries(status: &Value) -> impl Iterator<Item = &Value> {
    let last = |name: &str| in_status(status, name);
    let names = if last("Ready").is_some() { "Ready" } else { SUMMARIES };
    names.split(' ').filter_map(last)
}

fn is_behind(condition: &Value, object: &Value) -> bool {
    observed(condition).is_some_and(|seen| Some(seen) < object["metadata"]["generation"].as_i64())
}

fn observed(holder: &Value) -> Option<i64> {
    json::scalar_text(&holder["observedGeneration"])?.parse().ok()
}
