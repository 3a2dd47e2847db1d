//! `kubeplan delete`.

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use super::plan_command::PlanCommand;
use super::plan_flags::{PlanFlags, RunFlags, WriteFlags};
use super::template_flags::{OnlyFlag, TemplateFlags};
use crate::output::Ui;
use kubeplan::model::Problems;
use kubeplan::ops::Verb;

/// Destroys a whole set, or the sets of a Stack, in phases
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubeplan delete --name shop -n shop --dry-run\n  kubeplan delete -f shop/ -e staging"
)]
pub struct Args {
    #[command(flatten)]
    template: TemplateFlags,
    #[command(flatten)]
    only: OnlyFlag,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    run: RunFlags,
    /// A delete always waits; the flag is taken for the sake of habit
    #[arg(long, hide = true)]
    wait: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let Args { template, only, plan, run, wait: _, cluster } = args;
    let mut command = PlanCommand::new(Verb::Delete, template, plan, WriteFlags::default(), run, cluster);
    command.request.selection = only.selection();
    command.run(ui).await
}
