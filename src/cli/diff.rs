//! `kubeplan diff`.

use std::path::PathBuf;

use super::cluster_flags::ClusterFlags;
use super::exit::{Exit, usage_error};
use super::plan_command::PlanCommand;
use super::plan_flags::{PlanFlags, RunFlags, WriteFlags};
use super::template_flags::{FollowFlags, TemplateFlags, cannot_follow};
use crate::output::Ui;
use kubeplan::model::Problems;
use kubeplan::ops::{PreviewRequest, Verb};

/// Shows the plan with a diff for every step, and writes nothing
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubeplan diff -f shop/ --exit-code\n  kubeplan diff -f shop/ -o markdown --save-plan plan.json\n  kubeplan diff -f shop/ --base origin/main --all-envs"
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
    /// Compare with the merge base of this git ref, and use no cluster; with --sandbox, a throwaway one
    #[arg(long, value_name = "REF", help_heading = "Preview")]
    #[arg(conflicts_with_all = ["save_plan", "plan", "context", "kubeconfig", "as_user", "no_prune", "regenerate", "forget_helm"])]
    base: Option<String>,
    /// With --base: cover every environment
    #[arg(long, requires = "base", conflicts_with_all = ["environment", "follow"], help_heading = "Preview")]
    all_envs: bool,
    /// With --base and --sandbox: enforce these ValidatingAdmissionPolicies, with their bindings and parameters; repeatable
    #[arg(long, value_name = "PATH", requires_all = ["base", "sandbox"], help_heading = "Preview")]
    policy: Vec<PathBuf>,
    #[command(flatten)]
    follow: FollowFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let Args { template, plan, write, cluster, base, all_envs, policy, follow } = args;
    let follow = follow.settings(cluster.namespace.as_deref());
    let plan = PlanFlags { dry_run: true, verbose: true, ..plan };
    let command = PlanCommand::new(Verb::Sync, template, plan, write, RunFlags::default(), cluster);
    let Some(reference) = base else {
        if follow.is_some() {
            ui.error(cannot_follow());
            return Ok(Exit::Usage);
        }
        return command.run(ui).await;
    };
    if !command.request.options.only.is_empty() {
        let message = "with --base, --only takes only set:GLOB and cluster:GLOB";
        return Ok(usage_error(ui, message, "leave the others out"));
    }
    let request = PreviewRequest { reference, all_environments: all_envs, policies: policy, follow };
    Ok(command.preview(request, ui).await)
}
