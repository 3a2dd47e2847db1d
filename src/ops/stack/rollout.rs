//! Executes the plans: stage by stage, and on each cluster every set as soon as those before it are done.

use std::cell::Cell;
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::model::{Code, Problem, Problems};
use crate::ops::run::{ClusterRuns, PlannedSet, Run, Stage};
use crate::ops::{Observer, Request, SetEvent, SetOutcome, Shown, Verb};
use crate::plan::Plan;
use crate::plan::guards::max_deletes;
use crate::plan::guards::stale_plan::{self, Difference};
use crate::sync::{Activity, Event, Fault};
use crate::template;

pub struct Rollout<'a> {
    request: &'a Request,
    observer: &'a dyn Observer,
    stop: CancellationToken,
    /// Nothing new starts once it is cancelled.
    failed: CancellationToken,
    /// A person has agreed to the plan, and so has to agree to more.
    pub was_asked: bool,
    /// A set has failed, or was not started. An interrupt that comes after the last write is no failure.
    has_failed: Cell<bool>,
    /// What all the plans lose, as they are now.
    losses: Cell<usize>,
    /// One set at a time shows a new plan, and asks.
    reviewer: Mutex<()>,
}

impl<'a> Rollout<'a> {
    pub fn new(request: &'a Request, observer: &'a dyn Observer, stop: CancellationToken, losses: usize) -> Self {
        let failed = stop.child_token();
        Self {
            request,
            observer,
            stop,
            failed,
            was_asked: false,
            has_failed: false.into(),
            losses: losses.into(),
            reviewer: Mutex::new(()),
        }
    }

    /// Asks if anything is lost, or if it `must_ask`. Returns whether a person has agreed.
    pub async fn confirm(&self, shown: Shown<'_>, losses: usize, must_ask: bool) -> Result<bool, Fault> {
        if losses == 0 && !must_ask {
            return Ok(false);
        }
        match self.stop.run_until_cancelled(self.observer.confirm(shown, losses)).await.ok_or(Fault::Stopped)? {
            Some(false) => {
                let problem = Problem::new(Code::NotConfirmed, "not confirmed, so the plan is not executed");
                Err(problem.hint("answer y, or add --yes").into())
            }
            answer => Ok(answer.is_some()),
        }
    }

    /// `clusters` are in the order of their stages. Returns whether all has succeeded.
    pub async fn run(&self, mut clusters: &mut [ClusterRuns], stages: &[template::Stage]) -> bool {
        while let Some(number) = clusters.first().map(|cluster| cluster.stage) {
            let (stage, later) = clusters.split_at_mut(clusters.partition_point(|cluster| cluster.stage == number));
            let run_cluster = async |ClusterRuns { runs, graph, .. }: &mut ClusterRuns| {
                let work = async |run, earlier: Vec<bool>| self.run_set(run, earlier.contains(&true)).await;
                graph.run(&mut *runs, work).await;
                join_all(runs.iter_mut().map(|run| self.await_if_put_off(run))).await;
            };
            stream::iter(&mut *stage).for_each_concurrent(stages[number].parallel, run_cluster).await;
            let mut later_plans = later.iter().flat_map(ClusterRuns::selected).filter_map(Run::plan);
            if self.request.verb == Verb::Sync && later_plans.any(|plan| !plan.is_empty()) {
                self.guard_next_stage(stage, stages[number].soak).await;
            }
            drop(later_plans);
            clusters = later;
        }
        !self.has_failed.get()
    }

    /// Returns whether it has written.
    async fn run_set(&self, run: &mut Run, follows_writes: bool) -> bool {
        let Run { outcome, stage: Stage::Planned(set), is_selected: true, .. } = run else { return false };
        if !set.planned.plan.is_empty() {
            set.run.context().cluster.wait_for_free_slot().await;
        }
        if self.failed.is_cancelled() {
            self.has_failed.set(true);
            return false;
        }
        set.run.dependencies_finished(&mut set.planned, follows_writes);
        let must_ask = set.always_confirms() || self.was_asked;
        let losses = Cell::new(set.planned.plan.losses());
        let review = async |outcome: &SetOutcome, plan: &Plan, differences| {
            self.losses.set(self.losses.get() + plan.losses() - losses.replace(plan.losses()));
            self.review(outcome, plan, differences, must_ask).await
        };
        let result = set.execute(outcome, review).await;
        let has_written = set.run.has_written();
        self.observer.on(outcome, SetEvent::Executed { succeeded: result.is_ok() });
        self.end(outcome, set, result).await;
        has_written
    }

    /// In a rollback, a set is awaited only once those that it needs have gone back too.
    async fn await_if_put_off(&self, run: &mut Run) {
        let Run { outcome, stage: Stage::Planned(set), is_selected: true, .. } = run else { return };
        if !self.request.verb.is_rollback() || set.run.inputs(&set.planned).options.wait == self.request.options.wait {
            return;
        }
        match self.failed.run_until_cancelled(set.run.await_ready(&set.planned)).await {
            Some(Ok(())) => set.record_end(&Ok(())).await,
            Some(Err(Fault::Stopped)) | None => self.has_failed.set(true),
            failure => drop(self.end_if_broken(outcome, set, failure).await),
        }
        set.run.context().emit(Event::Paused);
    }

