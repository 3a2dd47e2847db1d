//! `kubeplan test`.

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use super::plan_command::PlanCommand;
use super::plan_flags::{PlanFlags, RunFlags, WriteFlags};
use super::template_flags::{OnlyFlag, TemplateFlags};
use crate::output::Ui;
use kubeplan::model::Problems;
use kubeplan::ops::Verb;

/// Runs the test hooks of a set, or of the sets of a Stack, and shows their logs
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kubeplan test -f shop/ -e staging\n  kubeplan test --name shop -n shop")]
pub struct Args {
    #[command(flatten)]
    template: TemplateFlags,
    #[command(flatten)]
    only: OnlyFlag,
    /// Show the tests, and run none
    #[arg(short, long)]
    dry_run: bool,
    /// The logs are always shown; the flag is taken for the sake of habit
    #[arg(long, hide = true)]
    logs: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let Args { template, only, dry_run, logs: _, cluster } = args;
    let plan = PlanFlags { dry_run, ..PlanFlags::default() };
    let run = RunFlags { logs: true, ..RunFlags::default() };
    let mut command = PlanCommand::new(Verb::Test, template, plan, WriteFlags::default(), run, cluster);
    command.request.selection = only.selection();
    command.run(ui).await
}
