//! `kubeplan sync`.

use std::time::Duration;

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use super::plan_command::PlanCommand;
use super::plan_flags::{HistoryFlags, PlanFlags, RunFlags, WriteFlags};
use super::template_flags::{TemplateFlags, cannot_follow};
use crate::output::Ui;
use kubeplan::model::Problems;
use kubeplan::ops::Verb;
use kubeplan::plan::Soak;
use kubeplan::template::parse_soak;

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
    /// Then watch for this long, and fail at the first restart or loss of readiness; implies --wait [default: 10s with --rollback-on-failure]
    #[arg(long, value_name = "DURATION", value_parser = soak, help_heading = "Execution")]
    soak: Option<Duration>,
    /// After a failure, restore the state from before the run; implies --wait
    #[arg(long, help_heading = "Execution")]
    rollback_on_failure: bool,
    #[command(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[arg(long, hide = true)]
    follow: bool,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let Args { template, plan, write, run, wait, soak, rollback_on_failure, history, cluster, follow } = args;
    if follow {
        ui.error(cannot_follow());
        return Ok(Exit::Usage);
    }
    let mut command = PlanCommand::new(Verb::Sync, template, plan, write, run, cluster);
    command.request.rollback_on_failure = rollback_on_failure;
    command.request.options.soak = match soak {
        Some(length) => Soak::Asked(length),
        None if rollback_on_failure => Soak::Default,
        None => Soak::None,
    };
    command.recording(history, wait || soak.is_some() || rollback_on_failure).run(ui).await
}

fn soak(text: &str) -> Result<Duration, &'static str> {
    parse_soak(text).ok_or("give a time of at most 7 days, such as 90s, 5m or 1h")
}
