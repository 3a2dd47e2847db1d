//! Whether a set that has been synced is still ready, and still has what the sync wrote.

use std::time::Duration;

use serde_json::Value;

use super::execute::Execution;
use super::{Event, Fault, Readiness, RunContext, Settings, Tracked};
use crate::health::Expectation;
use crate::kinds::workload;
use crate::model::{Code, Found, Live, ObjectId, Problem, Problems, json};
use crate::plan::Observed;
use crate::ssa;

/// What comes of a member that is not ready, and has not failed.
#[derive(Clone, Copy)]
pub enum Patience {
    /// It is awaited.
    Waits,
    /// It passes for now.
    Soaking,
    /// It fails, at the end of a soak of this length.
    Soaked(Duration),
}

pub async fn check(run: Execution<'_>, now: &Observed, patience: Patience) -> Result<(), Fault> {
    let (mut tracked, mut problems) = (Vec::new(), now.unknown_members());
    // A Job has had its say, and may be gone.
    let members = run.plan.members.values().filter(|it| !it.is_held && !workload::can_complete(&it.target.id.kind));
    for member in members.filter(|member| run.inputs.desired().has(&member.target.id)) {
        let id = &member.target.id;
        let synced = run.state.written(id).map(|found| found.live).or(member.live.clone());
        match now.labelled.get(id) {
            None => problems.push(changed(id, "was deleted, or left the set")),
            Some(Found { live, .. }) if synced.is_some_and(|synced| has_other_spec(&synced, live)) => {
                problems.push(changed(id, "was changed by somebody else"));
            }
            Some(Found { target, live }) => {
                tracked.push(Tracked::new(target.clone(), live.clone(), Expectation::default()));
            }
        }
    }
    Problems(problems).or(())?;
    let timeout = if let Patience::Soaked(soak) = patience { soak } else { run.context.settings.timeout };
    let context = &RunContext { settings: Settings { timeout, ..run.context.settings }, ..run.context.clone() };
    let mut readiness = Readiness::new(context, tracked).await;
    match patience {
        Patience::Waits => readiness.wait(|waiting| context.emit(Event::Waiting(waiting.summaries()))).await,
        Patience::Soaking if !readiness.has_failed() => Ok(()),
        Patience::Soaking | Patience::Soaked(_) => {
            let Problems(problems) = readiness.verdict().await;
            let hint = "fix the cause and run again; the later stages have not begun";
            Ok(Problems(problems.into_iter().map(|problem| problem.hint(hint)).collect()).or(())?)
        }
    }
}

/// Its readiness would then be that of another generation. An autoscaler's work does not count.
fn has_other_spec(synced: &Live, now: &Live) -> bool {
    let ours = |live| -> Value {
        let mut body = ssa::applied(live);
        json::remove(&mut body, &["metadata"]);
        json::remove(&mut body, &["spec", "replicas"]);
        body
    };
    synced.meta.generation != now.meta.generation && ours(synced) != ours(now)
}

fn changed(id: &ObjectId, how: &str) -> Problem {
    let problem = Problem::new(Code::ObjectChanged, format!("since it was synced, {id} {how}")).object(id);
    problem.hint("`kubeplan diff` shows what has changed; the later stages have not begun")
}
