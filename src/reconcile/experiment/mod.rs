//! Red Sky and StormForge experiments: the finalizer, the phases, completing trials and deleting expired ones.

mod api;
mod status;
#[cfg(test)]
mod tests;
mod trial;

use std::cell::OnceCell;
use std::collections::HashSet;

use jiff::Timestamp;

use self::api::Api;
use self::status::{Experiment, TrialCounts};
use self::trial::Trial;
use super::{Controller, Decision, ObservedState, Operation, Scope, Source, Task, Write};
use crate::model::words::count;
use crate::model::{Code, Live, ObjectId, Problem};

pub struct Experiments {
    pub scope: Scope,
}

impl Controller for Experiments {
    fn sources(&self, state: &ObservedState) -> Vec<Source> {
        if served(state).next().is_none() {
            return Api::ALL.map(|api| self.scope.source(api.experiments())).into();
        }
        // An experiment may run its trials in any namespace.
        let both = |api: Api| [self.scope.source(api.experiments()), Source::all(api.trials())];
        let mut sources: Vec<_> = served(state).flat_map(both).collect();
        // These come second, so that a watch starts without them.
        if state.watching && sources.iter().any(|source| state.has_read(source)) {
            for api in Api::ALL.into_iter().filter(|api| served(state).all(|other| other != *api)) {
                // Asking for a kind that is not served repeats discovery, so that waits until its CRD may be there.
                let may_come = state.has_read(&api.crd()) && !matches!(state.get(&api.crd()), Ok(None));
                sources.push(api.crd());
                if may_come {
                    sources.push(self.scope.source(api.experiments()));
                }
            }
        }
        sources
    }

    fn decide(&self, state: &ObservedState, now: Timestamp) -> Decision {
        let mut pass = Pass { now, ..Pass::default() };
        let mut found = 0;
        for api in served(state) {
            let experiments = pass.decision.check(state.list(&self.scope.source(api.experiments())));
            let trials = pass.decision.check(state.list(&Source::all(api.trials())));
            let Some((experiments, trials)) = experiments.zip(trials) else { continue };
            let trials: Vec<_> =
                trials.into_iter().map(|object| Listed { api, object, trial: OnceCell::new() }).collect();
            found += experiments.len();
            for object in experiments {
                if let Some(experiment) = pass.decision.check(Experiment::read(api, object)) {
                    pass.reconcile(&experiment, &trials);
                }
            }
        }
        let mut decision = pass.decision;
        let named = Api::ALL.map(|api| self.scope.source(api.experiments()));
        if served(state).next().is_none() {
            let [old, new] = Api::ALL.map(Api::version);
            let problem =
                Problem::new(Code::UnknownKind, format!("the cluster serves Experiments in neither {old} nor {new}"));
            decision.errors.push(problem.hint("install the Experiment and Trial CRDs, or check the --context"));
        } else if self.scope.name.is_some()
            && found == 0
            && decision.errors.is_empty()
            && named.iter().all(|source| state.last_seen(source).is_none())
        {
            // It is missing from every API, so no one of them is the object.
            decision.warnings.push(Problem { object: None, ..named[0].not_found() });
        }
        decision
    }
}

fn served(state: &ObservedState) -> impl Iterator<Item = Api> {
    Api::ALL.into_iter().filter(|api| state.discovery.find(&api.experiments()).is_some())
}

/// A trial that is parsed only once an experiment selects it.
struct Listed<'a> {
    api: Api,
    object: &'a Live,
    trial: OnceCell<Result<Trial, Problem>>,
}

impl Listed<'_> {
    fn read(&self) -> Result<&Trial, Problem> {
        self.trial.get_or_init(|| Trial::read(self.api, self.object)).as_ref().map_err(Problem::clone)
    }
}

#[derive(Default)]
struct Pass {
    now: Timestamp,
    decision: Decision,
    /// Several experiments may select one trial; it is written once.
    updated: HashSet<ObjectId>,
    deleted: HashSet<ObjectId>,
}

impl Pass {
    fn reconcile(&mut self, experiment: &Experiment, listed: &[Listed]) {
        let id = &experiment.object.id;
        let selected: Vec<_> = listed.iter().filter(|trial| experiment.selects(trial.object)).collect();
        let readable: Vec<_> = selected.iter().filter_map(|trial| self.decision.check(trial.read())).collect();
        // A malformed trial may well be running, so it counts as active and holds the finalizer.
        let malformed = selected.len() - readable.len();
        let (foreign, trials): (Vec<_>, Vec<_>) = readable.into_iter().partition(|trial| trial.belongs_elsewhere(id));
        self.decision.warnings.extend(left_out(id, &foreign));

        let active = trials.iter().filter(|trial| trial.counts_as_active()).count();
        let counts = TrialCounts { all: trials.len() + malformed, active: active + malformed };
        let mut updates = Vec::new();
        let mut deletions = Vec::new();
        for trial in trials {
            self.decision.examined.push(trial.object.id.clone());
            let (trial, update) = trial.refreshed(self.now);
            if let Some(write) = update
                && self.updated.insert(write.object.id.clone())
            {
                updates.push(write);
            }
            if let Some(write) = self.clean_up(experiment, &trial)
                && self.deleted.insert(write.object.id.clone())
            {
                deletions.push(write);
            }
        }
        let steps = vec![experiment.refresh(counts).into_iter().collect(), updates, deletions];
        self.decision.tasks.push(Task { subject: id.clone(), steps });
        self.decision.findings.push(experiment.finding(counts));
    }

    fn clean_up(&mut self, experiment: &Experiment, trial: &Trial) -> Option<Write> {
        if trial.object.is_terminating() {
            return None;
        }
        let delete = |reason| Some(Write::new(&trial.object, Operation::Delete, vec![reason]));
        if experiment.object.is_terminating() {
            return delete(format!("{} is being deleted", experiment.object.id));
        }
        let expiry = trial.expiry()?;
        if expiry < self.now {
            return delete(format!("its time to live ended at {expiry}"));
        }
        self.decision.wake_at = Some(self.decision.wake_at.map_or(expiry, |other| other.min(expiry)));
        None
    }
}

fn left_out(experiment: &ObjectId, foreign: &[&Trial]) -> Option<Problem> {
    let first = &foreign.first()?.object.id;
    let which = match foreign.len() - 1 {
        0 => first.to_string(),
        more => format!("{first} and {}", count(more, "other")),
    };
    let message = format!("{experiment} selects {which}, whose spec.experimentRef names another experiment");
    let hint = "such trials are left out; give the experiment a spec.selector that excludes them";
    Some(Problem::new(Code::CannotReconcile, message).hint(hint).object(experiment))
}
