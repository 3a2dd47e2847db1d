//! One run on one set: plan, lock, plan again, execute, unlock.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::json;
use tokio::time::Instant;

use super::execute::{self, Execution, RunState, WebhookRepair, soak};
use super::lock::Lock;
use super::{Activity, Event, Fault, Journal, RunContext, SetHeader, observe, probe};
use crate::cluster::Write;
use crate::model::kind::NAMESPACE;
use crate::model::{Action, ApiError, Change, Problems, Rejection, Rendered, Secrets, SetId, Target};
use crate::plan::guards::stale_plan::{self, Difference};
use crate::plan::scope::{self, Previous};
use crate::plan::{
    self, Answers, EarlierSets, Goal, Inputs, Inventory, Observed, Options, Phase, Plan, Rollback, Server, StackContext,
};

/// If the lock comes this soon after the plan, an accepted dry run is as fresh as a second one would be at its write.
const AT_ONCE: Duration = Duration::from_secs(1);
/// How long the server's caches and controllers get to catch up with the CRDs and Namespaces of earlier sets.
const CATCH_UP: Duration = Duration::from_secs(3);
/// The sets of a Stack share a discovery for this long, unless one of them may have changed the cluster's kinds.
const SHARED_DISCOVERY: Duration = Duration::from_secs(10);

/// It knows no flags, terminal or signals, and borrows nothing, so any number can exist and run at once.
pub struct SetRun {
    context: RunContext,
    intent: Intent,
    state: RunState,
    lock: Option<Lock>,
}

/// What a run is to do, whatever the cluster holds.
pub struct Intent {
    pub set: SetId,
    pub goal: Arc<Goal>,
    pub options: Options,
    /// For a partial sync.
    pub previous: Option<Previous>,
    pub render_again: Option<RenderAgain>,
    pub stack: StackContext,
}

/// Gives another goal if the cluster is no longer as the set's charts saw it.
pub type RenderAgain =
    Box<dyn Fn(RunContext, EarlierSets) -> BoxFuture<'static, Result<Option<Goal>, Fault>> + Send + Sync>;

/// A plan, and what it was made from.
pub struct Planned {
    pub plan: Plan,
    pub observed: Observed,
    pub goal: Arc<Goal>,
    answers: Answers,
    made_at: Instant,
    /// Earlier sets have written since, or its charts render something else, so it has to be made again.
    is_outdated: bool,
}

impl Intent {
    /// `answers` are those that still hold from an earlier plan.
    pub async fn plan<S: Server>(
        &self,
        observed: Observed,
        secrets: &Secrets,
        server: &S,
        mut answers: Answers,
    ) -> Result<Planned, S::Error> {
        let inputs = self.inputs(&self.goal, &observed, secrets);
        let (narrowed, plan) = plan::plan_set(inputs, self.previous.as_ref(), server, &mut answers).await?;
        let goal = narrowed.map_or_else(|| self.goal.clone(), Arc::new);
        Ok(Planned { plan, observed, goal, answers, made_at: Instant::now(), is_outdated: false })
    }

