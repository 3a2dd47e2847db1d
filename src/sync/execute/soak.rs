//! A soak: a set that has been synced must stay ready, and keep what the sync wrote.

use std::convert::Infallible;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tokio::time::sleep;

use super::Execution;
use crate::health::Expectation;
use crate::kinds::pod::Pod;
use crate::kinds::workload;
use crate::model::kind::POD;
use crate::model::{Code, Found, Live, ObjectId, Problem, Problems, json};
use crate::plan::{Goal, Inputs, Observed, Soak};
use crate::ssa::{self, FieldSet};
use crate::sync::{Activity, Event, Fault, Readiness, SetHeader, Tracked, observe};

/// How often it looks whether somebody has changed a member.
const POLL: Duration = Duration::from_secs(10);

/// Looks at the members afresh, and waits until they are ready. Returns for how long they have been so.
pub async fn ready_for(run: Execution<'_>) -> Result<Duration, Fault> {
    let soaked = async { Ok(time_already_soaked(run, &Members::first_look(run).await?.await_ready().await?)) };
    record_cause(run, soaked.await)
}

/// For a run that did not wait, and so has not kept what it wrote.
pub async fn await_ready(run: Execution<'_>) -> Result<(), Fault> {
    let members = Members { run, first_look: look(run).await?, has_run_programs: true };
    record_cause(run, members.await_ready().await.map(drop))
}

/// Watches the set for so long.
pub async fn of_stage(run: Execution<'_>, length: Duration) -> Result<(), Fault> {
    let watched = async {
        let members = Members::first_look(run).await?;
        members.watch(members.await_ready().await?, length).await
    };
    record_cause(run, watched.await)
}

/// That of `--soak` or `--rollback-on-failure`, less the time for which the set has been ready.
pub async fn of_sync(run: Execution<'_>) -> Result<(), Fault> {
    let Inputs { goal, options, .. } = run.inputs;
    let length = options.soak.length();
    if length.is_zero() || !matches!(goal, Goal::Sync(_)) {
        return Ok(());
    }
    let watched = async {
        let members = Members::first_look(run).await?;
        let readiness = members.await_ready().await?;
        if options.soak == Soak::Default && !readiness.objects().any(Tracked::has_status) {
            return Ok(());
        }
        let left = length.saturating_sub(time_already_soaked(run, &readiness));
        if left.is_zero() { Ok(()) } else { members.watch(readiness, left).await }
    };
    record_cause(run, watched.await)
}

/// The members as the run has left them.
struct Members<'a> {
    run: Execution<'a>,
    first_look: Observed,
    /// A hook or a Job may have changed them after their write, with kubectl like a person.
    has_run_programs: bool,
}

impl<'a> Members<'a> {
    async fn first_look(run: Execution<'a>) -> Result<Self, Fault> {
        let has_run_programs = run.plan.steps().any(|step| workload::can_complete(&step.target.id.kind));
        Ok(Self { run, first_look: look(run).await?, has_run_programs })
    }

