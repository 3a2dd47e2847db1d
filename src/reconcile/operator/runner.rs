//! The runner configuration in force: the stored one, as it is.

use serde_json::{Value, json};

use crate::model::{Code, Live, Problem, Secrets, yaml};
use crate::reconcile::{Decision, Finding, credentials};

/// Reports `operator`'s configuration, and whatever would keep runners from starting.
pub fn report(operator: &Live, local: &Value, decision: &mut Decision) {
    let id = &operator.id;
    let stored = operator.body()["spec"]["runner"].clone();
    let mode = mode(&stored);
    if mode.is_none() {
        let problem =
            Problem::new(Code::InvalidObject, format!("{id} has no runtime mode, so Synapse could start no runner"));
        decision
            .warnings
            .push(problem.hint("give spec.runner.runtime a block: docker, kubernetes or native").object(id));
    }
    if stored["api"]["uri"].as_str().is_none_or(str::is_empty) {
        let problem = Problem::new(Code::InvalidObject, format!("{id} has no spec.runner.api.uri, which runners need"));
        decision
            .warnings
            .push(problem.hint("set that field; SYNAPSE_RUNNER_API supplies it on registration only").object(id));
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

fn mode(runner: &Value) -> Option<&'static str> {
    match runner.as_object()?.get("runtime") {
        None => Some("docker"),
        Some(runtime) => ["kubernetes", "native", "docker"].into_iter().find(|mode| !runtime[mode].is_null()),
    }
}
