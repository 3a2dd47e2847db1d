//! Executes a Stack's plan: stage by stage, and on each cluster every set as soon as those before it are done.

use std::cell::Cell;
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::runs::{ClusterPlan, Run};
use crate::cli::converge::{PlannedSet, Request, SetView, Verb, confirm_again};
use crate::model::Code;
use crate::output::SetResult;
use crate::plan::Plan;
use crate::plan::guards::max_deletes;
use crate::plan::guards::stale_plan::Difference;
use crate::stack::soak_left;
use crate::sync::{Activity, Event, Fault, Patience};
use crate::template::Stage;

/// How often a soak looks whether a member has failed.
const SOAK_POLL: Duration = Duration::from_secs(10);

pub struct Rollout<'a> {
    request: &'a Request,
    stop: CancellationToken,
    /// Nothing new starts once it is cancelled.
    failed: CancellationToken,
    /// A person has agreed to the plan, and so has to agree to more.
    was_asked: bool,
    /// What all the plans lose, as they are now.
    losses: Cell<usize>,
    terminal: Mutex<()>,
}

impl<'a> Rollout<'a> {
    pub fn new(request: &'a Request, stop: CancellationToken, was_asked: bool, losses: usize) -> Self {
        Self { request, failed: stop.child_token(), stop, was_asked, losses: losses.into(), terminal: Mutex::new(()) }
    }

    /// `clusters` are in the order of their stages. Returns whether all has succeeded.
    pub async fn run(&self, mut clusters: &mut [ClusterPlan], stages: &[Stage]) -> bool {
        while let Some(number) = clusters.first().map(|cluster| cluster.stage) {
            let (stage, later) = clusters.split_at_mut(clusters.partition_point(|cluster| cluster.stage == number));
            let run_cluster = async |ClusterPlan { runs, graph, .. }: &mut ClusterPlan| {
                graph.run(runs, async |run, earlier: Vec<bool>| self.run_set(run, earlier.contains(&true)).await).await;
            };
            stream::iter(&mut *stage).for_each_concurrent(stages[number].parallel, run_cluster).await;
            let has_changes = |cluster: &ClusterPlan| {
                cluster.runs.iter().any(|run| run.is_selected && !run.view.report.changes.is_empty())
            };
            if self.request.verb == Verb::Sync && later.iter().any(has_changes) {
                self.guard_next_stage(stage, stages[number].soak).await;
            }
            clusters = later;
        }
        !self.failed.is_cancelled()
    }

    /// Returns whether it has written.
    async fn run_set(&self, run: &mut Run, follows_writes: bool) -> bool {
        let Run { view, planned: Some(set), is_selected: true, .. } = run else { return false };
        if self.failed.is_cancelled() {
            return false;
        }
        set.run.take_turn(&mut set.planned, follows_writes);
        let (must_ask, losses) = (set.always_confirms || self.was_asked, Cell::new(set.planned.plan.losses()));
        let review = async |view: &mut SetView, plan: &Plan, differences| {
            self.losses.set(self.losses.get() + plan.losses() - losses.replace(plan.losses()));
            self.review(view, plan, differences, must_ask).await
        };
        let result = set.execute(view, review).await;
        let has_written = set.run.has_written();
        self.end(view, set, result, true).await;
        has_written
    }

    /// Only what goes beyond the plan that was shown needs another look.
    async fn review(
        &self,
        view: &mut SetView,
        plan: &Plan,
        mut differences: Vec<Difference>,
        must_ask: bool,
    ) -> Result<(), Fault> {
        differences.retain(Difference::goes_beyond);
        if differences.is_empty() && plan.errors.is_empty() {
            view.take(plan);
            return Ok(());
        }
        let _terminal = self.terminal.lock().await;
        view.present_again(plan)?;
        max_deletes::check(self.losses.get(), &self.request.options)?;
        let ui = view.ui.clone();
        confirm_again(self.request, &ui, (&view.report, plan.losses()), &differences, must_ask, &self.stop).await
    }

    async fn end(&self, view: &mut SetView, set: &mut PlannedSet, result: Result<(), Fault>, may_roll_back: bool) {
        if result.is_err() {
            self.failed.cancel();
        }
        let may_roll_back = may_roll_back && self.request.rollback_on_failure && !self.stop.is_cancelled();
        let result = set.finish(view, result, may_roll_back).await;
        view.report.result = if result.is_ok() { SetResult::Done } else { SetResult::Failed };
        view.show_end(result, self.stop.is_cancelled());
    }

    /// A set may have broken since it was ready, so all are looked at again, and once more after the soak.
    async fn guard_next_stage(&self, stage: &mut [ClusterPlan], soak: Duration) {
        let mut sets = Vec::new();
        for Run { view, planned, is_selected, .. } in stage.iter_mut().flat_map(|cluster| &mut cluster.runs) {
            sets.extend(planned.as_mut().filter(|_| *is_selected).map(|set| (view, set)));
        }
        if sets.iter().any(|(_, set)| set.run.has_written()) {
            let look = async |(view, set): &mut (&mut SetView, &mut PlannedSet)| {
                view.progress.start_reading();
                let result = self.failed.run_until_cancelled(set.run.look_again(&set.planned, Patience::Waits)).await;
                self.end_if_broken(view, set, result).await;
            };
            join_all(sets.iter_mut().map(look)).await;
        }
        let left_of = |set: &PlannedSet| match set.run.has_written() || set.run.has_waited() {
            true => soak,
            false => soak_left(soak, set.planned.observed.changed_at(), set.run.context().cluster.now()),
        };
        let left = sets.iter().map(|(_, set)| left_of(set)).max().unwrap_or_default();
        if left.is_zero() {
            return;
        }
        let watch = async |(view, set): &mut (&mut SetView, &mut PlannedSet)| {
            let result = self.failed.run_until_cancelled(soak_set(set, left, soak)).await;
            self.end_if_broken(view, set, result).await;
        };
        join_all(sets.iter_mut().map(watch)).await;
    }

    /// `None` is that another set has failed first.
    async fn end_if_broken(&self, view: &mut SetView, set: &mut PlannedSet, result: Option<Result<(), Fault>>) {
        view.progress.pause();
        let Some(result @ Err(Fault::Failed(_))) = result else { return };
        self.failed.cancel();
        // A failed read says nothing of the release, and a rollback would undo what somebody else has done.
        let is_broken = matches!(&result, Err(Fault::Failed(all)) if all.0.iter().all(|it| matches!(it.code, Code::NotReady | Code::ObjectFailed)));
        if is_broken {
            set.record_failure(&result).await;
        }
        self.end(view, set, result, is_broken).await;
    }
}

async fn soak_set(set: &PlannedSet, left: Duration, soak: Duration) -> Result<(), Fault> {
    let (end, shown) = (Instant::now() + left, Duration::from_secs(left.as_secs().max(1)));
    set.run.context().emit(Event::Began { doing: Activity::Soaking(shown), total: 0 });
    while Instant::now() + SOAK_POLL < end {
        sleep_until(Instant::now() + SOAK_POLL).await;
        set.run.look_again(&set.planned, Patience::Soaking).await?;
    }
    sleep_until(end).await;
    set.run.look_again(&set.planned, Patience::Soaked(soak)).await
}
