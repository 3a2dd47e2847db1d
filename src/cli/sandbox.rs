//! `kubeplan sandbox`.

use std::time::Duration;

use super::exit::{Exit, Signals};
use crate::output::{Format, Ui, document};
use kubeplan::model::Problems;
use kubeplan::sandbox::{Options, Sandbox};

/// Runs the local control plane in the foreground, and prints its kubeconfig's path
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan sandbox --reset")]
pub struct Args {
    /// Empty the sandbox first
    #[arg(long)]
    reset: bool,
    /// Let it call admission webhooks
    #[arg(long)]
    webhooks: bool,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let mut signals = Signals::listen()?;

    let say = |text: &str| ui.note(text);
    let started = tokio::select! {
        started = Sandbox::start(Options { reset: args.reset, webhooks: args.webhooks, encrypts: false }, &say) => started,
        () = signals.next() => return Ok(Exit::Interrupted),
    };
    // Ctrl-C also ends an installer, whose failure may be noticed before the signal.
    if started.is_err() && tokio::time::timeout(Duration::from_millis(100), signals.next()).await.is_ok() {
        return Ok(Exit::Interrupted);
    }
    let mut sandbox = started?;
    let kubeconfig = sandbox.kubeconfig().display().to_string();
    if ui.format == Format::Json {
        ui.set_document(document::Sandbox { kubeconfig: &kubeconfig });
        ui.stream_document();
    } else {
        ui.verbatim(&format!("{kubeconfig}\n"));
    }
    ui.note("the sandbox is ready: use it with --sandbox, or with the kubeconfig above; Ctrl-C stops it");

    let result = tokio::select! {
        problem = sandbox.failure() => Err(problem.into()),
        () = signals.next() => Ok(Exit::Interrupted),
    };
    sandbox.stop();
    result
}
