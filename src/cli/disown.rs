//! `kubeplan disown`.

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use super::plan_command::PlanCommand;
use super::plan_flags::{PlanFlags, RunFlags, WriteFlags};
use super::template_flags::{OnlyFlag, TemplateFlags};
use crate::output::Ui;
use kubeplan::model::Problems;
use kubeplan::ops::Verb;

/// Forgets a set, or the sets of a Stack, with their history, and leaves the objects running
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubeplan disown --name shop -n shop --dry-run\n  kubeplan disown -f helmfile.yaml -e prod --to helm"
)]
#[command(mut_arg("no_hooks", |flag| flag.hide(true)), mut_arg("allow_cascade", |flag| flag.hide(true)))]
#[command(mut_arg("prune_sets", |flag| flag.help("Also forget the sets that have left the Stack").conflicts_with("to")))]
pub struct Args {
    /// Hand the objects to this tool, with a record of each release; it needs the template
    #[arg(long, value_name = "TOOL", value_parser = ["helm"])]
    to: Option<String>,
    #[command(flatten)]
    template: TemplateFlags,
    #[command(flatten)]
    only: OnlyFlag,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let Args { to, mut template, only, plan, run, cluster } = args;
    template.keeps_records = to.is_some();
    let plan = PlanFlags { no_hooks: true, ..plan };
    let mut command = PlanCommand::new(Verb::Delete, template, plan, WriteFlags::default(), run, cluster);
    command.request.selection = only.selection();
    command.request.options.disowns = true;
    command.request.options.to_helm = to.map(|_| Default::default());
    command.run(ui).await
}
