//! Executes the plan of one set, and takes it back if that fails.

use super::run::PlannedSet;
use super::{Observer, RollbackOutcome, SetEvent, SetOutcome, SetResult};
use crate::history::{self, Recorder, WayBack};
use crate::model::words::some_of;
use crate::model::{Code, Problem, Problems};
use crate::plan::Plan;
use crate::plan::guards::stale_plan::Difference;
use crate::sync::{Activity, Event, Fault, Journal};

impl PlannedSet {
    /// Whether the set has `confirm: always`.
    pub fn always_confirms(&self) -> bool {
        self.run.inputs(&self.planned).policy().always_confirms
    }

    /// `review` must agree if the plan is another one under the lock. [`PlannedSet::finish`] has to follow.
    pub async fn execute(
        &mut self,
        outcome: &mut SetOutcome,
        review: impl AsyncFn(&SetOutcome, &Plan, Vec<Difference>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.run.context().emit(Event::Began { doing: Activity::Starting, total: 0 });
        let review = async |plan: &Plan, differences| {
            outcome.take_plan(plan);
            review(outcome, plan, differences).await
        };
        let result = self.run.execute(&mut self.planned, &mut self.recorder, review).await;
        if self.planned.plan.is_empty()
            && let Some(recorder) = &self.recorder
        {
            recorder.settle(self.run.context(), self.run.inputs(&self.planned), &result).await;
        }
        outcome.changes = self.run.changes(&self.planned);
        outcome.revision = self.recorder.as_ref().and_then(Recorder::number);
        result
    }

    /// For a set that had succeeded, and was awaited afterwards.
    pub async fn record_end(&mut self, result: &Result<(), Fault>) {
        self.recorder.end(self.run.context(), &self.run.changes(&self.planned), result).await;
    }

    /// Says why it has failed, rolls that back if it may, and releases the lock. `is_interrupted` tells why it has stopped.
    pub async fn finish(
        &mut self,
        outcome: &mut SetOutcome,
        observer: &dyn Observer,
        mut result: Result<(), Fault>,
        may_roll_back: bool,
        is_interrupted: impl Fn() -> bool,
    ) {
        outcome.result = if result.is_ok() { SetResult::Done } else { SetResult::Failed };
        let report = |outcome: &SetOutcome, result: Result<(), Fault>| match result {
            Ok(()) => {}
            Err(Fault::Failed(Problems(errors))) => observer.on(outcome, SetEvent::Failed(&errors)),
            Err(Fault::Stopped) if is_interrupted() => observer.on(outcome, SetEvent::Failed(&[Fault::interrupted()])),
            Err(Fault::Stopped) => observer.on(outcome, SetEvent::Failed(&[lock_lost()])),
        };
        if result.is_ok() && self.planned.goal.is_delete() && !self.planned.observed.set_is_absent() {
            history::erase(self.run.context()).await;
        }
        let rolls_back = matches!(result, Err(Fault::Failed(_))) && may_roll_back && self.run.may_be_at_fault();
        if rolls_back
            && let Err(Fault::Failed(Problems(errors))) = &mut result
            && let Some((error, hint)) = errors.last_mut().zip(self.renewed_elsewhere())
        {
            error.add_hint(&hint);
        }
        report(outcome, result);
        if rolls_back {
            let result = self.roll_back(outcome, observer).await;
            report(outcome, result);
        }
        self.run.unlock().await;
        self.run.context().emit(Event::Paused);
    }

    /// The sets before it have succeeded, so they keep the new passwords that its charts may have looked up.
    fn renewed_elsewhere(&self) -> Option<String> {
        let inputs = self.run.inputs(&self.planned);
        let renewed = inputs.stack.earlier.renewed_secrets().map(|(set, id)| format!("{id} of the set {}", set.name));
        let renewed = Vec::from_iter(renewed);
        if renewed.is_empty() || !inputs.desired().charts().iter().any(|chart| chart.may_ask_cluster) {
            return None;
        }
        Some(format!(
            "what was renewed in {} stays, and differs from any copy that this set goes back to: to take both back, run \
             `kubeplan rollback` for the whole Stack, or else fix the cause and sync without --regenerate",
            some_of(&renewed)
        ))
    }

    /// The result is that of the rollback.
    async fn roll_back(&mut self, outcome: &mut SetOutcome, observer: &dyn Observer) -> Result<(), Fault> {
        let Self { run, planned, recorder: Some(recorder) } = self else { return Ok(()) };
        let note = |text: &str| run.context().emit(Event::Note(text.into()));
        let observed = &planned.observed;
        // An install that timed out may have become ready later.
        let was_ready = || observed.is_ready() && observed.has_every_kind();
        if observed.members().next().is_none() || recorder.has_never_succeeded() && !was_ready() {
            note("a first install has no state to go back to, so it is left in place");
            return Ok(());
        }
        let (provenance, way_back, rollback) = match recorder.unfinished_rollback(run.context()).await? {
            Some(WayBack { destination, rendered, rollback, provenance, jobs }) => {
                note(&format!("rolling back to revision {}, as an earlier run was to", destination.revision.number));
                (
                    provenance,
                    (rendered, rollback),
                    RollbackOutcome { to: Some(destination), jobs, ..Default::default() },
                )
            }
            None if run.has_written() => {
                note("rolling back to the state before this run");
                let jobs = outcome.changes.iter().filter(|it| it.starts_job()).map(|it| it.id.to_string()).collect();
                let (provenance, previous) = recorder.before_run(run.context()).await;
                (provenance, run.undo(planned, previous), RollbackOutcome { jobs, ..Default::default() })
            }
            None => {
                note("nothing was changed, so there is nothing to roll back");
                return Ok(());
            }
        };
        let SetOutcome { in_stack, set, context, server, .. } = outcome.clone();
        let mut undone =
            SetOutcome { in_stack, set, context, server, rollback: Some(rollback), ..SetOutcome::default() };
        let mut recorder = recorder.for_rollback(provenance);
        let undo = async {
            let (undoing, mut planned) = run.roll_back(planned, way_back).await?;
            *run = undoing;
            let mut present = async |plan: &Plan, _| {
                undone.take_plan(plan);
                observer.on(&undone, SetEvent::UndoPlanned);
                Ok(Problems(plan.errors.clone()).or(())?)
            };
            present(&planned.plan, Vec::new()).await?;
            run.context().emit(Event::Began { doing: Activity::Starting, total: 0 });
            let result = run.execute(&mut planned, &mut recorder, present).await;
            undone.changes = run.changes(&planned);
            result
        };
        let result = undo.await;
        let succeeded = result.is_ok();
        undone.revision = recorder.number();
        observer.on(&undone, SetEvent::UndoExecuted { succeeded });
        let rollback = undone.rollback.take().unwrap_or_default();
        outcome.rollback = Some(RollbackOutcome { succeeded: Some(succeeded), run: Some(undone.into()), ..rollback });
        result
    }
}

fn lock_lost() -> Problem {
    Problem::new(Code::LockLost, "this run lost its lock, and stopped writing")
        .hint("see whether another run took over, then run again")
}
