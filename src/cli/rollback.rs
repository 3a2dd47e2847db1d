//! `kubeplan rollback`.

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use super::plan_command::PlanCommand;
use super::plan_flags::{HistoryFlags, PlanFlags, RunFlags, WriteFlags};
use super::template_flags::TemplateFlags;
use crate::output::Ui;
use kubeplan::model::Problems;
use kubeplan::ops::Verb;

/// Takes a set back to an earlier revision, or takes back a Stack's last run
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubeplan rollback --name shop -n shop --dry-run\n  kubeplan rollback --name shop -n shop --to 7 --wait\n  kubeplan rollback -f stack.yaml"
)]
#[command(mut_arg("prune_sets", |flag| flag.hide(true)), mut_arg("regenerate", |flag| flag.hide(true)))]
pub struct Args {
    /// The revision to go back to [default: the latest good one that differs from the present one]
    #[arg(long, value_name = "N")]
    to: Option<u32>,
    #[command(flatten)]
    template: TemplateFlags,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    run: RunFlags,
    /// Wait until every member is ready, and destroy only after that
    #[arg(long, help_heading = "Execution")]
    wait: bool,
    #[command(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let Args { to, template, plan, write, run, wait, history, cluster } = args;
    PlanCommand::new(Verb::Rollback { to }, template, plan, write, run, cluster).recording(history, wait).run(ui).await
}
