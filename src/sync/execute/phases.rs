//! Goes through the phases of a plan, waiting where it says so.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::inventory::StoredInventory;
use super::{Execution, delete, perform, soak};
use crate::cluster::Cluster;
use crate::health::{Expectation, Health};
use crate::model::words::some_of;
use crate::model::{Action, Found, Note, ObjectId, Outcome, Summary};
use crate::plan::{DesiredIndex, JobRecord, LastRun, Operation, Phase, Step};
use crate::sync::lock::Lock;
use crate::sync::wait::finished::await_finished;
use crate::sync::wait::unused::OldPods;
use crate::sync::{Activity, Entry, Event, Fault, Journal, Readiness, RunContext, Tracked};

/// After a phase or a wait this long, the lock is looked at before anything more is written.
const STALE_AFTER: Duration = Duration::from_millis(250);

type Reasons = Vec<(ObjectId, String)>;

/// How far a run has come.
struct Phases<'a> {
    run: Execution<'a>,
    lock: Option<&'a Lock>,
    lock_verified: Mutex<Instant>,
    inventory: Mutex<StoredInventory<'a>>,
    /// The members that were seen to be ready.
    ready: Mutex<HashSet<DesiredIndex>>,
    hooks: HashMap<DesiredIndex, &'a Step>,
    /// One for each phase of writes, cancelled when that has succeeded.
    ended: Vec<CancellationToken>,
    failed: CancellationToken,
    /// What each phase waits for.
    waits: Arc<parking_lot::Mutex<BTreeMap<usize, Reasons>>>,
}

/// The inventory covers every object that may exist from before the first write until the last delete is seen to
/// finish, so that a crash at any point leaks nothing.
pub async fn execute(run: Execution<'_>, lock: Option<&Lock>, journal: &mut impl Journal) -> Result<(), Fault> {
    let fence = |cluster: Cluster| match lock {
        Some(lock) => lock.fence(&cluster),
        None => cluster,
    };
    let context = &RunContext { cluster: fence(run.unfenced.cluster.clone()), ..run.unfenced.clone() };
    let phases = Phases::new(Execution { context, ..run }, lock);
    let mut result = phases.run_all(journal).await;
    if !matches!(result, Err(Fault::Stopped)) {
        result = result.and(delete::clean_up(phases.run, &delete::due_at_end(run)).await);
    }
    let mut inventory = phases.inventory.into_inner();
    if run.inputs.goal.is_delete() {
        result?;
        return if run.inputs.deletes_inventory() { inventory.delete().await } else { Ok(()) };
    }
    let cluster = fence(run.unfenced.cluster.uncancellable());
    if result.is_ok() {
        if inventory.last_run.is_some() {
            inventory.last_run = journal.last_run(true);
        }
        inventory.try_to_update(&cluster, run.state.with_job_records(&run.plan.inventory_after)).await;
    } else if run.state.has_records() {
        inventory.try_to_update(&cluster, run.state.progress(&run.plan.inventory_during)).await;
    }
    result
}

/// The waits of a plan that has nothing to write.
pub async fn finish_waiting(run: Execution<'_>) -> Result<(), Fault> {
    Phases::new(run, None).await_last().await?;
    soak::of_sync(run).await
}

impl<'a> Phases<'a> {
    fn new(run: Execution<'a>, lock: Option<&'a Lock>) -> Self {
        Self {
            run,
            lock,
            lock_verified: Instant::now().into(),
            inventory: StoredInventory::new(run).into(),
            ready: Mutex::default(),
            hooks: run.plan.steps().filter_map(|step| Some((step.hook()?.desired, step))).collect(),
            ended: run.plan.phases.iter().map(|_| CancellationToken::new()).collect(),
            failed: CancellationToken::new(),
            waits: Arc::default(),
        }
    }

    async fn run_all(&self, journal: &mut impl Journal) -> Result<(), Fault> {
        let run = self.run;
        let plan = run.plan;
        if run.inputs.goal.is_delete() {
            // A delete may lack the right to write the inventory.
            if !self.hooks.is_empty() {
                self.store_progress().await;
            }
        } else if !plan.is_empty() || journal.wants_empty_plan() {
            self.begin(journal).await?;
        } else if plan.changes_policy {
            self.inventory.lock().await.store_policy().await?;
        }
        let mut phases = Vec::new();
        for index in 0..plan.phases.len() {
            phases.push(self.run_in_turn(index));
        }
        Fault::any(join_all(phases).await.into_iter().filter_map(Result::err))?;
        let waited = self.await_last().await;
        // The soak comes before the prunes, so that a failure loses nothing. A plan of only prunes soaks after them.
        let only_prunes = plan.phases.is_empty();
        if waited.is_ok() && !only_prunes {
            soak::of_sync(run).await?;
        }
        let ready = self.ready.lock().await.clone();
        for (members, record) in &plan.records_once_ready {
            if members.iter().all(|index| ready.contains(index)) {
                run.state.record_releases(std::slice::from_ref(record));
            }
        }
        waited?;
        for phase in &plan.teardown {
            self.await_successors(phase).await?;
            self.run_phase(run, phase).await?;
        }
        if only_prunes { soak::of_sync(run).await } else { Ok(()) }
    }

