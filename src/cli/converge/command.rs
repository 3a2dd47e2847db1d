//! Takes one request from its flags to its exit code.

use tokio_util::sync::CancellationToken;

use super::prepare::{Preparation, Prepared};
use super::{Request, Verb, plan_file};
use crate::cli::exit::Exit;
use crate::cli::session::Session;
use crate::cli::subject::Subject;
use crate::history::{self, Recorder};
use crate::model::{Code, Outcome, Problem, Problems, SetId};
use crate::output::prompt::{self, Keyboard};
use crate::output::{Format, Progress, Report, Rollback, Ui, text};
use crate::plan::guards::stale_plan;
use crate::plan::{Plan, SavedPlan};
use crate::sync::{Fault, Planned, RunContext, SetRun};

/// A request on its way, and what there is to say about it.
struct Command<'a> {
    request: &'a Request,
    ui: &'a Ui,
    report: Report,
    /// Execution has begun, so the text ends with what was and was not done.
    executed: bool,
    has_shown_end: bool,
    interrupted: bool,
    /// The environment has `confirm: always`.
    always_confirms: bool,
}

pub async fn run(request: Request, ui: &Ui) -> Result<Exit, Problems> {
    let dry_run = request.options.dry_run;
    if !dry_run && (request.exit_code || request.save_plan.is_some()) {
        ui.error(Problem::new(Code::Usage, "--exit-code and --save-plan are for dry runs").hint("add --dry-run"));
        return Ok(Exit::Usage);
    }
    let report = Report { dry_run, ..Report::default() };
    let mut command = Command {
        request: &request,
        ui,
        report,
        executed: false,
        has_shown_end: false,
        interrupted: false,
        always_confirms: false,
    };
    let result = command.connect_and_run().await;
    Ok(command.conclude(result))
}

