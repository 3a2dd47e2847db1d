//! `kubeplan reconcile`: one subcommand for each controller.

mod experiment;
mod flags;
mod inputs;
mod operator;
mod profiles;

use super::exit::Exit;
use crate::output::Ui;
use kubeplan::model::Problems;

/// Runs a controller by hand, until it has nothing left to do
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan reconcile experiment -A --dry-run")]
pub struct Args {
    #[command(subcommand)]
    controller: Choice,
}

#[derive(clap::Subcommand)]
enum Choice {
    Experiment(experiment::Args),
    Inputs(inputs::Args),
    Profiles(profiles::Args),
    Operator(operator::Args),
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    match args.controller {
        Choice::Experiment(args) => experiment::run(args, ui).await,
        Choice::Inputs(args) => inputs::run(args, ui).await,
        Choice::Profiles(args) => profiles::run(args, ui).await,
        Choice::Operator(args) => operator::run(args, ui).await,
    }
}
