//! Carries out a plan, phase by phase, and keeps the parent true throughout.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::lock::Lock;
use super::readiness::{Readiness, Tracked};
use super::run_state::RunState;
use super::{Activity, Context, Event, Fault};
use crate::cluster::{Cluster, Mode, Patch, Precondition, Propagation, Write};
use crate::health::Health;
use crate::model::{Action, ApiError, Checked, ObjectId, Outcome, Problems};
use crate::plan::{Found, Inputs, Inventory, JobRecord, Member, Operation, Phase, Plan, Step};

/// After a phase or a wait this long, the lock is looked at before anything more is written.
const STALE_AFTER: Duration = Duration::from_millis(250);
pub const WEBHOOK_RETRY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Executor<'a> {
    pub context: Context<'a>,
    pub inputs: Inputs<'a>,
    pub plan: &'a Plan,
    pub state: &'a RunState,
    lock: Option<&'a Lock>,
}

/// How far a run has come.
struct Progress {
    /// The parent as it is in the cluster.
    stored: Option<Inventory>,
    /// The members that have been seen ready, as places in the plan.
    ready: HashSet<usize>,
    lock_verified: Instant,
}

impl<'a> Executor<'a> {
    pub fn new(
        context: Context<'a>,
        inputs: Inputs<'a>,
        plan: &'a Plan,
        state: &'a RunState,
        lock: Option<&'a Lock>,
    ) -> Self {
        Self { context, inputs, plan, state, lock }
    }

    /// `unfenced` outlasts the lock, which goes with the set's own namespace.
    pub async fn execute(&self, unfenced: &Cluster) -> Result<(), Fault> {
        let mut progress = self.start();
        let result = self.phases(&mut progress, unfenced).await;
        if self.inputs.desired.is_empty() {
            return match result {
                Ok(()) => self.delete_parent().await,
                failed => failed,
            };
        }
        // The parent is narrowed only once every delete was seen to finish, so that a crash leaks nothing.
        let inventory = self.state.updated(if result.is_ok() { &self.plan.narrowed } else { &self.plan.widened });
        if result.is_ok() || self.state.has_job_news() {
            let cluster = self.lock.map_or(unfenced.uncancellable(), |lock| lock.fence(&unfenced.uncancellable()));
            self.tidy_parent(&cluster, &mut progress, inventory).await;
        }
        result
    }

    /// The waits of a plan that has nothing to write.
    pub async fn finish_waiting(&self) -> Result<(), Fault> {
        self.await_members(self.final_waits(), &mut self.start()).await
    }

    fn start(&self) -> Progress {
        Progress {
            stored: self.inputs.observed.inventory.clone(),
            ready: HashSet::new(),
            lock_verified: Instant::now(),
        }
    }

    async fn phases(&self, progress: &mut Progress, unfenced: &Cluster) -> Result<(), Fault> {
        if !self.inputs.desired.is_empty() && !self.plan.is_empty() {
            self.widen_parent(progress).await?;
        }
        for phase in &self.plan.phases {
            self.await_members(phase.waits_for.iter().copied(), progress).await?;
            self.phase(phase, progress, unfenced).await?;
        }
        self.await_members(self.final_waits(), progress).await?;
        for phase in &self.plan.teardown {
            self.phase(phase, progress, unfenced).await?;
        }
        Ok(())
    }

    async fn phase(&self, phase: &Phase, progress: &mut Progress, unfenced: &Cluster) -> Result<(), Fault> {
        let Some(first) = phase.steps.first() else { return Ok(()) };
        // The set's Namespace, and the repair of a webhook, come before the lock.
        let (done, steps): (Vec<_>, Vec<_>) = phase.steps.iter().partition(|step| self.state.is_done(&step.target.id));
        if let Some(lock) = self.lock.filter(|_| progress.lock_verified.elapsed() > STALE_AFTER) {
            lock.verify().await;
            progress.lock_verified = Instant::now();
        }
        let (phase, of) = (first.change.phase, self.plan.phases.len() + self.plan.teardown.len());
        let doing = match first.operation {
            Operation::Apply(_) => Activity::Applying { phase, of },
            _ => Activity::TearingDown { phase, of },
        };
        (self.context.emit)(Event::Began { doing, total: done.len() + steps.len() });
        done.iter().for_each(|_| (self.context.emit)(Event::Advanced));
        let (creates, rest) = steps.into_iter().partition(|step| step.change.action == Action::Create);
        self.perform(creates, unfenced).await?;
        self.perform(rest, unfenced).await?;
        self.remember_jobs(progress).await;
        Ok(())
    }

