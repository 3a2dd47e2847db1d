//! Whether a set that has been synced is still ready, and still has what the sync wrote.

use std::time::Duration;

use serde_json::Value;

use super::execute::Execution;
use super::{Event, Fault, Readiness, RunContext, Settings, Tracked};
use crate::health::Expectation;
use crate::kinds::workload;
use crate::model::{Code, Found, Live, ObjectId, Problem, Problems, json};
use crate::plan::Observed;
use crate::ssa::{self, FieldSet};

/// What comes of a member that is not ready, and has not failed.
#[derive(Clone, Copy)]
pub enum RecheckMode {
    /// It is awaited.
    Waits,
    /// It passes for now.
    Soaking,
    /// It fails, at the end of a soak of this length.
    Soaked(Duration),
}

pub async fn check(run: Execution<'_>, now: &Observed, mode: RecheckMode) -> Result<(), Fault> {
    let mut tracked = Vec::new();
    let mut problems = now.unknown_members();
    let desired = run.inputs.desired();
    // Skip Jobs: they have finished, and may be gone.
    let members = run.plan.members.values().filter(|it| !it.is_held && !workload::can_complete(&it.target.id.kind));
    for member in members.filter(|member| desired.has(&member.target.id)) {
        let id = &member.target.id;
        let synced = run.state.written(id).map(|found| found.live).or(member.live.clone());
        let synced =
            if desired.find(id).is_some_and(|index| desired[index].is_left_to_others()) { None } else { synced };
        match now.labelled.get(id) {
            None => problems.push(changed(id, "was deleted, or left the set")),
            Some(Found { live, .. })
                if synced.is_some_and(|synced| is_edited(&synced, live) || has_other_spec(&synced, live)) =>
            {
                problems.push(changed(id, "was changed by somebody else"));
            }
            Some(Found { target, live }) => {
                tracked.push(Tracked::new(target.clone(), live.clone(), Expectation::default()));
            }
        }
    }
    for id in now.members().map(|found| &found.live.id) {
        if !desired.has(id) && desired.hooks_named(id).is_empty() && run.inputs.observed.live(id).is_none() {
            problems.push(changed(id, "was added by another run"));
        }
    }
    Problems(problems).or(())?;
    let timeout = if let RecheckMode::Soaked(soak) = mode { soak } else { run.context.settings.timeout };
    let context = &RunContext { settings: Settings { timeout, ..run.context.settings }, ..run.context.clone() };
    let mut readiness = Readiness::new(context, tracked).await;
    match mode {
        RecheckMode::Waits => readiness.wait(|waiting| context.emit(Event::Waiting(waiting.summaries()))).await,
        RecheckMode::Soaking if !readiness.has_failed() => Ok(()),
        RecheckMode::Soaking | RecheckMode::Soaked(_) => {
            let Problems(problems) = readiness.verdict().await;
            let hint = "fix the cause and run again; the later stages have not begun";
            Ok(Problems(problems.into_iter().map(|problem| problem.hint(hint)).collect()).or(())?)
        }
    }
}

/// Whether a person or another run has given a field another value. A controller may well fill in a certificate.
fn is_edited(synced: &Live, now: &Live) -> bool {
    let fields = FieldSet::union(now.meta.managed_fields.iter().filter(|entry| entry.is_intended()));
    let content = |live| without(ssa::body_with(&fields, live), &["metadata"]);
    synced.meta.resource_version != now.meta.resource_version && content(synced) != content(now)
}

/// Whoever has changed it, its readiness would be that of another generation. An autoscaler's work does not count.
fn has_other_spec(synced: &Live, now: &Live) -> bool {
    let ours = |live| without(without(ssa::applied(live), &["metadata"]), workload::REPLICAS);
    let has_readiness = || !now.id.kind.is_crd() && !now.body()["status"].is_null();
    synced.meta.generation != now.meta.generation && has_readiness() && ours(synced) != ours(now)
}

fn without(mut body: Value, path: &[&str]) -> Value {
    json::remove(&mut body, path);
    body
}

fn changed(id: &ObjectId, how: &str) -> Problem {
    let problem = Problem::new(Code::ObjectChanged, format!("since it was synced, {id} {how}")).object(id);
    problem.hint("a dry run shows what has changed; the later stages have not begun")
}