impl Command<'_> {
    async fn connect_and_run(&mut self) -> Result<(), Fault> {
        let request = self.request;
        let saved = request.expected_plan.as_deref().map(plan_file::read).transpose()?;
        let subject = match request.verb {
            Verb::Sync => Subject::Template(Box::new(request.template.open()?)),
            Verb::Rollback { .. } | Verb::Delete => Subject::named_or_template(&request.template)?,
        };
        let (session, set) = subject.connect(&request.cluster, self.ui).await?;
        let (dry_run, detail) = (request.options.dry_run, request.detail);
        self.report = Report { set: Some(set.clone()), dry_run, detail, ..session.report() };
        let result = self.converge(&session, &set, subject, saved).await;
        self.interrupted = session.stop.is_cancelled();
        result
    }

    async fn converge(
        &mut self,
        session: &Session,
        set: &SetId,
        subject: Subject,
        saved: Option<SavedPlan>,
    ) -> Result<(), Fault> {
        let (request, ui) = (self.request, self.ui);
        let progress = Progress::start(ui);
        let context = RunContext::new(session.cluster.clone(), set.clone(), request.settings, progress.listener());
        let Prepared { mut run, mut recorder, always_confirms, rollback } =
            Preparation { request, session, ui, context }.of(subject).await?;
        (self.always_confirms, self.report.rollback) = (always_confirms, rollback);
        let mut planned = run.plan().await?;
        progress.pause();
        if request.verb == Verb::Delete && planned.observed.set_is_absent() {
            ui.note(&format!("the set {set} does not exist"));
        }
        present(&mut self.report, &planned.plan, ui)?;
        progress.use_names(&self.report.names);
        if let Some(saved) = &saved {
            stale_plan::check(saved, &plan_file::identify(session).await?, set, &planned.plan)?;
        }
        if let Some(path) = &request.save_plan {
            if !planned.observed.forbidden.is_empty() {
                let message = "the plan is not saved: with kinds that it cannot read, no sync would ever match it";
                let hint = "plan with permission to list every kind in the set";
                return Err(Problem::new(Code::Forbidden, message).hint(hint).into());
            }
            plan_file::write(path, &planned.plan, set, session).await?;
        }
        if request.options.dry_run {
            return Ok(());
        }
        self.confirm(&planned.plan, &session.stop).await?;
        progress.resume();
        let review = async |plan: &Plan, differences: Vec<String>| {
            progress.pause();
            ui.note("the cluster changed before the lock was taken, so this is the plan now:");
            present(&mut self.report, plan, ui)?;
            if saved.is_some() {
                stale_plan::refuse_any(&differences)?;
            }
            self.confirm(plan, &session.stop).await
        };
        let mut result = run.execute(&mut planned, &mut recorder, review).await;
        (self.report.changes, self.executed) = (run.changes(&planned), true);
        self.report.revision = recorder.as_ref().and_then(Recorder::number);
        match (&result, &recorder) {
            (Ok(()), _) if request.verb == Verb::Delete && !planned.observed.set_is_absent() => {
                history::erase(run.context()).await
            }
            (Err(Fault::Failed(_)), Some(recorder)) if request.rollback_on_failure && !session.stop.is_cancelled() => {
                progress.pause();
                self.show_end(result);
                // The cause has been shown, and the command fails even if the rollback succeeds.
                result = self
                    .roll_back((&mut run, &planned), recorder, &progress)
                    .await
                    .and(Err(Problems::default().into()));
            }
            _ => {}
        }
        run.unlock().await;
        result
    }

    /// Says why the run has failed, and takes it back. The result is that of the rollback.
    async fn roll_back(
        &mut self,
        (run, planned): (&mut SetRun, &Planned),
        recorder: &Recorder,
        progress: &Progress,
    ) -> Result<(), Fault> {
        if planned.observed.members().next().is_none() || recorder.has_never_succeeded() && !run.was_ready(planned) {
            self.ui.note("a first install has no state to go back to, so it is left in place");
            return Ok(());
        }
        if !run.has_written() {
            self.ui.note("nothing was changed, so there is nothing to roll back");
            return Ok(());
        }
        self.ui.note("rolling back to the state before this run");
        let jobs = self.report.changes.iter().filter(|it| it.starts_job()).map(|it| it.id.to_string()).collect();
        let Report { set, context, server, detail, .. } = self.report.clone();
        let mut report = Report { set, context, server, detail, ..Report::default() };
        report.rollback = Some(Rollback { jobs, ..Rollback::default() });
        let (mut recorder, previous) = recorder.for_undo(&run.context().cluster).await;
        let ui = self.ui;
        let undo = async {
            *run = run.undo(planned, previous).await?;
            let mut planned = run.plan().await?;
            progress.pause();
            present(&mut report, &planned.plan, ui)?;
            progress.resume();
            let review = async |plan: &Plan, _| Ok(present(&mut report, plan, ui)?);
            let result = run.execute(&mut planned, &mut recorder, review).await;
            report.changes = run.changes(&planned);
            result
        };
        let result = undo.await;
        progress.pause();
        report.revision = recorder.number();
        let rollback = report.rollback.take().unwrap_or_default();
        if ui.format == Format::Text {
            ui.print(&text::rolled_back(&report, result.is_ok()));
        }
        self.report.rollback = Some(Rollback { succeeded: Some(result.is_ok()), run: Some(report.into()), ..rollback });
        result
    }

    /// At a terminal, asks before anything is lost, or before any change if the environment says so.
    async fn confirm(&self, plan: &Plan, stop: &CancellationToken) -> Result<(), Fault> {
        let keyboard = if self.request.template.reads_stdin() { Keyboard::Tty } else { Keyboard::Stdin };
        let is_worth_asking = plan.losses() > 0 || self.always_confirms && !plan.is_empty();
        if self.request.confirmed || !is_worth_asking || !prompt::is_possible(keyboard) {
            return Ok(());
        }
        match stop.run_until_cancelled(prompt::confirm(self.ui, &self.report, plan.losses(), keyboard)).await {
            None => Err(Fault::Stopped),
            Some(true) => Ok(()),
            Some(false) => {
                let problem = Problem::new(Code::NotConfirmed, "not confirmed, so the plan is not executed");
                Err(problem.hint("answer y, or add --yes").into())
            }
        }
    }

    fn conclude(mut self, result: Result<(), Fault>) -> Exit {
        let exit = match &result {
            Err(_) if self.interrupted => Exit::Interrupted,
            Err(_) => Exit::Failed,
            Ok(()) if self.request.exit_code && !self.report.changes.is_empty() => Exit::ChangesPending,
            Ok(()) => Exit::Done,
        };
        if !self.executed && !self.report.dry_run {
            for change in &mut self.report.changes {
                change.outcome = Outcome::Skipped;
            }
        }
        if let Some(rollback) = self.report.rollback.as_mut().filter(|_| !self.report.dry_run) {
            rollback.succeeded.get_or_insert(result.is_ok());
        }
        self.show_end(result);
        if self.ui.format != Format::Text {
            self.report.print(self.ui);
        }
        exit
    }

    /// What was and was not done, once, and then why. In a terminal or a log, the last lines are the ones that are read.
    fn show_end(&mut self, result: Result<(), Fault>) {
        let (ui, report) = (self.ui, &self.report);
        if ui.format == Format::Text && self.executed && !self.has_shown_end && !report.changes.is_empty() {
            ui.print(&if result.is_ok() { text::done(report) } else { text::stopped(report) });
        }
        self.has_shown_end = true;
        match result {
            Ok(()) => {}
            Err(Fault::Failed(Problems(mut problems))) => {
                for Problem { message, object, .. } in &mut problems {
                    *message = report.names.qualify(message, object.as_deref());
                }
                ui.error_all(problems);
            }
            Err(Fault::Stopped) if self.interrupted => {
                ui.error(Problem::new(Code::Interrupted, "interrupted").hint("run the same command again to finish"));
            }
            Err(Fault::Stopped) => {
                let problem = Problem::new(Code::LockLost, "this run lost its lock, and stopped writing");
                ui.error(problem.hint("see whether another run took over, then run again"));
            }
        }
    }
}

/// Shows a plan, and refuses one with errors.
fn present(report: &mut Report, plan: &Plan, ui: &Ui) -> Result<(), Problems> {
    report.show(plan);
    report.findings.clear();
    if let Some(set) = &report.set
        && plan.creates_namespace
    {
        report
            .findings
            .push(format!("The namespace {} is created first, and does not become a member.", set.namespace));
    }
    if let Some(rollback) = &mut report.rollback {
        rollback.spared.clone_from(&plan.spared);
    }
    if ui.format == Format::Text {
        report.print(ui);
    }
    ui.warn_all(plan.warnings.clone());
    Problems(plan.errors.clone()).or(())
}
