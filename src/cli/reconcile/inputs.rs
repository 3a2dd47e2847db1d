//! `kubeplan reconcile inputs`.

use super::flags::{RunFlags, ScopeFlags};
use crate::cli::exit::Exit;
use crate::output::Ui;
use kubeplan::model::Problems;
use kubeplan::reconcile::inputs::Inputs;

/// Records the current version of each input in the status of Eno Compositions
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan reconcile inputs -A --watch")]
pub struct Args {
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    args.flags.run(ui, |namespace| Ok(Inputs { scope: args.scope.resolve(namespace) })).await
}
