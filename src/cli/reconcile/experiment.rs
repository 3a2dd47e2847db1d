//! `kubeplan reconcile experiment`.

use super::flags::{RunFlags, ScopeFlags};
use crate::cli::exit::Exit;
use crate::output::Ui;
use kubeplan::model::Problems;
use kubeplan::reconcile::experiment::Experiments;

/// Updates Red Sky and StormForge experiments and their trials, and deletes expired trials
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan reconcile experiment -n tuning --dry-run")]
pub struct Args {
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    args.flags.run(ui, |namespace| Ok(Experiments { scope: args.scope.resolve(namespace) })).await
}