    /// Runs steps side by side, and then waits for what they deleted to be gone. After a failure no further step begins.
    pub async fn perform(&self, steps: Vec<&'a Step>, unfenced: &Cluster) -> Result<(), Fault> {
        let failed = AtomicBool::new(false);
        let begin = async |step: &'a Step| {
            let result = if failed.load(Ordering::Relaxed) { Err(Fault::Stopped) } else { self.step(step).await };
            if let Err(Fault::Failed(_)) = result {
                failed.store(true, Ordering::Relaxed);
                self.state.record(step, Outcome::Failed, None);
            }
            result.map(|lingering| lingering.map(|found| (step, found)))
        };
        let results: Vec<_> =
            stream::iter(steps).map(begin).buffer_unordered(self.context.cluster.concurrency()).collect().await;
        let (mut lingering, mut problems, mut stopped) = (Vec::new(), Vec::new(), false);
        for result in results {
            match result {
                Ok(found) => lingering.extend(found),
                Err(Fault::Failed(more)) => problems.extend(more.0),
                Err(Fault::Stopped) => stopped = true,
            }
        }
        lingering.iter().for_each(|(step, _)| {
            self.state.record(step, Outcome::Skipped, Some("it is deleted, and still terminating"))
        });
        Problems(problems).or(())?;
        if stopped {
            return Err(Fault::Stopped);
        }
        let takes_lock = lingering.iter().any(|(step, _)| step.target.id == self.home());
        let context = if takes_lock { Context { cluster: unfenced, ..self.context } } else { self.context };
        let (steps, found): (Vec<_>, Vec<_>) = lingering.into_iter().unzip();
        let result = super::teardown::await_gone(context, found, |place| self.complete(steps[place])).await;
        if let Err(Fault::Failed(_)) = result {
            let stuck = steps.iter().filter(|step| !self.state.is_done(&step.target.id));
            stuck.for_each(|step| self.state.record(step, Outcome::Failed, None));
        }
        result
    }

    /// Returns the object if it was deleted and is still there.
    async fn step(&self, step: &Step) -> Result<Option<Found>, Fault> {
        match &step.operation {
            Operation::Apply(apply) => self.apply(step, apply).await?,
            Operation::Release(live) => self.release(&step.target, live).await?,
            Operation::Destroy(live) => return self.destroy(step, live).await,
        }
        self.complete(step);
        Ok(None)
    }

    pub fn complete(&self, step: &Step) {
        self.state.record(step, Outcome::Done, None);
        (self.context.emit)(Event::Done(step.change.action, step.target.id.clone()));
    }

    fn final_waits(&self) -> impl Iterator<Item = usize> {
        (0..self.plan.members.len()).filter(|place| self.context.settings.wait || self.plan.members[*place].runs)
    }

    async fn await_members(&self, places: impl Iterator<Item = usize>, progress: &mut Progress) -> Result<(), Fault> {
        let members: Vec<&Member> =
            places.filter(|place| progress.ready.insert(*place)).map(|place| &self.plan.members[place]).collect();
        let track = |member: &&Member| {
            Some(Tracked::new(
                member.target.clone(),
                self.state.written(&member.target.id).or(member.live.clone())?,
                member.runs,
            ))
        };
        let mut readiness = Readiness::new(self.context, members.iter().filter_map(track).collect()).await;
        let result = readiness.wait(|waiting| (self.context.emit)(Event::Waiting(waiting.summaries()))).await;
        (self.context.emit)(Event::Waiting(Vec::new()));
        for (member, digest) in members.iter().filter_map(|member| Some((member, member.digest.clone()?))) {
            let id = &member.target.id;
            match readiness.health(id) {
                Some(Health::Ready) => self.state.note_job(id, JobRecord::Ran(digest)),
                Some(Health::Failed(_)) => self.state.note_job(id, JobRecord::Due(String::new())),
                _ => {}
            }
        }
        result
    }

    async fn widen_parent(&self, progress: &mut Progress) -> Result<(), Fault> {
        let (deadline, mut repaired) = (self.context.deadline(), false);
        while let Err(error) = self.write_parent(self.context.cluster, progress, self.plan.widened.clone()).await {
            self.get_past_webhook(error, "record the set's kinds in its parent", deadline, &mut repaired).await?;
        }
        Ok(())
    }

    /// A Job that deletes itself must be on record before a crash can lose the only sign that it ran.
    async fn remember_jobs(&self, progress: &mut Progress) {
        if !self.inputs.desired.is_empty() {
            self.tidy_parent(self.context.cluster, progress, self.state.updated(&self.plan.widened)).await;
        }
    }

    /// A parent that stays too wide costs a list and loses nothing, so this only warns.
    async fn tidy_parent(&self, cluster: &Cluster, progress: &mut Progress, inventory: Inventory) {
        if progress.stored.as_ref() != Some(&inventory)
            && let Err(error) = self.write_parent(cluster, progress, inventory).await
            && error != ApiError::Stopped
        {
            (self.context.emit)(Event::Warning(
                error.problem("bring the set's parent up to date").hint("the next sync tries again"),
            ));
        }
    }

    async fn write_parent(
        &self,
        cluster: &Cluster,
        progress: &mut Progress,
        inventory: Inventory,
    ) -> Result<(), ApiError> {
        let set = self.context.set;
        cluster
            .patch(&Inventory::parent(set), Patch::Apply(&inventory.body(set, cluster.now())), Write::default())
            .await?;
        progress.stored = Some(inventory);
        Ok(())
    }

    async fn delete_parent(&self) -> Result<(), Fault> {
        if self.plan.steps().any(|step| step.target.id == self.home() && step.change.action == Action::Destroy) {
            return Ok(());
        }
        let (cluster, target) = (self.context.cluster, Inventory::parent(self.context.set));
        let deletion = async {
            let Some(parent) = cluster.get_metadata(&target).await? else { return Ok(None) };
            cluster
                .delete(
                    &target,
                    Precondition { uid: &parent.meta.uid, resource_version: None },
                    Propagation::Background,
                    Mode::Real,
                )
                .await
        };
        deletion.await.map(drop).map_err(|error| self.context.fault(error, format!("delete {}", target.id)))
    }

    /// Deals with a refusal to write the lock or the parent; `Ok` means "try again". A dead webhook of ours must not
    /// block the plan that repairs it, so the repair goes first: the change to its configuration, or failing that,
    /// whatever the server has accepted and the parent already covers.
    pub async fn get_past_webhook(
        &self,
        error: ApiError,
        doing: &str,
        deadline: Instant,
        repaired: &mut bool,
    ) -> Result<(), Fault> {
        let Some(configuration) = self.our_dead_webhook(&error).filter(|_| Instant::now() < deadline) else {
            return Err(self.context.fault(error, doing));
        };
        if std::mem::replace(repaired, true) {
            (self.context.emit)(Event::Waiting(vec![(
                configuration.clone(),
                self.context.secrets.scrub(error.message()),
            )]));
            sleep(WEBHOOK_RETRY).await;
            return Ok(());
        }
        (self.context.emit)(Event::Note(format!(
            "a webhook in {configuration} does not answer and blocks the set's record, so its repair goes first"
        )));
        let is_covered = |step: &&Step| {
            let stored = self.inputs.observed.inventory.as_ref();
            stored.is_some_and(|stored| stored.covers(self.context.set, &step.target.id))
        };
        let own_step = self.plan.steps().find(|step| step.target.id == *configuration);
        let is_safe = |step: &&Step| {
            step.change.checked == Checked::Server && matches!(step.change.action, Action::Create | Action::Update)
        };
        let backends = self.plan.steps().filter(is_safe).filter(is_covered).filter(|_| own_step.is_none());
        for step in own_step.into_iter().chain(backends).filter(|step| !self.state.is_done(&step.target.id)) {
            self.perform(vec![step], self.context.cluster).await?;
        }
        Ok(())
    }

    /// The configuration of the webhook that caused `error` by not answering, if it belongs to the set.
    pub fn our_dead_webhook(&self, error: &ApiError) -> Option<&'a ObjectId> {
        self.plan.webhooks.get(error.dead_webhook()?)
    }

    fn home(&self) -> ObjectId {
        ObjectId::of_namespace(&self.context.set.namespace)
    }
}
