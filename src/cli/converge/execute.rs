//! Executes the plan of one set, and takes it back if that fails.

use super::{Prepared, SetView};
use crate::history::{self, Recorder};
use crate::model::Problems;
use crate::output::{Format, Report, Rollback, text};
use crate::plan::Plan;
use crate::plan::guards::stale_plan::Difference;
use crate::sync::{Fault, Journal, Planned, SetRun};

pub struct PlannedSet {
    pub run: SetRun,
    pub planned: Planned,
    /// The environment has `confirm: always`.
    pub always_confirms: bool,
    /// A delete has none.
    recorder: Option<Recorder>,
}

impl PlannedSet {
    pub async fn of(prepared: Prepared) -> Result<Self, Fault> {
        let Prepared { mut run, recorder, always_confirms, .. } = prepared;
        Ok(Self { planned: run.plan().await?, run, always_confirms, recorder })
    }

    /// `review` must agree if the plan is another one under the lock. [`PlannedSet::finish`] has to follow.
    pub async fn execute(
        &mut self,
        view: &mut SetView,
        review: impl AsyncFn(&mut SetView, &Plan, Vec<Difference>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        view.progress.resume();
        let review = async |plan: &Plan, differences| review(view, plan, differences).await;
        let result = self.run.execute(&mut self.planned, &mut self.recorder, review).await;
        (view.report.changes, view.owes_end) = (self.run.changes(&self.planned), true);
        view.report.revision = self.recorder.as_ref().and_then(Recorder::number);
        result
    }

    /// For a set that had succeeded, and has not stayed ready. Its revision is then none to go back to.
    pub async fn record_failure(&mut self, result: &Result<(), Fault>) {
        self.recorder.end(self.run.context(), &self.run.changes(&self.planned), result).await;
    }

    /// Rolls a failure back if it may, and releases the lock.
    pub async fn finish(
        &mut self,
        view: &mut SetView,
        mut result: Result<(), Fault>,
        may_roll_back: bool,
    ) -> Result<(), Fault> {
        match &result {
            Ok(()) if self.run.goal().is_delete() && !self.planned.observed.set_is_absent() => {
                history::erase(self.run.context()).await;
            }
            Err(Fault::Failed(_)) if may_roll_back && self.recorder.is_some() => {
                view.show_end(result, false);
                // The cause has been shown, and the command fails even if the rollback succeeds.
                result = self.roll_back(view).await.and(Err(Problems::default().into()));
            }
            _ => {}
        }
        self.run.unlock().await;
        result
    }

    /// The result is that of the rollback.
    async fn roll_back(&mut self, view: &mut SetView) -> Result<(), Fault> {
        let (Self { run, planned, recorder: Some(recorder), .. }, ui) = (self, view.ui.clone()) else { return Ok(()) };
        if planned.observed.members().next().is_none() || recorder.has_never_succeeded() && !run.was_ready(planned) {
            ui.note("a first install has no state to go back to, so it is left in place");
            return Ok(());
        }
        if !run.has_written() {
            ui.note("nothing was changed, so there is nothing to roll back");
            return Ok(());
        }
        ui.note("rolling back to the state before this run");
        let jobs = view.report.changes.iter().filter(|it| it.starts_job()).map(|it| it.id.to_string()).collect();
        let Report { set, context, server, detail, .. } = view.report.clone();
        let rollback = Some(Rollback { jobs, ..Rollback::default() });
        let report = Report { set, context, server, detail, rollback, ..Report::default() };
        let failed = std::mem::replace(&mut view.report, report);
        let (mut recorder, previous) = recorder.for_undo(&run.context().cluster).await;
        let undo = async {
            *run = run.undo(planned, previous).await?;
            let mut planned = run.plan().await?;
            view.present(&planned.plan)?;
            view.progress.resume();
            let review = async |plan: &Plan, _| Ok(view.present(plan)?);
            let result = run.execute(&mut planned, &mut recorder, review).await;
            view.report.changes = run.changes(&planned);
            result
        };
        let result = undo.await;
        view.progress.pause();
        let mut report = std::mem::replace(&mut view.report, failed);
        report.revision = recorder.number();
        let rollback = report.rollback.take().unwrap_or_default();
        if ui.format == Format::Text {
            ui.print(&text::rolled_back(&report, result.is_ok()));
        }
        view.report.rollback = Some(Rollback { succeeded: Some(result.is_ok()), run: Some(report.into()), ..rollback });
        result
    }
}