    async fn await_ready(&self) -> Result<Readiness<'a>, Fault> {
        let mut readiness = Readiness::new(self.run.context, self.unchanged(&self.first_look)?).await;
        readiness.wait(|waiting| self.run.report_wait(waiting)).await?;
        Ok(readiness)
    }

    async fn watch(&self, mut readiness: Readiness<'_>, length: Duration) -> Result<(), Fault> {
        let shown = Duration::from_secs(length.as_secs().max(1));
        self.run.context.emit(Event::Began { doing: Activity::Soaking(shown), total: 0 });
        let result = tokio::select! {
            result = readiness.stay_ready(length) => result,
            Err(fault) = self.poll() => return Err(fault),
        };
        // An edit may be what has cost a member its readiness, and then the release is not at fault.
        self.unchanged(&look(self.run).await?)?;
        result
    }

    async fn poll(&self) -> Result<Infallible, Fault> {
        loop {
            sleep(POLL).await;
            self.unchanged(&look(self.run).await?)?;
        }
    }

    /// As they are `now`. It fails if somebody has changed any.
    fn unchanged(&self, now: &Observed) -> Result<Vec<Tracked>, Problems> {
        let Execution { inputs, plan, state, .. } = self.run;
        let desired = inputs.desired();
        let mut tracked = Vec::new();
        let mut problems = now.unknown_members();
        for (index, member) in plan.members.iter().filter(|(_, it)| !it.is_held && desired.has(&it.target.id)) {
            let id = &member.target.id;
            // Skip what runs to an end: it may be gone.
            if member.runs || id.kind.is_job() || id.kind == POD && !Pod(&desired[*index].body).always_restarts() {
                continue;
            }
            let synced = if desired[*index].is_left_to_others() {
                None
            } else if self.has_run_programs {
                self.first_look.live(id).cloned()
            } else {
                state.written(id).map(|found| found.live).or(member.live.clone())
            };
            let Some(Found { target, live }) = now.labelled.get(id) else {
                problems.push(changed(id, "was deleted, or left the set"));
                continue;
            };
            if synced.is_some_and(|synced| is_edited(&synced, live) || has_other_spec(&synced, live)) {
                problems.push(changed(id, "was changed by somebody else"));
            } else {
                tracked.push(Tracked::new(target.clone(), live.clone(), Expectation::default()));
            }
        }
        for id in now.members().map(|found| &found.live.id) {
            if !desired.has(id) && desired.hooks_named(id).is_empty() && inputs.observed.live(id).is_none() {
                problems.push(changed(id, "was added by another run"));
            }
        }
        Problems(problems).or(tracked)
    }
}

async fn look(run: Execution<'_>) -> Result<Observed, Fault> {
    let cluster = &run.context.cluster;
    observe(cluster, run.inputs.set, SetHeader::read(cluster, run.inputs.set).await?, run.inputs.desired()).await
}

/// So that running again neither skips a soak that was cut short or failed, nor repeats one that is over.
fn time_already_soaked(run: Execution, readiness: &Readiness) -> Duration {
    match run.inputs.observed.changed_at() {
        Some(changed_at) if !run.state.has_changes() && !run.state.has_waited() => {
            passed(readiness.ready_since().map_or(changed_at, |it| it.max(changed_at)), run.context.cluster.now())
        }
        _ => Duration::ZERO,
    }
}

fn passed(since: Timestamp, now: Timestamp) -> Duration {
    // Both times are cut to whole seconds.
    Duration::try_from(now.duration_since(since)).unwrap_or_default().saturating_sub(Duration::from_secs(1))
}

/// Only an unhealthy member is the run's fault. A failed read proves nothing, and after somebody's edit a rollback
/// would undo their work.
fn record_cause<T>(run: Execution, result: Result<T, Fault>) -> Result<T, Fault> {
    if let Err(Fault::Failed(Problems(all))) = &result
        && !all.iter().all(|it| matches!(it.code, Code::NotReady | Code::ObjectFailed))
    {
        run.state.record_outside_cause();
    }
    result
}

/// Whether a person or another run has given a field another value. A controller may well fill in a certificate.
fn is_edited(synced: &Live, now: &Live) -> bool {
    let fields = FieldSet::union(now.meta.managed_fields.iter().filter(|entry| entry.is_intended()));
    let content = |live| without(ssa::body_with(&fields, live), &["metadata"]);
    synced.meta.resource_version != now.meta.resource_version && content(synced) != content(now)
}

/// Whether anybody has changed our part of its spec, so that its readiness is that of another generation.
/// An autoscaler's work does not count.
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
    problem.hint("a dry run shows what has changed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_more_time_counts_than_has_surely_passed() {
        let at = |second| Timestamp::from_second(second).unwrap();
        for (since, seconds) in [(1000, 0), (2000, 0), (899, 100), (0, 999)] {
            assert_eq!(passed(at(since), at(1000)), Duration::from_secs(seconds));
        }
    }
}