    /// What a phase of the teardown destroys may be all that serves until these members are ready.
    async fn await_successors(&self, phase: &Phase) -> Result<(), Fault> {
        let mut result = self.await_members(self.run, Vec::from_iter(phase.waits_for.clone())).await;
        if let Err(Fault::Failed(problems)) = &mut result {
            let is_held = |step: &&Step| step.change.notes.iter().any(|note| matches!(note, Note::AwaitsReady(_)));
            let held = Vec::from_iter(phase.steps.iter().filter(is_held).map(|step| &step.target.id));
            for problem in &mut problems.0 {
                problem.add_hint(&format!("until it is ready, no sync prunes {}", some_of(&held)));
            }
        }
        result
    }

    /// Writes the inventory and the revision. The revision needs its owner's UID, so a new inventory goes first.
    async fn begin(&self, journal: &mut impl Journal) -> Result<(), Fault> {
        let Execution { context, inputs, plan, state, .. } = self.run;
        let mut inventory = self.inventory.lock().await;
        let changes = state.changes(plan);
        let summary = Summary::new(&changes, plan.unchanged, plan.pending);
        let entry = Entry { inputs, plan, changes, summary, inventory_uid: "" };
        // Keep the mark that an earlier run has no revision, until this run has written one.
        inventory.last_run = match (&plan.inventory_during.last_run, journal.last_run(false)) {
            (LastRun::Unrecorded(_), Some(LastRun::Unsettled)) => None,
            (_, expected) => expected,
        };
        if let Some(inventory_uid) = &plan.inventory_during.uid {
            tokio::join!(inventory.cover_plan(), journal.begin(context, Entry { inventory_uid, ..entry })).0?;
        } else {
            let inventory_uid = &inventory.cover_plan().await?;
            journal.begin(context, Entry { inventory_uid, ..entry }).await;
        }
        // A rollback must not take the latest revision for the state of the cluster.
        if inventory.last_run != journal.last_run(false) {
            inventory.last_run = journal.last_run(false);
            inventory.cover_plan().await?;
        }
        Ok(())
    }

    /// Once any phase has failed, this one does not begin.
    async fn run_in_turn(&self, index: usize) -> Result<(), Fault> {
        let phase = &self.run.plan.phases[index];
        let context = &self.context_for(index);
        let run = Execution { context, ..self.run };
        let turn = async {
            for earlier in &phase.follows {
                self.ended[*earlier].cancelled().await;
            }
            for Found { target, live } in &phase.awaits_end_of {
                await_finished(context, target, live).await?;
            }
            self.await_members(run, Vec::from_iter(phase.waits_for.clone())).await
        };
        let result = match self.failed.run_until_cancelled(turn).await {
            Some(Ok(())) if !self.failed.is_cancelled() => self.run_phase(run, phase).await,
            Some(Err(fault)) => Err(fault),
            _ => Err(Fault::Stopped),
        };
        context.emit(Event::Waiting(Vec::new()));
        if result.is_ok() {
            self.ended[index].cancel();
        } else {
            self.failed.cancel();
        }
        result
    }

    /// Phases that run side by side report their waits as one list, in which each replaces only its own last report.
    fn context_for(&self, phase: usize) -> RunContext {
        let waits = self.waits.clone();
        let listener = self.run.context.listener.clone();
        let listener = Arc::new(move |event| {
            let Event::Waiting(reasons) = event else { return listener(event) };
            let mut phases = waits.lock();
            phases.insert(phase, reasons);
            phases.retain(|_, reasons| !reasons.is_empty());
            let all: BTreeMap<_, _> = phases.values().flatten().cloned().collect();
            drop(phases);
            listener(Event::Waiting(all.into_iter().collect()));
        });
        RunContext { listener, ..self.run.context.clone() }
    }

