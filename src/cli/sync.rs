//! `kubeplan sync`.

use super::converge::{HistoryFlags, PlanFlags, Request, RunFlags, Verb, WriteFlags};
use super::dispatch;
use super::exit::Exit;
use super::session::ClusterFlags;
use super::template_flags::TemplateFlags;
use crate::model::Problems;
use crate::output::Ui;

/// Plans, shows the plan, and executes it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kubeplan sync -f shop/ --dry-run\n  kubeplan sync -f shop/ -e prod --wait\n  \
    helm template cache charts/redis | kubeplan sync -f - --name cache")]
pub struct Args {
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
    /// After a failure, restore the state from before the run; implies --wait
    #[arg(long, help_heading = "Execution")]
    rollback_on_failure: bool,
    #[command(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let Args { template, plan, write, run, wait, rollback_on_failure, history, cluster } = args;
    let request = Request::new(Verb::Sync, template, plan, write, run, cluster);
    dispatch::run(Request { history, rollback_on_failure, ..request }.waiting(wait || rollback_on_failure), ui).await
}
