//! One trial: how far it is, the status it should show, and when it expires.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::api::{Api, ConditionStatus, Conditions, Stage};
use crate::model::{Live, ObjectId, Problem, json};
use crate::reconcile::field::{self, Field, Malformed};
use crate::reconcile::{Operation, Write};

#[derive(Clone, Debug)]
pub struct Trial {
    api: Api,
    pub object: Live,
    owner_name: String,
    owner_namespace: String,
    assignments: String,
    values: String,
    ttl_after_finish: Option<i64>,
    ttl_after_failure: Option<i64>,
    started: bool,
    conditions: Conditions,
    stored: Summary,
}

#[derive(Clone, Debug, PartialEq)]
struct Summary {
    phase: String,
    assignments: String,
    values: String,
}

impl Trial {
    pub fn read(api: Api, object: &Live) -> Result<Self, Problem> {
        field::read(object, |root| {
            let spec = root.at("spec")?;
            let status = root.at("status")?;
            let measured = |value: &Field| Ok(value.at("attemptsRemaining")?.integer()?.unwrap_or(0) == 0);
            let values = spec.at("values")?.each(|value| measured(value)?.then(|| pair(value)).transpose())?;
            Ok(Self {
                api,
                object: object.clone(),
                owner_name: spec.at("experimentRef.name")?.text()?,
                owner_namespace: spec.at("experimentRef.namespace")?.text()?,
                assignments: spec.at("assignments")?.each(pair)?.join(", "),
                values: values.into_iter().flatten().collect::<Vec<_>>().join(", "),
                ttl_after_finish: spec.at("ttlSecondsAfterFinished")?.integer()?,
                ttl_after_failure: spec.at("ttlSecondsAfterFailure")?.integer()?,
                started: status.at("startTime")?.is_present(),
                conditions: Conditions::read(api, &status.at("conditions")?)?,
                stored: Summary {
                    phase: status.at("phase")?.text()?,
                    assignments: status.at("assignments")?.text()?,
                    values: status.at("values")?.text()?,
                },
            })
        })
    }

    /// Whether its `experimentRef` rules this experiment out.
    pub fn belongs_elsewhere(&self, experiment: &ObjectId) -> bool {
        let differs = |named: &str, actual: &str| !named.is_empty() && named != actual;
        differs(&self.owner_name, &experiment.name)
            || differs(&self.owner_namespace, experiment.namespace.as_deref().unwrap_or_default())
    }

    /// Active, and not abandoned.
    pub fn counts_as_active(&self) -> bool {
        self.is_active() && (self.is_finished() || !self.object.is_terminating())
    }

    /// The trial with its status brought up to date, and the write that does it, if one is needed.
    pub fn refreshed(&self, now: Timestamp) -> (Self, Option<Write>) {
        let mut trial = self.clone();
        let mut reasons = Vec::new();
        if !self.is_finished() && self.conditions.holds(Stage::Observed) {
            trial.conditions.complete(self.api, now);
            reasons.push("it has been observed, so it is complete".to_owned());
        }
        let summary = trial.summary();
        if summary.phase != self.stored.phase {
            reasons.push(format!("its phase is {}", summary.phase));
        }
        if (&summary.assignments, &summary.values) != (&self.stored.assignments, &self.stored.values) {
            reasons.push("its summary of assignments and values is out of date".into());
        }
        if reasons.is_empty() {
            return (trial, None);
        }
        if !self.has_initializer() {
            trial.conditions.sort();
        }
        let mut status = json!({"phase": summary.phase, "assignments": summary.assignments, "values": summary.values});
        let conditions = trial.conditions.to_json();
        if conditions != self.conditions.to_json() {
            json::set(&mut status, &["conditions"], conditions);
        }
        (trial, Some(Write::new(&self.object, Operation::Merge(json!({"status": status})), reasons)))
    }

    /// The last moment at which it is kept.
    pub fn expiry(&self) -> Option<Timestamp> {
        if self.object.is_terminating() || self.is_active() {
            return None;
        }
        let endings = [Stage::Complete, Stage::Failed, Stage::SetupDeleted].into_iter();
        let finished = endings.filter_map(|stage| self.conditions.holding(stage)?.since).max()?;
        let ttl = if self.conditions.holds(Stage::Failed) {
            self.ttl_after_failure.or(self.ttl_after_finish)
        } else {
            self.ttl_after_finish
        };
        finished.checked_add(SignedDuration::from_secs(ttl.filter(|seconds| *seconds >= 0)?)).ok()
    }

    fn is_finished(&self) -> bool {
        self.conditions.holds(Stage::Complete) || self.conditions.holds(Stage::Failed)
    }

    fn is_active(&self) -> bool {
        !self.is_finished()
            || self.conditions.find(Stage::SetupDeleted).is_some_and(|it| it.status != ConditionStatus::True)
    }

    fn has_initializer(&self) -> bool {
        self.object.annotation(&self.api.qualify("initializer")).is_some_and(|names| !names.trim().is_empty())
    }

    fn summary(&self) -> Summary {
        let values = self.conditions.holding(Stage::Failed).map_or(&self.values, |failure| &failure.message);
        Summary { phase: self.phase().into(), assignments: self.assignments.clone(), values: values.clone() }
    }

    fn phase(&self) -> &'static str {
        if self.has_initializer() {
            return "Setting up";
        }
        let ready = if self.started { "Running" } else { "Stabilized" };
        let rows = [
            (Stage::Complete, "Completed", None, None),
            (Stage::Failed, "Failed", None, None),
            (Stage::Observed, "Captured", Some("Capturing"), Some("Capturing")),
            (Stage::Ready, ready, Some("Waiting"), Some("Waiting")),
            (Stage::Patched, "Patched", Some("Patching"), Some("Patching")),
            (Stage::SetupDeleted, "Setup Deleted", Some("Tearing Down"), None),
            (Stage::SetupCreated, "Setup Created", Some("Setting up"), Some("Setting up")),
        ];
        let phase = |(stage, if_true, if_false, if_unknown)| match self.conditions.find(stage)?.status {
            ConditionStatus::True => Some(if_true),
            ConditionStatus::False => if_false,
            ConditionStatus::Unknown => if_unknown,
        };
        rows.into_iter().find_map(phase).unwrap_or("Created")
    }
}

/// `name=value`.
fn pair(item: &Field) -> Result<String, Malformed> {
    let value = item.at("value")?;
    let value = match value.value {
        Value::Number(number) => number.to_string(),
        _ => value.text()?,
    };
    Ok(format!("{}={value}", item.at("name")?.text()?))
}
