//! Takes one request from its flags to its exit code.

use tokio_util::sync::CancellationToken;

use super::load::load;
use super::{Request, Verb, plan_file};
use crate::cli::exit::Exit;
use crate::cli::session::Session;
use crate::cli::subject::Subject;
use crate::model::{Code, KindNames, Outcome, Problem, Problems, Rendered, SetId};
use crate::output::prompt::{self, Keyboard};
use crate::output::{Format, Progress, Report, Ui, text};
use crate::plan::guards::stale_plan;
use crate::plan::{Inventory, Plan, SavedPlan};
use crate::sync::{Fault, RunContext, SetHeader, SetRun};

/// A request on its way, and what there is to say about it.
struct Command<'a> {
    request: &'a Request,
    ui: &'a Ui,
    report: Report,
    /// Execution has begun, so the text ends with what was and was not done.
    executed: bool,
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
    let mut command =
        Command { request: &request, ui, report, executed: false, interrupted: false, always_confirms: false };
    let result = command.connect_and_run().await;
    Ok(command.conclude(result))
}

impl Command<'_> {
    async fn connect_and_run(&mut self) -> Result<(), Fault> {
        let request = self.request;
        let saved = request.expected_plan.as_deref().map(plan_file::read).transpose()?;
        let subject = match request.verb {
            Verb::Sync => Subject::Template(Box::new(request.template.open()?)),
            Verb::Delete => Subject::named_or_template(&request.template)?,
        };
        let (session, set) = subject.connect(&request.cluster, self.ui).await?;
        self.always_confirms = matches!(&subject, Subject::Template(source) if source.always_confirms());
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
        let mut run = self.set_run(session, context, subject).await?;
        let mut planned = run.plan().await?;
        progress.pause();
        if request.verb == Verb::Delete && planned.observed.set_is_absent() {
            ui.note(&format!("the set {set} does not exist"));
        }
        self.present(&planned.plan)?;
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
            self.present(plan)?;
            if saved.is_some() {
                stale_plan::refuse_any(&differences)?;
            }
            self.confirm(plan, &session.stop).await
        };
        let result = run.execute(&mut planned, review).await;
        self.report.changes = run.changes(&planned);
        self.executed = true;
        result
    }

    async fn set_run(&self, session: &Session, context: RunContext, subject: Subject) -> Result<SetRun, Fault> {
        let mut options = self.request.options.clone();
        if let Subject::Template(source) = &subject {
            options
                .denied_by_template
                .extend(source.denied_effects().iter().filter(|it| !self.request.allow.contains(it)));
        }
        let source = match (self.request.verb, subject) {
            (Verb::Sync, Subject::Template(source)) => source,
            (_, subject) => {
                let header = SetHeader::read(&context.cluster, &context.set).await?;
                let rendered = self.delete_hooks(session, &context.set, &header, subject).await?;
                return Ok(SetRun::delete(context, header, rendered, options));
            }
        };
        let (header, rendered) = load(session, &context.set, *source, options.dry_run).await?;
        self.ui.hide(&rendered.secrets);
        self.ui.warn_all(rendered.warnings.clone());
        Ok(SetRun::sync(context, header, rendered, options)?)
    }

    /// A delete needs no template, so one that cannot be rendered only costs its hooks.
    async fn delete_hooks(
        &self,
        session: &Session,
        set: &SetId,
        header: &SetHeader,
        subject: Subject,
    ) -> Result<Rendered, Fault> {
        let is_wanted =
            !self.request.options.no_hooks && header.inventory.as_ref().is_some_and(Inventory::may_have_delete_hooks);
        let (Subject::Template(source), true) = (subject, is_wanted) else { return Ok(Rendered::default()) };
        match load(session, set, *source, self.request.options.dry_run).await {
            Ok((_, rendered)) => {
                self.ui.hide(&rendered.secrets);
                Ok(rendered)
            }
            Err(Fault::Failed(Problems(problems))) => {
                let skipped =
                    |problem| Problem { code: Code::HooksSkipped, ..problem }.about("cannot look for delete hooks");
                self.ui.warn_all(problems.into_iter().take(1).map(skipped));
                Ok(Rendered::default())
            }
            Err(Fault::Stopped) => Err(Fault::Stopped),
        }
    }

    /// Shows a plan, and refuses one with errors.
    fn present(&mut self, plan: &Plan) -> Result<(), Problems> {
        let report = &mut self.report;
        report.changes = plan.steps().map(|step| step.change.clone()).collect();
        (report.unchanged, report.refused) = (plan.unchanged, !plan.errors.is_empty());
        report.names =
            KindNames::among(plan.inventory_during.kinds.iter().chain(plan.also_deleted().map(|id| &id.kind)));
        report.findings.clear();
        if let Some(set) = &report.set
            && plan.creates_namespace
        {
            report
                .findings
                .push(format!("The namespace {} is created first, and does not become a member.", set.namespace));
        }
        if self.ui.format == Format::Text {
            report.print(self.ui);
        }
        self.ui.warn_all(plan.warnings.clone());
        Problems(plan.errors.clone()).or(())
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
        let ui = self.ui;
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
        // In a terminal or a log, the last lines are the ones that are read.
        if ui.format == Format::Text && self.executed && !self.report.changes.is_empty() {
            ui.print(&if exit == Exit::Done { text::done(&self.report) } else { text::stopped(&self.report) });
        }
        match result {
            Ok(()) => {}
            Err(Fault::Failed(Problems(mut problems))) => {
                for Problem { message, object, .. } in &mut problems {
                    *message = self.report.names.qualify(message, object.as_deref());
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
        if ui.format != Format::Text {
            self.report.print(ui);
        }
        exit
    }
}
