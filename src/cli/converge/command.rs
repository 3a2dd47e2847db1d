//! Takes a request about one set from its flags to its exit code.

use super::{PlannedSet, Preparation, Request, SetView, Verb, confirm, confirm_again, plan_file};
use crate::cli::exit::Exit;
use crate::cli::session::Session;
use crate::cli::subject::Subject;
use crate::model::{Problems, SetId};
use crate::output::{Format, Report, Ui};
use crate::plan::guards::stale_plan::{self, Difference};
use crate::plan::{Plan, PlanFile};
use crate::sync::{Fault, RunContext};
use crate::template::RootFiles;

struct Command<'a> {
    request: &'a Request,
    view: SetView,
    interrupted: bool,
}

/// `files` are those of the template, unless the set is only named.
pub async fn run(request: &Request, files: Result<Option<RootFiles>, Problems>, ui: &Ui) -> Exit {
    let view = SetView::new(ui.clone(), Report { dry_run: request.options.dry_run, ..Report::default() });
    let mut command = Command { request, view, interrupted: false };
    let result = command.connect_and_run(files).await;
    command.conclude(result)
}

impl Command<'_> {
    async fn connect_and_run(&mut self, files: Result<Option<RootFiles>, Problems>) -> Result<(), Fault> {
        let request = self.request;
        let saved = request.expected_plan.as_deref().map(plan_file::read).transpose()?;
        let subject = Subject::of(&request.template, files?)?;
        request.refuse_stack_flags()?;
        let (session, set) = subject.connect(&request.cluster, &self.view.ui).await?;
        let (dry_run, detail) = (request.options.dry_run, request.detail);
        self.view.report = Report { set: Some(set.clone()), dry_run, detail, ..session.report() };
        let result = self.converge(&session, &set, subject, saved).await;
        self.interrupted = session.stop.is_cancelled();
        result
    }

    async fn converge(
        &mut self,
        session: &Session,
        set: &SetId,
        subject: Subject,
        saved: Option<PlanFile>,
    ) -> Result<(), Fault> {
        let (request, ui, view) = (self.request, &self.view.ui.clone(), &mut self.view);
        view.progress.start_reading();
        let context = RunContext::new(session.cluster.clone(), set.clone(), request.settings, view.progress.listener());
        let prepared = Preparation { request, ui, context }.of(subject).await?;
        view.report.rollback.clone_from(&prepared.rollback);
        let mut planned_set = PlannedSet::of(prepared).await?;
        let (planned, must_ask) = (&planned_set.planned, planned_set.always_confirms);
        view.progress.pause();
        if request.verb == Verb::Delete && planned.observed.set_is_absent() {
            ui.note(&format!("the set {set} does not exist"));
        }
        view.present(&planned.plan)?;
        if let Some(saved) = &saved {
            stale_plan::check(saved, &session.identify().await?, set, &planned.plan)?;
        }
        if let Some(path) = &request.save_plan {
            plan_file::write(path, &PlanFile::Set(plan_file::record(planned, session.identify().await?, set)?))?;
        }
        if request.options.dry_run {
            return Ok(());
        }
        confirm(request, ui, (&view.report, planned.plan.losses()), must_ask, &session.stop).await?;
        let review = async |view: &mut SetView, plan: &Plan, differences: Vec<Difference>| {
            view.present_again(plan)?;
            confirm_again(request, ui, (&view.report, plan.losses()), &differences, must_ask, &session.stop).await
        };
        let result = planned_set.execute(view, review).await;
        planned_set.finish(view, result, request.rollback_on_failure && !session.stop.is_cancelled()).await
    }

    fn conclude(self, result: Result<(), Fault>) -> Exit {
        let Self { request, mut view, interrupted } = self;
        let exit = Exit::of_run(result.is_ok(), interrupted, request.exit_code && !view.report.changes.is_empty());
        if !view.report.dry_run {
            view.skip();
            if let Some(rollback) = &mut view.report.rollback {
                rollback.succeeded.get_or_insert(result.is_ok());
            }
        }
        view.show_end(result, interrupted);
        if view.ui.format != Format::Text {
            view.report.print(&view.ui);
        }
        exit
    }
}
