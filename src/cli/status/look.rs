//! Looks at one set, once or until it is ready.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::cli::exit::Exit;
use crate::cli::session::Session;
use crate::model::Problems;
use crate::output::{Progress, Report, Ui, status};
use crate::plan::{DesiredObjects, Observed};
use crate::status::{Row, Survey};
use crate::sync::{Event, Fault, Readiness, RunContext};

/// The least pause between two looks for objects that are missing.
const POLL: Duration = Duration::from_secs(1);

/// What every look at the set needs.
pub struct Status<'a> {
    pub session: &'a Session,
    pub ui: &'a Ui,
    pub progress: Progress,
    pub context: RunContext,
    pub report: Report,
    /// Empty without a template.
    pub desired: DesiredObjects,
}

/// Those known so far stay, since an Event may quote a value that has changed.
pub fn learn_secrets(context: &mut RunContext, observed: &Observed) {
    Arc::make_mut(&mut context.secrets).add_live(observed.members().map(|found| &found.live));
}

impl Status<'_> {
    /// Waits for the missing objects, which a sync may be creating, and then for all to be ready.
    pub async fn wait(mut self, mut survey: Survey) -> Result<Exit, Fault> {
        let (deadline, mut pause) = (Instant::now() + self.context.settings.timeout, POLL);
        loop {
            let mut readiness = survey.readiness(&self.context).await;
            let rows = survey.rows(&readiness);
            if !rows.iter().any(Row::may_arrive) && !survey.has_vanishing_members() {
                return self.wait_until_ready(survey, readiness).await;
            }
            if rows.iter().any(Row::has_failed) || Instant::now() >= deadline {
                readiness.diagnose().await;
                let rows = survey.rows(&readiness);
                return self.conclude(&survey, &rows, failures(&rows));
            }
            self.update(&rows);
            self.session.stop.run_until_cancelled(sleep_until(deadline.min(Instant::now() + pause))).await;
            let began = Instant::now();
            survey = self.survey().await?;
            learn_secrets(&mut self.context, &survey.observed);
            // A large set is not listed without a break.
            pause = POLL.max(began.elapsed() * 4);
        }
    }

    async fn wait_until_ready(&self, mut survey: Survey, mut readiness: Readiness<'_>) -> Result<Exit, Fault> {
        let must_wait = !survey.rows(&readiness).iter().all(Row::is_ready);
        let waited = readiness.wait(|now| self.update(&survey.rows(now))).await;
        if waited.is_err() {
            return self.conclude(&survey, &survey.rows(&readiness), waited);
        }
        // What was ready at first has not been watched since.
        if must_wait {
            survey = self.survey().await?;
        }
        let rows = survey.rows(&readiness);
        self.conclude(&survey, &rows, failures(&rows))
    }

    async fn survey(&self) -> Result<Survey, Fault> {
        let cluster = &self.session.cluster;
        cluster.forget_discovery().await;
        Ok(Survey::take(cluster, self.session.observe_existing(&self.context.set).await?, &self.desired).await)
    }

    fn update(&self, rows: &[Row]) {
        if self.ui.is_interactive() && self.ui.run_name().is_none() {
            return self.progress.pin(&status::tree(&self.report, rows, self.ui.height().saturating_sub(1)));
        }
        let mut waiting = Vec::new();
        for row in rows {
            waiting.extend(row.details("; ").map(|details| (row.target.id.clone(), details)));
        }
        self.progress.show(Event::Waiting(waiting));
    }

    pub fn conclude(&self, survey: &Survey, rows: &[Row], waited: Result<(), Fault>) -> Result<Exit, Fault> {
        self.progress.pause();
        if self.session.stop.is_cancelled() && waited.is_ok() {
            return Err(Fault::Stopped);
        }
        let unknown = survey.observed.unknown_members();
        let ready = unknown.is_empty() && rows.iter().all(Row::is_ready);
        status::print_status(self.ui, &self.report, rows, ready);
        self.ui.warn_all(survey.warnings().to_vec());
        if let Err(Fault::Failed(problems)) = &waited {
            status::print_logs(self.ui, &problems.0);
        }
        waited?;
        Problems(unknown).or(())?;
        Ok(if ready { Exit::Done } else { Exit::Failed })
    }
}

/// The failures, or if there are none, all that is not ready.
fn failures(rows: &[Row]) -> Result<(), Fault> {
    let any_failed = rows.iter().any(Row::has_failed);
    let culprits = rows.iter().filter(|row| row.has_failed() || !any_failed);
    Ok(Problems(culprits.filter_map(Row::problem).collect()).or(())?)
}
