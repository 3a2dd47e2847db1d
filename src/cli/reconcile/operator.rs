//! `kubeplan reconcile operator`.

use super::flags::{RunFlags, checked_namespace, usage_error};
use crate::cli::exit::Exit;
use crate::output::Ui;
use kubeplan::model::{Code, Problem, Problems};
use kubeplan::reconcile::operator::{Host, Operator, Settings, Step};

/// Registers a Synapse Operator, marks it running or stopped, and shows its runner configuration
///
/// The SYNAPSE_RUNNER_* and SYNAPSE_RUNTIME_* variables configure an Operator that is not registered yet. A stock
/// Synapse keeps its Operators in Redis, and will not see this one.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  SYNAPSE_RUNNER_API=http://api:8080 kubeplan reconcile operator operator-1")]
pub struct Args {
    /// The Operator's name [default: $SYNAPSE_OPERATOR_NAME]
    name: Option<String>,
    /// Only mark it stopped
    #[arg(long, conflicts_with = "watch")]
    stop: bool,
    #[command(flatten)]
    flags: RunFlags,
}

struct ThisMachine;

impl Host for ThisMachine {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
    }

    fn file(&self, path: &str) -> std::io::Result<String> {
        std::fs::read_to_string(path)
    }
}

pub async fn run(Args { name, stop, flags }: Args, ui: &Ui) -> Result<Exit, Problems> {
    let Some(name) = name.filter(|name| !name.is_empty()).or_else(|| ThisMachine.setting("OPERATOR_NAME")) else {
        let problem =
            Problem::new(Code::Usage, "the Operator has no name").hint("give one, or set SYNAPSE_OPERATOR_NAME");
        return Ok(usage_error(ui, problem));
    };
    let step = if stop {
        Step::Stop
    } else {
        let Settings { runner, warnings } = Settings::read(&ThisMachine)?;
        for problem in warnings {
            ui.warn(problem);
        }
        if flags.watch { Step::Follow(runner) } else { Step::Start(runner) }
    };
    let chosen = match (&flags.cluster.namespace, ThisMachine.setting("OPERATOR_NAMESPACE")) {
        (None, Some(namespace)) => {
            Some(checked_namespace("SYNAPSE_OPERATOR_NAMESPACE", namespace, Code::InvalidSetting)?)
        }
        _ => None,
    };
    flags.run(ui, |default| Ok(Operator { namespace: chosen.unwrap_or(default.into()), name, step })).await
}
