//! `kubeplan completions`.

use clap_complete::Shell;

use super::exit::Exit;
use crate::output::Ui;
use kubeplan::model::Problems;

/// Prints shell completions
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan completions fish > ~/.config/fish/completions/kubeplan.fish")]
pub struct Args {
    /// The shell to print them for
    shell: Shell,
}

pub fn run(args: Args, mut cli: clap::Command, ui: &Ui) -> Result<Exit, Problems> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "kubeplan", &mut script);
    ui.verbatim(&String::from_utf8_lossy(&script));
    Ok(Exit::Done)
}
