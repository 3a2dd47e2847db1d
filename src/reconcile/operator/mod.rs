//! A Synapse Operator: registers it, marks it running or stopped, and follows its runner configuration.

mod runner;
mod settings;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, Patch, PatchOperation};
use serde_json::{Value, json};

pub use self::settings::{Host, Settings};
use super::{Controller, Decision, Finding, Operation, Source, State, Write, decision};
use crate::model::{Code, Gvk, Live, Problem};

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
    fn sources(&self, _state: &State) -> Vec<Source> {
        vec![self.source()]
    }

    fn decide(&self, state: &State, _now: Timestamp) -> Decision {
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
                runner::report(operator, local, &mut decision);
            }
            (Step::Follow(local), Some(operator)) => runner::report(operator, local, &mut decision),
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
                let (headline, data) = ("does not exist, so there is nothing to stop", json!({"exists": false}));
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
        let (path, value) = match body["status"] {
            Value::Null => (PointerBuf::from_tokens(["status"]), json!({"phase": phase})),
            _ => (PointerBuf::from_tokens(["status", "phase"]), json!(phase)),
        };
        let patch = Patch(vec![PatchOperation::Add(AddOperation { path, value })]);
        let reason = format!("its phase goes from {} to {phase}", stored.unwrap_or("none"));
        decision.write(Write::new(operator, Operation::Json(patch), vec![reason]).on_status().strictly());
    }
    let headline = format!("registered, phase {}", stored.unwrap_or("none"));
    let data = json!({"exists": true, "phase": stored});
    decision.findings.push(Finding::new("operator", Some(&operator.id), headline, data));
}