    /// Unless a person agrees to the new plan, it may lose nothing more. A set of a Stack may well have less to do.
    async fn review(
        &self,
        outcome: &SetOutcome,
        plan: &Plan,
        mut differences: Vec<Difference>,
        must_ask: bool,
    ) -> Result<(), Fault> {
        if outcome.in_stack.is_some() {
            differences.retain(Difference::goes_beyond);
        }
        if differences.is_empty() && plan.errors.is_empty() {
            self.observer.on(outcome, SetEvent::PlanShrank);
            return Ok(());
        }
        let _turn = self.reviewer.lock().await;
        self.observer.on(outcome, SetEvent::PlanChanged);
        Problems(plan.errors.clone()).or(())?;
        if self.request.expected_plan.is_some() {
            stale_plan::refuse_any(&differences)?;
        }
        max_deletes::check(self.losses.get(), &self.request.options)?;
        if !self.confirm(Shown::One(outcome), plan.losses(), must_ask && !plan.is_empty()).await? {
            stale_plan::refuse_new_losses(&differences)?;
        }
        Ok(())
    }

    async fn end(&self, outcome: &mut SetOutcome, set: &mut PlannedSet, result: Result<(), Fault>) {
        if result.is_err() {
            self.has_failed.set(true);
            self.failed.cancel();
        }
        let may_roll_back = self.request.rollback_on_failure && !self.stop.is_cancelled();
        set.finish(outcome, self.observer, result, may_roll_back, || self.stop.is_cancelled()).await;
    }

    /// A set may have broken since it was ready, so all are looked at again. The soak lasts until the last of them
    /// has been ready for that long.
    async fn guard_next_stage(&self, stage: &mut [ClusterRuns], soak: Duration) {
        let mut sets = Vec::new();
        for run in stage.iter_mut().flat_map(|cluster| &mut cluster.runs) {
            if let Run { outcome, stage: Stage::Planned(set), is_selected: true, .. } = run {
                sets.push((outcome, &mut **set));
            }
        }
        if soak.is_zero() && !sets.iter().any(|(_, set)| set.run.has_written()) {
            return;
        }
        let look = async |(outcome, set): &mut (&mut SetOutcome, &mut PlannedSet)| {
            set.run.context().emit(Event::Began { doing: Activity::Reading, total: 0 });
            let result = self.failed.run_until_cancelled(set.run.ready_for(&set.planned)).await;
            self.end_if_broken(outcome, set, result).await
        };
        let served = join_all(sets.iter_mut().map(look)).await.into_iter().flatten().min();
        let left = soak.saturating_sub(served.unwrap_or(soak));
        if left.is_zero() {
            return;
        }
        let watch = async |(outcome, set): &mut (&mut SetOutcome, &mut PlannedSet)| {
            let result = self.failed.run_until_cancelled(set.run.soak(&set.planned, left)).await;
            self.end_if_broken(outcome, set, result).await;
        };
        join_all(sets.iter_mut().map(watch)).await;
    }

    /// A `result` of `None` is that another set has failed first.
    async fn end_if_broken<T>(
        &self,
        outcome: &mut SetOutcome,
        set: &mut PlannedSet,
        result: Option<Result<T, Fault>>,
    ) -> Option<T> {
        set.run.context().emit(Event::Paused);
        let mut problems = match result? {
            Ok(value) => return Some(value),
            Err(Fault::Failed(problems)) => problems,
            Err(Fault::Stopped) => return None,
        };
        self.failed.cancel();
        if self.request.verb == Verb::Sync {
            for problem in &mut problems.0 {
                problem.add_hint("the later stages have not begun");
            }
        }
        let result = Err(problems.into());
        if set.run.may_be_at_fault() {
            set.record_end(&result).await;
        }
        self.end(outcome, set, result).await;
        None
    }
}

/// Whether another cluster's turn depends on the sets of this stage being ready. `selected` has the stage of each cluster.
pub fn is_watched(stages: &[template::Stage], stage: usize, selected: &[usize]) -> bool {
    let clusters = selected.iter().filter(|other| **other == stage).count();
    selected.iter().any(|other| *other > stage) || stages[stage].parallel.is_some_and(|limit| clusters > limit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::template::Stage;

    #[test]
    fn a_stage_is_watched_if_a_cluster_comes_after_it() {
        let stages = [Stage::default(), Stage { parallel: Some(2), ..Stage::default() }];
        for (stage, selected, expected) in
            [(0, &[0, 1][..], true), (0, &[0, 0], false), (1, &[0, 1, 1], false), (1, &[1, 1, 1], true)]
        {
            assert_eq!(is_watched(&stages, stage, selected), expected, "{stage} of {selected:?}");
        }
    }
}
