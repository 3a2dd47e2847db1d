//! `kubeplan status`.

mod look;

use std::sync::Arc;

use futures::future::join_all;

use self::look::{Status, learn_secrets};
use super::converge;
use super::exit::Exit;
use super::session::{ClusterFlags, Session};
use super::stack::{self, Connected, Located, Scope};
use super::subject::Subject;
use super::template_flags::{OnlyFlag, TemplateFlags};
use crate::model::words::some_of;
use crate::model::{Code, KindNames, Problem, Problems, SetId};
use crate::output::{Progress, Report, Ui, status};
use crate::plan::DesiredObjects;
use crate::stack::Departed;
use crate::status::{Survey, resolve};
use crate::sync::{Fault, RunContext, Settings};
use crate::template::{RootFiles, Source};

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

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let subject = match args.template.read_unless_named()? {
        Some(files) if files.is_stack() => return show_stack(&args, files, ui).await,
        files => Subject::of(&args.template, files)?,
    };
    args.only.selection().refuse_any()?;
    let (session, set) = subject.connect(&args.cluster, ui).await?;
    show(&args, subject, &session, set, ui).await.or_else(Exit::of_fault)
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
            show(args, subject, session, set, &ui).await.or_else(Exit::of_fault)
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
    let observed = session.observe_existing(&set).await?;
    let settings = Settings { logs: args.logs, ..args.cluster.settings() };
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
