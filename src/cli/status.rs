//! `kubeplan status`.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, sleep_until};

use super::converge;
use super::exit::Exit;
use super::session::{ClusterFlags, Session};
use super::stack::{self, Connected, Located, Scope};
use super::subject::Subject;
use super::template_flags::{OnlyFlag, TemplateFlags};
use crate::model::words::some_of;
use crate::model::{Code, KindNames, Problem, Problems, SetId};
use crate::output::{Progress, Report, Ui, status};
use crate::plan::{DesiredObjects, Observed};
use crate::stack::Departed;
use crate::status::{Row, Survey, resolve};
use crate::sync::{Event, Fault, Readiness, RunContext, Settings};
use crate::template::{RootFiles, Source};

/// The least pause between two looks for objects that are missing.
const POLL: Duration = Duration::from_secs(1);

/// Shows the members of a set as a tree, with their health; exits 1 unless all are there and ready
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kubeplan status --name shop -n shop\n  kubeplan status -f shop/ -e prod --wait")]
pub struct Args {
    #[command(flatten)]
    template: TemplateFlags,
    #[command(flatten)]
    only: OnlyFlag,
    /// Keep the tree up to date until all are ready, one fails, or the deadline passes
    #[arg(long)]
    wait: bool,
    /// Stream the logs of the Jobs that are awaited
    #[arg(long, requires = "wait")]
    logs: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

/// What every look at the set needs.
struct Status<'a> {
    session: &'a Session,
    ui: &'a Ui,
    progress: Progress,
    context: RunContext,
    report: Report,
    /// Empty without a template.
    desired: DesiredObjects,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let subject = match args.template.read_unless_named()? {
        Some(files) if files.is_stack() => return show_stack(&args, files, ui).await,
        files => Subject::of(&args.template, files)?,
    };
    args.only.selection().refuse_any()?;
    let (session, set) = subject.connect(&args.cluster, ui).await?;
    show(&args, subject, &session, set, ui).await.or_else(|fault| session.conclude(fault))
}

/// All sets are looked at, or awaited, at once.
async fn show_stack(args: &Args, files: RootFiles, ui: &Ui) -> Result<Exit, Problems> {
    let scope = Scope::online(files, &args.only.selection(), &args.cluster, ui)?;
    let (mut connected, errors) = stack::connect(&scope, &args.cluster, ui).await;
    let mut runs = Vec::new();
    for (on, Connected { link, sets, departed, .. }) in scope.clusters.iter().zip(&mut connected) {
        for Departed { set, .. } in departed.iter().filter(|it| scope.selection.has_set(&it.set.name)) {
            ui.warn(Departed::warning(set).about(format!("in {}", on.cluster.name)));
        }
        let session = link.as_ref().map(|(session, _)| session);
        for (entry, located) in on.sets.iter().zip(sets.drain(..)).filter(|(it, _)| scope.selection.has_set(&it.name)) {
            runs.push(show_run(args, session, located, ui.for_run(stack::run_name(&on.cluster, &entry.name))));
        }
    }
    let (uis, exits): (Vec<_>, Vec<_>) = join_all(runs).await.into_iter().unzip();
    let ready = exits.iter().filter(|exit| **exit == Exit::Done).count();
    let is_ready = errors.is_empty() && ready == exits.len();
    ui.release(&uis);
    ui.error_all(errors);
    status::print_stack(ui, &scope.stack.name, &uis, (ready, is_ready));
    Ok(Exit::of_run(is_ready, exits.contains(&Exit::Interrupted), false))
}

async fn show_run(args: &Args, session: Option<&Session>, located: Result<Located, Problems>, ui: Ui) -> (Ui, Exit) {
    let set = located.as_ref().ok().map(|located| located.set.clone());
    status::set_unknown(&ui, &Report { set, ..session.map(Session::report).unwrap_or_default() });
    let result = match (session, located) {
        (Some(session), Ok(Located { source, set })) => {
            let subject = Subject::Template(source.into());
            show(args, subject, session, set, &ui).await.or_else(|fault| session.conclude(fault))
        }
        (_, located) => located.map(|_| Exit::Failed),
    };
    let exit = result.unwrap_or_else(|Problems(errors)| {
        ui.error_all(errors);
        Exit::Failed
    });
    (ui, exit)
}

async fn show(args: &Args, subject: Subject, session: &Session, set: SetId, ui: &Ui) -> Result<Exit, Fault> {
    let progress = Progress::start(ui);
    let observed = observe(session, &set).await?;
    let settings = Settings { wait: args.wait, logs: args.logs, ..args.cluster.settings() };
    let mut context = RunContext::new(session.cluster.clone(), set.clone(), settings, progress.listener());
    let desired = match subject {
        Subject::Template(source) => template_objects(&mut context, *source, ui).await?,
        Subject::Named(_) => DesiredObjects::default(),
    };
    learn_secrets(&mut context, &observed);
    let names = KindNames::among(observed.labelled.keys().chain(desired.iter().map(|it| it.id())).map(|id| &id.kind));
    progress.use_names(&names);
    let survey = Survey::take(&session.cluster, observed, &desired).await;
    let report = Report { set: Some(set), names, ..session.report() };
    let status = Status { session, ui, progress, context, report, desired };
    if args.wait {
        return status.wait(survey).await;
    }
    let mut readiness = survey.readiness(&status.context).await;
    readiness.diagnose().await;
    status.conclude(&survey, &survey.rows(&readiness), Ok(()))
}

async fn observe(session: &Session, set: &SetId) -> Result<Observed, Fault> {
    session.observe_existing(set, "`kubeplan list -A` shows the sets").await
}

/// A template that cannot be rendered, as for want of a secret variable, still names the set.
async fn template_objects(context: &mut RunContext, source: Source, ui: &Ui) -> Result<DesiredObjects, Fault> {
    let resolved = match converge::load(context, source, false).await {
        Ok((header, rendered)) => {
            ui.hide(&rendered.secrets);
            Arc::make_mut(&mut context.secrets).add_all(&rendered.secrets);
            resolve(rendered, &context.set, header.discovery)
        }
        Err(Fault::Failed(problems)) => Err(problems),
        Err(Fault::Stopped) => return Err(Fault::Stopped),
    };
    Ok(resolved.unwrap_or_else(|Problems(problems)| {
        let reasons = some_of(&problems.iter().map(|problem| &problem.message).collect::<Vec<_>>());
        let message = format!("cannot check whether objects of the template are missing: {reasons}");
        let hint = problems.into_iter().find_map(|problem| problem.hint);
        ui.warn(Problem { hint, ..Problem::new(Code::Unchecked, message) });
        DesiredObjects::default()
    }))
}

/// Those known so far stay, since an Event may quote a value that has changed.
fn learn_secrets(context: &mut RunContext, observed: &Observed) {
    Arc::make_mut(&mut context.secrets).add_live(observed.members().map(|found| &found.live));
}

impl Status<'_> {
    /// Waits for the missing objects, which a sync may be creating, and then for all to be ready.
    async fn wait(mut self, mut survey: Survey) -> Result<Exit, Fault> {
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
        Ok(Survey::take(cluster, observe(self.session, &self.context.set).await?, &self.desired).await)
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

    fn conclude(&self, survey: &Survey, rows: &[Row], waited: Result<(), Fault>) -> Result<Exit, Fault> {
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
