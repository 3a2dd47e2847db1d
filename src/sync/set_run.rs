//! A whole run: plan, lock, plan again, execute, unlock.

use serde_json::json;

use super::execute::Executor;
use super::lock::Lock;
use super::run_state::RunState;
use super::{Activity, Context, Event, Fault, SetHeader, observe, probe, survey};
use crate::cluster::Write;
use crate::model::{Action, ApiError, Change, Code, Problem, Target};
use crate::plan::{Answers, Desired, Inputs, Inventory, Observed, Options, Plan, Planner, saved};

pub struct Run<'a> {
    context: Context<'a>,
    desired: &'a [Desired],
    options: &'a Options,
    answers: Answers,
    state: RunState,
}

/// A plan, and the state that it was made from.
pub struct Planned {
    pub plan: Plan,
    observed: Observed,
}

impl Planned {
    /// Whether the user may list every kind in it.
    pub fn is_complete(&self) -> bool {
        self.observed.forbidden.is_empty()
    }

    pub fn set_is_absent(&self) -> bool {
        self.observed.set_is_absent()
    }
}

impl<'a> Run<'a> {
    /// With nothing desired, the run deletes the set.
    pub fn new(context: Context<'a>, desired: &'a [Desired], options: &'a Options) -> Self {
        Self { context, desired, options, answers: Answers::default(), state: RunState::default() }
    }

    /// Writes nothing.
    pub async fn plan(&mut self, survey: SetHeader) -> Result<Planned, Fault> {
        let observed = observe(self.context.cluster, self.context.set, survey, self.desired).await?;
        self.plan_from(observed).await
    }

