//! One experiment: which trials it selects, its finalizer and its phase.

use serde_json::json;

use super::api::Api;
use crate::model::words::count;
use crate::model::{Live, Problem, Selector, json};
use crate::reconcile::field::{self, Field};
use crate::reconcile::{Finding, Operation, Write};

pub struct Experiment<'a> {
    api: Api,
    pub object: &'a Live,
    selector: Selector,
    paused: bool,
    /// The phase that its conditions dictate.
    final_phase: Option<&'static str>,
    stored_phase: String,
    stored_active: i64,
}

/// How many trials an experiment has.
#[derive(Clone, Copy)]
pub struct TrialCounts {
    pub all: usize,
    pub active: usize,
}

impl<'a> Experiment<'a> {
    pub fn read(api: Api, object: &'a Live) -> Result<Self, Problem> {
        field::read(object, |root| {
            let given = root.at("spec.selector")?;
            let selector = if given.is_present() {
                Selector::from_json(given.value).map_err(|complaint| given.malformed(complaint))?
            } else {
                Selector::equals(&api.qualify("experiment"), &object.id.name)
            };
            let final_phase = |condition: &Field| {
                let holds = condition.at("status")?.text()? == "True";
                Ok(match api.unqualify(&condition.at("type")?.text()?) {
                    Some("experiment-failed") if holds => Some("Failed"),
                    Some("experiment-complete") if holds && api == Api::StormForge => Some("Completed"),
                    _ => None,
                })
            };
            Ok(Self {
                api,
                object,
                selector,
                paused: root.at("spec.replicas")?.integer()? == Some(0),
                final_phase: root.at("status.conditions")?.each(final_phase)?.into_iter().flatten().next(),
                stored_phase: root.at("status.phase")?.text()?,
                stored_active: root.at("status.activeTrials")?.integer()?.unwrap_or(0),
            })
        })
    }

    pub fn selects(&self, trial: &Live) -> bool {
        self.selector.matches(&trial.meta.labels)
    }

    /// The one write for the finalizer and the status, if either differs.
    pub fn refresh(&self, trials: TrialCounts) -> Option<Write> {
        let phase = self.phase(trials);
        let mut patch = json!({"status": {"phase": phase, "activeTrials": trials.active}});
        let mut reasons = Vec::new();
        if let Some((finalizers, reason)) = self.finalizers(trials) {
            json::set(&mut patch, &["metadata", "finalizers"], json!((!finalizers.is_empty()).then_some(finalizers)));
            reasons.push(reason.to_owned());
        }
        if phase != self.stored_phase || usize::try_from(self.stored_active) != Ok(trials.active) {
            reasons.push(format!("its phase is {phase}, with {}", count(trials.active, "active trial")));
        }
        (!reasons.is_empty()).then(|| Write::new(self.object, Operation::Merge(patch), reasons))
    }

    pub fn finding(&self, trials: TrialCounts) -> Finding {
        let phase = self.phase(trials);
        let headline = format!("{phase}, {} of {} active", trials.active, count(trials.all, "trial"));
        let data = json!({"phase": phase, "trials": trials.all, "activeTrials": trials.active});
        Finding::new("experiment", Some(&self.object.id), headline, data)
    }

    /// The new list and why, if it changes.
    fn finalizers(&self, trials: TrialCounts) -> Option<(Vec<String>, &'static str)> {
        let ours = self.api.finalizer();
        let mut finalizers = self.object.meta.finalizers.clone();
        match (finalizers.contains(&ours), trials.all) {
            (false, 1..) if !self.object.is_terminating() => {
                finalizers.push(ours);
                Some((finalizers, "it has trials, so it gains the finalizer"))
            }
            (true, 0) => {
                finalizers.retain(|finalizer| *finalizer != ours);
                Some((finalizers, "it has no trials, so it loses the finalizer"))
            }
            _ => None,
        }
    }

    fn phase(&self, trials: TrialCounts) -> &'static str {
        let has = |name| self.object.annotation(&self.api.qualify(name)).is_some_and(|url| !url.is_empty());
        let exhausted = self.api == Api::RedSky && has("experiment-url") && !has("next-trial-url");
        match self.final_phase {
            _ if self.object.is_terminating() => "Deleted",
            Some(final_phase) => final_phase,
            None if trials.active > 0 => "Running",
            None if self.paused && exhausted => "Completed",
            None if self.paused => "Paused",
            None if trials.all == 0 && has("experiment-url") => "Created",
            None if trials.all == 0 => "Never run",
            None => "Idle",
        }
    }
}
