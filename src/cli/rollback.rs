//! `kubeplan rollback`.

use super::converge::{HistoryFlags, PlanFlags, Request, RunFlags, Verb, WriteFlags};
use super::dispatch;
use super::exit::Exit;
use super::session::ClusterFlags;
use super::template_flags::TemplateFlags;
use crate::model::Problems;
use crate::output::Ui;

/// Plans the way back to an earlier revision, and executes it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubeplan rollback --name shop -n shop --dry-run\n  kubeplan rollback --name shop -n shop --to 7 --wait"
)]
#[command(mut_arg("prune_sets", |flag| flag.hide(true)))]
pub struct Args {
    /// The revision to go back to [default: the latest successful one before the current one]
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
    let request = Request::new(Verb::Rollback { to }, template, plan, write, run, cluster);
    dispatch::run(Request { history, ..request }.waiting(wait), ui).await
}
