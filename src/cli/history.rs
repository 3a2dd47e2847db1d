//! `kubeplan history`.

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use super::template_flags::{OnlyFlag, TemplateFlags};
use crate::output::history::Listed;
use crate::output::{self, Detail, Report, Ui};
use kubeplan::model::Problems;
use kubeplan::ops;
use kubeplan::ops::history::{Histories, SetHistory};
use kubeplan::sync::Fault;

/// Lists the revisions of a set or a Stack, or shows what one of them changed
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubeplan history --name shop -n shop\n  kubeplan history -f shop/ -e prod --revision 7"
)]
pub struct Args {
    /// Show what this revision changed, and why it failed
    #[arg(long, value_name = "N")]
    revision: Option<u32>,
    /// Show every diff in full: shared label changes with each object, and the schemas of CRDs
    #[arg(long, requires = "revision")]
    full: bool,
    /// Show the steps, with no diffs
    #[arg(long, requires = "revision", conflicts_with = "full")]
    summary: bool,
    #[command(flatten)]
    template: TemplateFlags,
    #[command(flatten)]
    only: OnlyFlag,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(mut args: Args, ui: &Ui) -> Result<Exit, Problems> {
    args.template.namespace.clone_from(&args.cluster.namespace);
    let sets = args.template.sets(args.template.read_unless_named(ui)?)?;
    let Histories { stack, sets, errors } = ops::history::read(
        sets,
        &args.only.selection(),
        args.revision,
        args.cluster.settings(),
        &args.cluster.connector(ui),
    )
    .await?;
    let blank = Report { detail: Detail::new(args.full, args.summary), ..Report::default() };
    let mut exit = if errors.is_empty() { Exit::Done } else { Exit::Failed };
    let mut listed = Vec::new();
    for (set, result) in sets {
        let ui = ui.for_set(set.in_stack.as_ref());
        let report = blank.with_set(&set);
        let history = match result {
            Ok(SetHistory { history, variables }) => {
                match args.revision {
                    Some(number) => output::history::print_revision(&ui, report.clone(), &history, number, &variables),
                    None => ui.warn_all(history.damage()),
                }
                if let Some(set) = &set.set
                    && stack.is_none()
                    && history.is_empty()
                {
                    ui.note(&format!("the set {set} has no revisions; the next sync that writes records one"));
                }
                Some(history)
            }
            Err(Fault::Stopped) => return Ok(Exit::Interrupted),
            Err(Fault::Failed(problems)) if stack.is_none() => return Err(problems),
            Err(Fault::Failed(Problems(errors))) => {
                ui.error_all(errors);
                exit = Exit::Failed;
                None
            }
        };
        listed.push(Listed { ui, report, history });
    }
    if args.revision.is_none() {
        output::history::print_revisions(ui, &listed);
    }
    if let Some(name) = &stack {
        output::history::finish_stack(ui, name, &listed);
    }
    ui.error_all(errors);
    Ok(exit)
}
