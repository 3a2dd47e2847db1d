//! `kubeplan status`.

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use super::template_flags::{OnlyFlag, TemplateFlags};
use crate::output::{Console, Detail, Report, Ui, status};
use kubeplan::model::Problems;
use kubeplan::ops::status::{SetStatus, StackStatus, StatusRequest, of_set, of_stack};
use kubeplan::sync::{Fault, Settings};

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

pub async fn run(mut args: Args, ui: &Ui) -> Result<Exit, Problems> {
    args.template.namespace.clone_from(&args.cluster.namespace);
    let request = StatusRequest { wait: args.wait, settings: Settings { logs: args.logs, ..args.cluster.settings() } };
    let connector = args.cluster.connector(ui);
    let console = Console::new(ui, false, Detail::default(), None);
    let selection = args.only.selection();
    match args.template.read_unless_named(ui)? {
        Some(files) if files.is_stack() => {
            Ok(show_stack(of_stack(request, files, &selection, &connector, &console).await?, &console, ui))
        }
        files => {
            let subject = args.template.subject(files)?;
            selection.refuse_any()?;
            Ok(show(of_set(request, subject, &connector, &console).await?, ui))
        }
    }
}

fn show_stack(StackStatus { name, sets, errors }: StackStatus, console: &Console, ui: &Ui) -> Exit {
    let uis = Vec::from_iter(sets.iter().map(|status| console.ui_of(&status.set)));
    let exits = Vec::from_iter(sets.into_iter().zip(&uis).map(|(status, ui)| show(status, ui)));
    let ready = exits.iter().filter(|exit| **exit == Exit::Done).count();
    let is_ready = errors.is_empty() && ready == exits.len();
    ui.release(&uis);
    ui.error_all(errors);
    status::print_stack(ui, &name, &uis, ready, is_ready);
    if exits.contains(&Exit::Interrupted) {
        return Exit::Interrupted;
    }
    if is_ready { Exit::Done } else { Exit::Failed }
}

fn show(SetStatus { set, rows, is_ready, result }: SetStatus, ui: &Ui) -> Exit {
    let report = Report::default().with_set(&set);
    match rows {
        Some(rows) => status::print_status(ui, &report, &rows, is_ready),
        None if set.in_stack.is_some() => status::set_unknown(ui, &report),
        None => {}
    }
    ui.warn_all(set.warnings);
    match result {
        Ok(()) if is_ready => Exit::Done,
        Ok(()) => Exit::Failed,
        Err(Fault::Stopped) => Exit::Interrupted,
        Err(Fault::Failed(Problems(errors))) => {
            status::print_logs(ui, &errors);
            ui.error_all(errors);
            Exit::Failed
        }
    }
}
