//! `kubeplan diff`.

use super::converge::{self, PlanFlags, Request, RunFlags, Verb, WriteFlags};
use super::exit::Exit;
use super::session::ClusterFlags;
use super::template_flags::TemplateFlags;
use crate::model::Problems;
use crate::output::Ui;

/// Shows the plan with a diff for every step, and writes nothing
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubeplan diff -f shop/ --exit-code\n  kubeplan diff -f shop/ -o markdown --save-plan plan.json"
)]
#[command(mut_arg("verbose", |flag| flag.hide(true)), mut_arg("dry_run", |flag| flag.hide(true)))]
pub struct Args {
    #[command(flatten)]
    template: TemplateFlags,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let Args { template, mut plan, write, cluster } = args;
    (plan.dry_run, plan.verbose) = (true, true);
    converge::run(Request::new(Verb::Sync, template, plan, write, RunFlags::default(), cluster), ui).await
}
