//! `kubeplan sync`.

use super::converge::{self, PlanFlags, Request, RunFlags, Verb, WriteFlags};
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
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let Args { template, plan, write, run, wait, cluster } = args;
    let mut request = Request::new(Verb::Sync, template, plan, write, run, cluster);
    (request.settings.wait, request.options.wait) = (wait, wait);
    converge::run(request, ui).await
}
