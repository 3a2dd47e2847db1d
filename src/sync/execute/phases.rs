//! Goes through a plan phase by phase, waiting where it says so.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::Instant;

use super::inventory::StoredInventory;
use super::{Execution, perform};
use crate::cluster::Cluster;
use crate::health::{Expectation, Health};
use crate::model::Action;
use crate::plan::{DesiredIndex, JobRecord, Operation, Phase};
use crate::sync::lock::Lock;
use crate::sync::{Activity, Event, Fault, Readiness, Tracked};

/// After a phase or a wait this long, the lock is looked at before anything more is written.
const STALE_AFTER: Duration = Duration::from_millis(250);

/// How far a run has come.
struct Phases<'a> {
    run: Execution<'a>,
    lock: Option<&'a Lock>,
    lock_verified: Instant,
    inventory: StoredInventory<'a>,
    awaited: HashSet<DesiredIndex>,
}

/// The inventory covers every object that may exist from before the first write until the last delete is seen to
/// finish, so that a crash at any point leaks nothing.
pub async fn execute(run: Execution<'_>, lock: Option<&Lock>) -> Result<(), Fault> {
    let fence = |cluster: Cluster| match lock {
        Some(lock) => lock.fence(&cluster),
        None => cluster,
    };
    let context = &run.unfenced.with_cluster(fence(run.unfenced.cluster.clone()));
    let mut phases = Phases::new(Execution { context, ..run }, lock);
    let result = phases.run_all().await;
    if run.inputs.goal.is_delete() {
        result?;
        return if run.inputs.deletes_inventory() { phases.inventory.delete().await } else { Ok(()) };
    }
    if result.is_ok() || run.state.has_job_records() {
        let inventory = if result.is_ok() { &run.plan.inventory_after } else { &run.plan.inventory_during };
        phases.inventory.try_to_update(&fence(run.unfenced.cluster.uncancellable()), inventory).await;
    }
    result
}

/// The waits of a plan that has nothing to write.
pub async fn finish_waiting(run: Execution<'_>) -> Result<(), Fault> {
    Phases::new(run, None).await_last().await
}

impl<'a> Phases<'a> {
    fn new(run: Execution<'a>, lock: Option<&'a Lock>) -> Self {
        Self { run, lock, lock_verified: Instant::now(), inventory: StoredInventory::new(run), awaited: HashSet::new() }
    }

    async fn run_all(&mut self) -> Result<(), Fault> {
        let plan = self.run.plan;
        if !self.run.inputs.goal.is_delete() && !plan.is_empty() {
            self.inventory.cover_plan().await?;
        }
        for phase in &plan.phases {
            self.await_members(Vec::from_iter(phase.waits_for.clone())).await?;
            self.run_phase(phase).await?;
        }
        self.await_last().await?;
        for phase in &plan.teardown {
            self.run_phase(phase).await?;
        }
        Ok(())
    }

    async fn run_phase(&mut self, phase: &Phase) -> Result<(), Fault> {
        let run = self.run;
        let Some(first) = phase.steps.first() else { return Ok(()) };
        if let Some(lock) = self.lock
            && self.lock_verified.elapsed() > STALE_AFTER
        {
            lock.verify().await;
            self.lock_verified = Instant::now();
        }
        let (number, of) = (first.change.phase, run.plan.last_phase());
        let doing = match first.operation {
            Operation::Apply(_) => Activity::Applying { phase: number, of },
            _ => Activity::TearingDown { phase: number, of },
        };
        run.context.emit(Event::Began { doing, total: phase.steps.len() });
        let (mut creates, mut rest) = (Vec::new(), Vec::new());
        for step in &phase.steps {
            // The set's Namespace, and the repair of a webhook, come before the lock.
            if run.state.is_done(&step.target.id) {
                run.context.emit(Event::Advanced);
            } else if step.change.action == Action::Create {
                creates.push(step);
            } else {
                rest.push(step);
            }
        }
        perform(run, &creates).await?;
        perform(run, &rest).await?;
        // A Job that deletes itself must be on record before a crash can lose the only sign that it ran.
        if !run.inputs.goal.is_delete() {
            self.inventory.try_to_update(&run.context.cluster, &run.plan.inventory_during).await;
        }
        Ok(())
    }

    /// After the last write: the members that run to completion, or with `--wait`, all of them.
    async fn await_last(&mut self) -> Result<(), Fault> {
        let wait = self.run.context.settings.wait;
        let members = self.run.plan.members.iter().filter(|(_, member)| wait || member.runs);
        let indexes = members.map(|(index, _)| *index).collect();
        self.await_members(indexes).await
    }

    async fn await_members(&mut self, mut indexes: Vec<DesiredIndex>) -> Result<(), Fault> {
        let Execution { context, plan, state, .. } = self.run;
        indexes.retain(|index| self.awaited.insert(*index));
        let members: Vec<_> = indexes.iter().filter_map(|index| plan.members.get(index)).collect();
        let mut tracked = Vec::new();
        for member in &members {
            if let Some(live) = state.written(&member.target.id).or(member.live.clone()) {
                let expectation = Expectation { runs: member.runs, ..Expectation::default() };
                tracked.push(Tracked::new(member.target.clone(), live, expectation));
            }
        }
        let mut readiness = Readiness::new(context, tracked).await;
        let result = readiness.wait(|waiting| context.emit(Event::Waiting(waiting.summaries()))).await;
        context.emit(Event::Waiting(Vec::new()));
        for member in members {
            let (id, Some(digest)) = (&member.target.id, &member.job_digest) else { continue };
            match readiness.health(id) {
                Some(Health::Ready) => state.record_job(id, JobRecord::Ran(digest.clone())),
                Some(Health::Failed(_)) => state.record_job(id, JobRecord::Due(None)),
                _ => {}
            }
        }
        result
    }
}