    fn inputs<'a>(&'a self, goal: &'a Goal, observed: &'a Observed, secrets: &'a Secrets) -> Inputs<'a> {
        Inputs { set: &self.set, goal, observed, options: &self.options, secrets, stack: &self.stack }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum SetNamespace {
    Existed,
    /// By this run, a moment ago.
    Created,
}

impl SetRun {
    /// Plans from the cluster as it is now. It writes nothing.
    pub async fn plan(context: RunContext, header: SetHeader, intent: Intent) -> Result<(Self, Planned), Fault> {
        let mut run = Self { context, intent, state: RunState::default(), lock: None };
        let observed = run.observe(header).await?;
        run.context.learn_secrets(run.intent.goal.desired(), &observed);
        let planned = run.intent.plan(observed, &run.context.secrets, &run.context, Answers::default()).await?;
        Ok((run, planned))
    }

    pub fn context(&self) -> &RunContext {
        &self.context
    }

    /// Says that the earlier sets have run, and whether any has written.
    pub fn dependencies_finished(&mut self, planned: &mut Planned, follows_writes: bool) {
        self.intent.stack.earlier.have_run = true;
        planned.is_outdated = follows_writes;
    }

    /// Executes `planned`, unless it has errors. If the plan is another one under the lock, that replaces `planned`,
    /// and `review` is given the differences and must agree to it. The lock is held until [`SetRun::unlock`].
    pub async fn execute(
        &mut self,
        planned: &mut Planned,
        journal: &mut impl Journal,
        mut review: impl AsyncFnMut(&Plan, Vec<Difference>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        refuse_errors(&planned.plan)?;
        // An empty plan takes no lock, but it must not pass on what was true before the wait for its turn.
        if planned.plan.is_empty() && (planned.is_outdated || planned.made_at.elapsed() > SHARED_DISCOVERY) {
            let differences = self.plan_again(planned, SetNamespace::Existed).await?;
            review_any(&planned.plan, differences, &mut review).await?;
        }
        if planned.plan.is_empty() && !journal.wants_empty_plan() && !self.needs_tidying(planned).await {
            return self.finish_waiting(planned).await;
        }
        let namespace = self.create_namespace(planned).await?;
        if self.lock.is_none() {
            self.lock = self.lock(planned).await?;
        }
        let result = self.execute_locked(planned, namespace, journal, &mut review).await;
        // The run may have changed the cluster's kinds, so the next one must not use the shared discovery.
        if planned.plan.may_change_kinds() {
            self.context.cluster.forget_discovery().await;
        }
        result
    }

    pub async fn unlock(&mut self) {
        if let Some(lock) = self.lock.take()
            && let Err(error) = lock.release().await
        {
            let problem = error.problem_with("release the lock", &Inventory::lease(&self.context.set).id);
            self.context.emit(Event::Warning(problem.hint("it frees itself in 15s")));
        }
    }

    /// Whether it has begun any step.
    pub fn has_written(&self) -> bool {
        self.state.has_changes()
    }

    /// After a failure: whether what the run has written may be the cause, as opposed to somebody's edit, a failed
    /// read in a soak, or old Pods that are slow to go.
    pub fn may_be_at_fault(&self) -> bool {
        !self.state.has_outside_cause()
    }

    /// What takes back all that this run has done. `previous` is the revision before it.
    pub fn undo(&self, planned: &Planned, previous: Option<Rendered>) -> (Rendered, Rollback) {
        scope::undo(self.inputs(planned), &planned.plan, &self.state, previous)
    }

    /// Plans a rollback after this run. It takes over the lock, so that no other run comes between them.
    pub async fn roll_back(
        &mut self,
        planned: &Planned,
        (rendered, rollback): (Rendered, Rollback),
    ) -> Result<(Self, Planned), Fault> {
        self.context.registry.add(&rendered.secrets);
        let set = self.intent.set.clone();
        let header = SetHeader::read(&self.context.cluster, &set).await?;
        let goal = Goal::Rollback(plan::resolve_rollback(rendered, &set, &header.discovery)?, rollback.into()).into();
        let Options { wait, no_hooks, deny, allow, policy, bodies, .. } = self.intent.options.clone();
        let allow_replace = self.intent.options.allow_replace
            || planned.plan.steps().any(|step| step.change.is_loss() && step.change.action == Action::Replace);
        let options = Options { wait, no_hooks, deny, allow, policy, bodies, allow_replace, ..Options::default() };
        let intent =
            Intent { set, goal, options, previous: None, render_again: None, stack: self.intent.stack.clone() };
        let (mut run, planned) = Self::plan(self.context.clone(), header, intent).await?;
        run.lock = self.lock.take();
        Ok((run, planned))
    }

    /// After the run has succeeded: waits until the members are ready once more. Returns for how long they have been so.
    pub async fn ready_for(&self, planned: &Planned) -> Result<Duration, Fault> {
        if self.intent.goal.is_delete() {
            return Ok(if self.has_written() { Duration::ZERO } else { Duration::MAX });
        }
        soak::ready_for(self.execution(planned)).await
    }

    /// After a run that has succeeded without waiting.
    pub async fn await_ready(&self, planned: &Planned) -> Result<(), Fault> {
        soak::await_ready(self.execution(planned)).await
    }

    /// After the run has succeeded: fails unless the members stay ready and unchanged for so long.
    pub async fn soak(&self, planned: &Planned, length: Duration) -> Result<(), Fault> {
        if self.intent.goal.is_delete() {
            self.context.emit(Event::Began { doing: Activity::Soaking(length), total: 0 });
            tokio::time::sleep(length).await;
            return Ok(());
        }
        soak::of_stage(self.execution(planned), length).await
    }

    /// Every change with its outcome.
    pub fn changes(&self, planned: &Planned) -> Vec<Change> {
        self.state.changes(&planned.plan)
    }

    async fn execute_locked(
        &mut self,
        planned: &mut Planned,
        namespace: SetNamespace,
        journal: &mut impl Journal,
        review: &mut impl AsyncFnMut(&Plan, Vec<Difference>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let context = self.context.clone();
        let differences = tokio::join!(self.plan_again(planned, namespace), journal.prepare(&context)).0?;
        review_any(&planned.plan, differences, review).await?;
        // An empty plan only tidies the inventory, which is not worth failing for when the lock is refused.
        if !planned.plan.must_write() && self.lock.is_none() && !self.intent.goal.is_delete() {
            return self.finish_waiting(planned).await;
        }
        let result = execute::execute(self.execution(planned), self.lock.as_ref(), journal).await;
        let result = with_unrestored(result, &planned.plan);
        journal.end(&self.context, &self.changes(planned), &result).await;
        result
    }

    async fn finish_waiting(&self, planned: &Planned) -> Result<(), Fault> {
        with_unrestored(execute::finish_waiting(self.execution(planned)).await, &planned.plan)
    }

    async fn observe_afresh(&self) -> Result<Observed, Fault> {
        self.observe(SetHeader::read(&self.context.cluster, &self.context.set).await?).await
    }

    async fn observe(&self, header: SetHeader) -> Result<Observed, Fault> {
        let RunContext { cluster, set, .. } = &self.context;
        let mut observed = observe(cluster, set, header, self.intent.goal.desired()).await?;
        if let Some(migrated) = plan::migrate(self.intent.inputs(&self.intent.goal, &observed, &self.context.secrets)) {
            observed.inventory = Some(migrated);
        }
        Ok(observed)
    }

    /// Whether a run that was killed has left the inventory too wide, or a deleted set has left its lock.
    async fn needs_tidying(&self, planned: &Planned) -> bool {
        match (&*self.intent.goal, &planned.observed.inventory) {
            (Goal::Sync(_) | Goal::Rollback(..), stored) => stored.as_ref() != Some(&planned.plan.inventory_after),
            (Goal::Test(_), _) => false,
            (Goal::Delete(_), Some(_)) => true,
            (Goal::Delete(_), None) => {
                matches!(self.context.cluster.get(&Inventory::lease(&self.context.set)).await, Ok(Some(_)))
            }
        }
    }

    /// The lock and the inventory live in the set's namespace, so that comes before either.
    async fn create_namespace(&self, planned: &Planned) -> Result<SetNamespace, Fault> {
        let target = Target::namespace(&self.context.set.namespace);
        if planned.plan.creates_namespace {
            let body = json!({"apiVersion": "v1", "kind": NAMESPACE.name, "metadata": {"name": target.id.name}});
            return match self.context.cluster.create(&target, &body, Write::default()).await {
                Ok(_) => Ok(SetNamespace::Created),
                Err(error) if error.is_conflict() => Ok(SetNamespace::Existed),
                Err(error) => Err(self.context.fault_with(error, "create", &target.id)),
            };
        }
        let creation =
            planned.plan.steps().find(|step| step.target.id == target.id && step.change.action == Action::Create);
        let Some(step) = creation else { return Ok(SetNamespace::Existed) };
        let doing = Activity::Applying { phase: step.change.phase, of: planned.plan.last_phase() };
        self.context.emit(Event::Began { doing, total: 1 });
        execute::perform(self.execution(planned), &[step]).await?;
        Ok(SetNamespace::Created)
    }

    /// `None` where there can be no lock and none is needed.
    async fn lock(&self, planned: &Planned) -> Result<Option<Lock>, Fault> {
        let mut repair = WebhookRepair::new(self.execution(planned));
        let lease = Inventory::lease(&self.context.set).id;
        loop {
            let error = match Lock::acquire(&self.context).await? {
                Ok(lock) => return Ok(Some(lock)),
                Err(error) => error,
            };
            // No other run can write in a namespace that is being deleted.
            if self.intent.goal.is_delete() && error.rejection() == Rejection::NamespaceTerminating {
                return Ok(None);
            }
            if !planned.plan.must_write() && !self.intent.goal.is_delete() && error != ApiError::Stopped {
                let problem = error.problem("take the lock to tidy the set's inventory").object(&lease);
                self.context.emit(Event::Warning(problem));
                return Ok(None);
            }
            repair.get_past(error, "take the lock", &lease).await?;
        }
    }

    /// Another run may have finished, or somebody may have made an edit, since the plan was shown. Returns how the plan
    /// differs now.
    async fn plan_again(&mut self, planned: &mut Planned, namespace: SetNamespace) -> Result<Vec<Difference>, Fault> {
        // A run discards the shared discovery once it has the lock, since kinds may have come or gone while it waited.
        // In a Stack it keeps one that is fresh, or each set would read it again.
        let shares_discovery = self.intent.stack.membership.is_some();
        let longest = if shares_discovery { SHARED_DISCOVERY } else { Duration::ZERO };
        self.context.cluster.forget_discovery_older_than(longest).await;
        if let Some(render_again) = &self.intent.render_again
            && let Some(goal) = render_again(self.context.clone(), self.intent.stack.earlier.clone()).await?
        {
            self.context.learn_secrets(goal.desired(), &planned.observed);
            self.intent.goal = goal.into();
            planned.is_outdated = true;
        }
        let cluster = &self.context.cluster;
        let answered = planned.answers.count();
        let listed = planned.answers.listed_versions();
        let mut lists = Answers::default();
        let is_outdated = std::mem::take(&mut planned.is_outdated);
        if is_outdated || planned.made_at.elapsed() > AT_ONCE {
            planned.answers.keep_bookkeeping(&self.intent.set);
        }
        planned.answers.keep_accepted_dry_runs();
        let (observed, relisted, ()) = tokio::join!(
            self.observe_afresh(),
            probe::ask(&self.context, listed.keys().cloned().collect(), &mut lists),
            probe::forget_taken_names(cluster, &mut planned.answers)
        );
        let mut observed = observed?;
        relisted?;
        planned.answers.extend(lists);
        // Plan as if a new Namespace were absent: until controllers have filled it, it would refuse some dry runs.
        if namespace == SetNamespace::Created && observed.inventory.is_none() {
            observed.namespace_exists = false;
        }
        let has_same_answers = planned.answers.count() == answered && planned.answers.listed_versions() == listed;
        if !is_outdated && has_same_answers && observed.is_same_as(&planned.observed) {
            return Ok(Vec::new());
        }
        let began = Instant::now();
        let mut answers = std::mem::take(&mut planned.answers);
        let Planned { mut plan, observed, goal, answers, .. } = loop {
            let new = self.intent.plan(observed, &self.context.secrets, &self.context, answers).await?;
            if new.plan.errors.is_empty() || !is_outdated || began.elapsed() > CATCH_UP {
                break new;
            }
            tokio::time::sleep(CATCH_UP / 10).await;
            Planned { observed, answers, .. } = new;
            answers.keep_accepted_dry_runs();
        };
        for step in plan.steps() {
            self.state.reopen(step);
        }
        // The set's Namespace may have had a phase to itself.
        let is_done = |phase: &&Phase| phase.steps.iter().all(|step| self.state.is_done(step));
        let phases_done = planned.plan.phases.iter().take_while(is_done).count();
        for step in plan.steps_mut() {
            step.change.phase += phases_done;
        }
        let differences = stale_plan::differences(&planned.plan, &plan, |step| self.state.is_done(step));
        *planned = Planned { plan, observed, goal, answers, ..*planned };
        Ok(differences)
    }

    pub fn inputs<'a>(&'a self, planned: &'a Planned) -> Inputs<'a> {
        self.intent.inputs(&planned.goal, &planned.observed, &self.context.secrets)
    }

    fn execution<'a>(&'a self, planned: &'a Planned) -> Execution<'a> {
        let Self { context, state, .. } = self;
        Execution { context, unfenced: context, inputs: self.inputs(planned), plan: &planned.plan, state }
    }
}

async fn review_any(
    plan: &Plan,
    differences: Vec<Difference>,
    review: &mut impl AsyncFnMut(&Plan, Vec<Difference>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    if !differences.is_empty() || !plan.errors.is_empty() {
        review(plan, differences).await?;
    }
    Ok(refuse_errors(plan)?)
}

fn refuse_errors(plan: &Plan) -> Result<(), Problems> {
    Problems(plan.errors.clone()).or(())
}

fn with_unrestored(result: Result<(), Fault>, plan: &Plan) -> Result<(), Fault> {
    match result {
        Ok(()) => Ok(Problems(plan.unrestored.clone()).or(())?),
        Err(Fault::Failed(Problems(problems))) => Err(Problems([plan.unrestored.clone(), problems].concat()).into()),
        Err(Fault::Stopped) => Err(Fault::Stopped),
    }
}