    /// Executes `planned`. If the plan is another one under the lock, it replaces `planned`, and `review` is given
    /// the differences and must agree to it.
    pub async fn execute(
        &mut self,
        planned: &mut Planned,
        review: impl AsyncFnOnce(&Plan, Vec<String>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if planned.plan.is_empty() && !self.needs_tidying(planned).await {
            return self.executor(self.context, planned, None).finish_waiting().await;
        }
        self.prepare_namespace(planned).await?;
        let lock = self.lock(planned).await?;
        let result = async {
            self.replan(planned, review).await?;
            let cluster = lock.as_ref().map_or(self.context.cluster.clone(), |lock| lock.fence(self.context.cluster));
            let executor = self.executor(Context { cluster: &cluster, ..self.context }, planned, lock.as_ref());
            // An empty plan only tidies the parent, which is not worth failing for when the lock is refused.
            if planned.plan.is_empty() && lock.is_none() && !self.desired.is_empty() {
                return executor.finish_waiting().await;
            }
            executor.execute(self.context.cluster).await
        }
        .await;
        if let Some(lock) = lock
            && let Err(error) = lock.release().await
        {
            (self.context.emit)(Event::Warning(error.problem("release the lock").hint("it frees itself in 15s")));
        }
        result
    }

    /// Every change with its outcome.
    pub fn changes(&self, planned: &Planned) -> Vec<Change> {
        self.state.changes(&planned.plan)
    }

    async fn plan_from(&mut self, observed: Observed) -> Result<Planned, Fault> {
        let Context { set, secrets, .. } = self.context;
        let mut planner =
            Planner::new(Inputs { set, desired: self.desired, observed: &observed, options: self.options, secrets });
        let plan = loop {
            match planner.advance(&self.answers) {
                Ok(plan) => break plan,
                Err(questions) => {
                    (self.context.emit)(Event::Began { doing: Activity::Checking, total: questions.len() });
                    probe::ask(self.context, questions, &mut self.answers).await?;
                }
            }
        };
        Ok(Planned { plan, observed })
    }

    /// Whether a run that was killed has left the parent too wide, or a deleted set has left its lock.
    async fn needs_tidying(&self, Planned { plan, observed }: &Planned) -> bool {
        match &observed.inventory {
            Some(inventory) => self.desired.is_empty() || *inventory != plan.narrowed,
            None if self.desired.is_empty() => {
                matches!(self.context.cluster.get(&Inventory::lease(self.context.set)).await, Ok(Some(_)))
            }
            None => true,
        }
    }

    /// The lock and the parent live in the set's namespace, so that comes before either.
    async fn prepare_namespace(&self, planned: &Planned) -> Result<(), Fault> {
        let home = Target::namespace(&self.context.set.namespace);
        if planned.plan.creates_namespace {
            let body = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": home.id.name}});
            match self.context.cluster.create(&home, &body, Write::default()).await {
                Err(error) if !error.is_conflict() => {
                    return Err(self.context.fault(error, format!("create {}", home.id)));
                }
                _ => {}
            }
        }
        let creation =
            planned.plan.steps().filter(|step| step.target.id == home.id && step.change.action == Action::Create);
        self.executor(self.context, planned, None).perform(creation.collect(), self.context.cluster).await
    }

    /// `None` where there can be no lock and none is needed.
    async fn lock(&self, planned: &Planned) -> Result<Option<Lock>, Fault> {
        let executor = self.executor(self.context, planned, None);
        let (deadline, mut repaired) = (self.context.deadline(), false);
        loop {
            let error = match Lock::acquire(self.context).await? {
                Ok(lock) => return Ok(Some(lock)),
                Err(error) => error,
            };
            // No other run can write in a namespace that is being deleted.
            if self.desired.is_empty() && error.message().contains("being terminated") {
                return Ok(None);
            }
            if planned.plan.is_empty() && !self.desired.is_empty() && error != ApiError::Stopped {
                (self.context.emit)(Event::Warning(error.problem("take the lock to tidy the set's record")));
                return Ok(None);
            }
            executor.get_past_webhook(error, "take the lock", deadline, &mut repaired).await?;
        }
    }

    /// Another run may have finished, or somebody may have made an edit, since the plan was shown.
    async fn replan(
        &mut self,
        planned: &mut Planned,
        review: impl AsyncFnOnce(&Plan, Vec<String>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Context { cluster, set, .. } = self.context;
        let observed = observe(cluster, set, survey(cluster, set).await?, self.desired).await?;
        if observed.inventory == planned.observed.inventory
            && self.versions(&observed).eq(self.versions(&planned.observed))
        {
            return Ok(());
        }
        let fresh = self.plan_from(observed).await?;
        fresh.plan.steps().for_each(|step| self.state.reopen(&step.target.id));
        let differences = saved::differences(&planned.plan, &fresh.plan, |id| self.state.is_done(id));
        *planned = fresh;
        if differences.is_empty() && planned.plan.errors.is_empty() {
            Ok(())
        } else {
            review(&planned.plan, differences).await
        }
    }

    /// The version of each member that this run has not touched.
    fn versions<'o>(&'o self, observed: &'o Observed) -> impl Iterator<Item = (&'o str, &'o str)> {
        let untouched = observed.labelled.values().filter(|found| !self.state.is_done(&found.live.id));
        untouched.map(|found| (found.live.meta.uid.as_str(), found.live.meta.resource_version.as_str()))
    }

    fn executor<'e>(&'e self, context: Context<'e>, planned: &'e Planned, lock: Option<&'e Lock>) -> Executor<'e> {
        let inputs = Inputs {
            set: context.set,
            desired: self.desired,
            observed: &planned.observed,
            options: self.options,
            secrets: context.secrets,
        };
        Executor::new(context, inputs, &planned.plan, &self.state, lock)
    }
}

impl Fault {
    /// The problems to report. `interrupted` tells a signal from a lost lock.
    pub fn into_problems(self, interrupted: bool) -> Vec<Problem> {
        match self {
            Self::Failed(problems) => problems.0,
            Self::Stopped if interrupted => {
                vec![Problem::new(Code::Rejected, "interrupted").hint("run the same command again to finish")]
            }
            Self::Stopped => vec![
                Problem::new(Code::Rejected, "this run lost its lock, and stopped writing")
                    .hint("see whether another run took over, then run again"),
            ],
        }
    }
}
