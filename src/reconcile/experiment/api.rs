//! The two APIs, which differ in their names and in the experiment's phases, and the conditions of their trials.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::model::{Gvk, Resource, json};
use crate::reconcile::Source;
use crate::reconcile::field::{Field, Malformed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    RedSky,
    StormForge,
}

impl Api {
    pub const ALL: [Self; 2] = [Self::RedSky, Self::StormForge];

    pub fn version(self) -> &'static str {
        match self {
            Self::RedSky => "redskyops.dev/v1beta1",
            Self::StormForge => "optimize.stormforge.io/v1beta2",
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::RedSky => "redskyops.dev",
            Self::StormForge => "stormforge.io",
        }
    }

    pub fn experiments(self) -> Gvk {
        Gvk::new(self.version(), "Experiment")
    }

    pub fn trials(self) -> Gvk {
        Gvk::new(self.version(), "Trial")
    }

    /// The CustomResourceDefinition of its Experiments.
    pub fn crd(self) -> Source {
        let name = format!("experiments.{}", self.experiments().group);
        Source::one(Resource::crds().gvk.clone(), None, &name).metadata()
    }

    pub fn finalizer(self) -> String {
        format!("hasTrialFinalizer.{}", self.prefix())
    }

    /// The full name of a label, an annotation or a condition type.
    pub fn qualify(self, name: &str) -> String {
        format!("{}/{name}", self.prefix())
    }

    /// The inverse of [`Api::qualify`]. A name with another prefix means nothing.
    pub fn unqualify(self, name: &str) -> Option<&str> {
        name.strip_prefix(self.prefix())?.strip_prefix('/')
    }
}

/// The condition types of a trial, in the order in which they are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    SetupCreated,
    SetupDeleted,
    Patched,
    Ready,
    Observed,
    Complete,
    Failed,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConditionStatus {
    True,
    False,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Condition {
    stage: Stage,
    pub status: ConditionStatus,
    pub since: Option<Timestamp>,
    pub message: String,
    /// As stored, with whatever else it holds.
    body: Value,
}

#[derive(Clone, Debug)]
pub struct Conditions(Vec<Condition>);

impl Conditions {
    pub fn read(api: Api, list: &Field) -> Result<Self, Malformed> {
        list.each(|item| Condition::read(api, item)).map(Self)
    }

    pub fn find(&self, stage: Stage) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.stage == stage)
    }

    /// The condition, if it is true.
    pub fn holding(&self, stage: Stage) -> Option<&Condition> {
        self.find(stage).filter(|condition| condition.status == ConditionStatus::True)
    }

    pub fn holds(&self, stage: Stage) -> bool {
        self.holding(stage).is_some()
    }

    /// Makes `complete` true, with no reason or message. It must not be true already.
    pub fn complete(&mut self, api: Api, now: Timestamp) {
        let since = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let index = self.0.iter().position(|condition| condition.stage == Stage::Complete);
        let mut body = match index {
            Some(index) => self.0.remove(index).body,
            None => json!({"type": api.qualify("trial-complete"), "lastProbeTime": since}),
        };
        let transition = json!({"status": "True", "lastTransitionTime": since, "reason": null, "message": null});
        json_patch::merge(&mut body, &transition);
        let status = ConditionStatus::True;
        let complete = Condition { stage: Stage::Complete, status, since: Some(since), message: String::new(), body };
        self.0.insert(index.unwrap_or(self.0.len()), complete);
    }

    pub fn sort(&mut self) {
        self.0.sort_by_key(|condition| condition.stage);
    }

    pub fn to_json(&self) -> Value {
        self.0.iter().map(|condition| condition.body.clone()).collect()
    }
}

impl Condition {
    fn read(api: Api, item: &Field) -> Result<Self, Malformed> {
        let stage = match api.unqualify(&item.at("type")?.text()?) {
            Some("trial-setup-created") => Stage::SetupCreated,
            Some("trial-setup-deleted") => Stage::SetupDeleted,
            Some("trial-patched") => Stage::Patched,
            Some("trial-ready") => Stage::Ready,
            Some("trial-observed") => Stage::Observed,
            Some("trial-complete") => Stage::Complete,
            Some("trial-failed") => Stage::Failed,
            _ => Stage::Other,
        };
        let status = match json::text(&item.value["status"]) {
            "True" => ConditionStatus::True,
            "False" => ConditionStatus::False,
            "Unknown" => ConditionStatus::Unknown,
            _ => return Err(item.at("status")?.malformed(r#"expected "True", "False" or "Unknown""#)),
        };
        let since = item.at("lastTransitionTime")?.time()?;
        let message = item.at("message")?.text()?;
        Ok(Self { stage, status, since, message, body: item.value.clone() })
    }
}
