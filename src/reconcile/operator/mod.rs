//! A Synapse Operator: registers it, marks it running or stopped, and follows its runner configuration.

mod settings;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use serde_json::{Value, json};

pub use self::settings::{Host, Settings};
use super::{Controller, Decision, Finding, ObservedState, Operation, Source, Write, credentials, decision};
use crate::model::{Code, Gvk, Live, Problem, Secrets, patch, yaml};

const API_VERSION: &str = "synapse.io/v1";
const KIND: &str = "Operator";

#[derive(Clone)]
pub struct Operator {
    pub namespace: String,
    pub name: String,
    pub step: Step,
}

/// A step of the lifecycle. Those that report the configuration hold the local `spec.runner`.
#[derive(Clone)]
pub enum Step {
    Start(Value),
    /// Writes nothing, whatever happens to the object.
    Follow(Value),
    Stop,
}

impl Controller for Operator {
    fn sources(&self, _state: &ObservedState) -> Vec<Source> {
        vec![self.source()]
    }

    fn decide(&self, state: &ObservedState, _now: Timestamp) -> Decision {
        let mut decision = Decision::default();
        let source = self.source();
        let usable = state.require_status(&source.gvk).map_err(|problem| {
            problem.hint("apply a working CRD, such as templates/reconcile-operator/crd.yaml in kubeplan's source")
        });
        let Some(stored) = decision.check(usable.and_then(|()| state.get(&source))) else { return decision };
        match (&self.step, stored) {
            (Step::Start(local), None) => {
                if let Some(write) = decision.check(self.register(local)) {
                    decision.write(write);
                }
            }
            (Step::Start(local), Some(operator)) => {
                set_phase(operator, "running", &mut decision);
                report_runner(operator, local, &mut decision);
            }
            (Step::Follow(local), Some(operator)) => report_runner(operator, local, &mut decision),
            (Step::Follow(_), None) => {
                let message = match state.last_seen(&source) {
                    Some(last) => format!("{source} was deleted after version {}", last.meta.resource_version),
                    None => format!("{source} does not exist"),
                };
                let hint = "its last configuration stays in force; the next start registers it again";
                decision.warnings.push(source.concerning(Problem::new(Code::NotFound, message).hint(hint)));
            }
            (Step::Stop, Some(operator)) => set_phase(operator, "stopped", &mut decision),
            (Step::Stop, None) => {
                let headline = "does not exist, so there is nothing to stop";
                let data = json!({"exists": false});
                decision.findings.push(Finding::new("operator", source.id().as_ref(), headline.into(), data));
            }
        }
        decision
    }

    fn before_watch(&self) -> Option<Box<dyn Controller>> {
        let Step::Follow(local) = &self.step else { return None };
        Some(Box::new(Self { step: Step::Start(local.clone()), ..self.clone() }))
    }

    fn after_watch(&self) -> Option<Box<dyn Controller>> {
        Some(Box::new(Self { step: Step::Stop, ..self.clone() }))
    }
}

impl Operator {
    fn source(&self) -> Source {
        Source::one(Gvk::new(API_VERSION, KIND), Some(&self.namespace), &self.name)
    }

    fn register(&self, runner: &Value) -> Result<Write, Problem> {
        let body = json!({
            "apiVersion": API_VERSION,
            "kind": KIND,
            "metadata": {"name": self.name, "namespace": self.namespace},
            // Seven days and five minutes, as .NET writes them.
            "spec": {"runner": runner, "cleanup": {"ttl": "7.00:00:00", "interval": "00:05:00"}},
        });
        let object = decision::object(&self.source().gvk, &body)?;
        Ok(Write::new(&object, Operation::Create, vec!["it is not registered yet".into()]).strictly())
    }
}

fn set_phase(operator: &Live, phase: &str, decision: &mut Decision) {
    let body = operator.body();
    let stored = body["status"]["phase"].as_str();
    if stored != Some(phase) {
        // `add` overwrites, but makes no parents.
        let patch = json_patch::Patch(vec![match body["status"] {
            Value::Null => patch::add(&["status"], json!({"phase": phase})),
            _ => patch::add(&["status", "phase"], phase),
        }]);
        let reason = format!("its phase goes from {} to {phase}", stored.unwrap_or("none"));
        decision.write(Write::new(operator, Operation::Json(patch), vec![reason]).on_status().strictly());
    }
    let headline = format!("registered, phase {}", stored.unwrap_or("none"));
    let data = json!({"exists": true, "phase": stored});
    decision.findings.push(Finding::new("operator", Some(&operator.id), headline, data));
}

/// Reports `operator`'s configuration, and whatever would keep runners from starting.
fn report_runner(operator: &Live, local: &Value, decision: &mut Decision) {
    let id = &operator.id;
    let stored = operator.body()["spec"]["runner"].clone();
    let mode = runtime_mode(&stored);
    let mut warn = |what: &str, hint: &str| {
        decision.warnings.push(Problem::new(Code::InvalidObject, format!("{id} {what}")).hint(hint).object(id));
    };
    if mode.is_none() {
        let hint = "give spec.runner.runtime a block: docker, kubernetes or native";
        warn("has no runtime mode, so Synapse could start no runner", hint);
    }
    if stored["api"]["uri"].as_str().is_none_or(str::is_empty) {
        let hint = "set that field; SYNAPSE_RUNNER_API supplies it on registration only";
        warn("has no spec.runner.api.uri, which runners need", hint);
    }

    let overridden = stored != *local;
    let mut shown = stored.clone();
    if let Some(authentication) = shown.pointer_mut("/api/authentication") {
        *authentication = Secrets::MASK.into();
    }
    credentials::hide(&mut shown);
    let mut headline = mode.map_or("no runtime mode".into(), |mode| format!("runners run in {mode} mode"));
    if overridden {
        headline += "; the stored configuration overrides the local settings";
    }
    let details = if shown.is_null() { Vec::new() } else { yaml::to_string(&shown).lines().map(Into::into).collect() };
    let data = json!({"mode": mode, "runner": shown, "overridden": overridden});
    decision.findings.push(Finding::new("runner", Some(id), headline, data).detailed(details).concealing(stored));
}

fn runtime_mode(runner: &Value) -> Option<&'static str> {
    match runner.as_object()?.get("runtime") {
        None => Some("docker"),
        Some(runtime) => ["kubernetes", "native", "docker"].into_iter().find(|mode| !runtime[mode].is_null()),
    }
}