    async fn run_phase(&self, run: Execution<'_>, phase: &Phase) -> Result<(), Fault> {
        let Some(first) = phase.steps.first() else { return Ok(()) };
        self.verify_lock().await;
        let number = first.change.phase;
        let of = run.plan.last_phase();
        let hook = first.change.hook.filter(|event| !event.is_sync());
        let doing = match (&first.operation, hook) {
            (_, Some(event)) => Activity::Hook { phase: number, of, event, id: first.target.id.clone() },
            (Operation::Apply(_) | Operation::WriteRecord(_), None) => Activity::Applying { phase: number, of },
            _ if phase.steps.iter().all(|step| matches!(step.operation, Operation::Release(_))) => {
                Activity::Releasing { phase: number, of }
            }
            _ => Activity::TearingDown { phase: number, of },
        };
        run.context.emit(Event::Began { doing, total: phase.steps.len() });
        let mut creates = Vec::new();
        let mut rest = Vec::new();
        for step in &phase.steps {
            // The set's Namespace, and the repair of a webhook, come before the lock.
            if run.state.is_done(step) {
                run.context.emit(Event::Advanced);
            } else if step.change.action == Action::Create {
                creates.push(step);
            } else {
                rest.push(step);
            }
        }
        perform(run, &creates).await?;
        let mut old_pods = OldPods::using(run.context, run.inputs, &mut rest).await?;
        perform(run, &rest).await?;
        while let Some(unused) = old_pods.await_unused().await.inspect_err(|_| run.state.record_outside_cause())? {
            self.verify_lock().await;
            perform(run, &unused).await?;
        }
        if hook.is_some() {
            self.await_members(run, Vec::from_iter(first.hook().map(|apply| apply.desired))).await?;
            self.verify_lock().await;
        }
        delete::clean_up(run, &phase.cleans_up).await?;
        run.state.record_releases(&phase.records);
        // A Job that deletes itself must be on record before a crash can lose the only sign that it ran.
        if !run.inputs.goal.is_delete() || !phase.records.is_empty() {
            self.store_progress().await;
        }
        Ok(())
    }

    async fn verify_lock(&self) {
        let mut verified = self.lock_verified.lock().await;
        if let Some(lock) = self.lock
            && verified.elapsed() > STALE_AFTER
        {
            lock.verify().await;
            *verified = Instant::now();
        }
    }

    async fn store_progress(&self) {
        let run = self.run;
        let mut inventory = self.inventory.lock().await;
        inventory.try_to_update(&run.context.cluster, run.state.progress(&run.plan.inventory_during)).await;
    }

    /// After the last write: the members that run to completion, or with `--wait`, all of them.
    async fn await_last(&self) -> Result<(), Fault> {
        let wait = self.run.inputs.options.wait;
        let members = self.run.plan.members.iter().filter(|(_, member)| wait && !member.is_held || member.runs);
        self.await_members(self.run, members.map(|(index, _)| *index).collect()).await
    }

    async fn await_members(&self, run: Execution<'_>, indexes: Vec<DesiredIndex>) -> Result<(), Fault> {
        let Execution { context, plan, state, .. } = run;
        let mut members = Vec::new();
        let mut tracked = Vec::new();
        let ready = self.ready.lock().await;
        for index in indexes.into_iter().filter(|index| !ready.contains(index)) {
            let Some(member) = plan.members.get(&index) else { continue };
            let observed = member.live.clone().map(|live| Found { target: member.target.clone(), live });
            if let Some(Found { target, live }) = state.written(&member.target.id).or(observed) {
                members.push((index, member, target.id.clone()));
                let cannot_opt_out = run.inputs.goal.is_delete();
                let expectation = Expectation { runs: member.runs, cannot_opt_out, ..Expectation::default() };
                let earlier = if state.has_changes() { member.live.as_ref() } else { None };
                tracked.push(Tracked::new(target, live, expectation).updated_from(earlier));
            }
        }
        drop(ready);
        let mut readiness = Readiness::new(context, tracked).await;
        let mut result = readiness.wait(|waiting| run.report_wait(waiting)).await;
        context.emit(Event::Waiting(Vec::new()));
        for (index, member, id) in members {
            let health = readiness.health(&id);
            let hook = if member.runs { self.hooks.get(&index) } else { None };
            if health.is_some_and(Health::is_ready) {
                self.ready.lock().await.insert(index);
            }
            match (health, &member.job_digest, hook) {
                (Some(health), Some(digest), _) if health.is_ready() => {
                    state.record_job(&id, JobRecord::Ran(digest.clone()))
                }
                (Some(Health::Failed(_)), Some(_), _) => state.record_job(&id, JobRecord::Due(None)),
                (Some(health), _, Some(step)) if health.is_ready() => run.complete(step),
                (Some(Health::Failed(_)), _, Some(step)) => state.record(step, Outcome::Failed, None),
                _ => {}
            }
            if let Err(Fault::Failed(problems)) = &mut result
                && hook.is_some()
                && !run.inputs.goal.is_test()
            {
                for problem in problems.0.iter_mut().filter(|problem| problem.object.as_deref() == Some(&id)) {
                    problem.add_hint("--no-hooks goes ahead without any hook");
                }
            }
        }
        result
    }
}
