//! `kubeplan lock` and `kubeplan outdated`.

use super::exit::Exit;
use super::template_flags::TemplateFlags;
use crate::output::{Ui, sources};
use kubeplan::model::Problems;
use kubeplan::ops::lock::{self, Versions};
use kubeplan::template::sources::Update;

/// Pins each remote chart and module in kubeplan.lock, for every environment and cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kubeplan lock -f shop/\n  kubeplan lock -f shop/ --update redis")]
pub struct LockArgs {
    #[command(flatten)]
    template: TemplateFlags,
    /// Move to the newest version in the range: of these charts or modules, or of all
    #[arg(long, value_name = "NAME", num_args = 0.., help_heading = "Options")]
    update: Option<Vec<String>>,
}

/// Lists the locked, the allowed and the newest version of each remote chart and module
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan outdated -f shop/ --exit-code")]
pub struct OutdatedArgs {
    #[command(flatten)]
    template: TemplateFlags,
    /// Exit 3 if any has a newer version
    #[arg(long, help_heading = "Options")]
    exit_code: bool,
}

pub async fn lock(args: LockArgs, ui: &Ui) -> Result<Exit, Problems> {
    let update = match args.update {
        Some(names) if names.is_empty() => Update::All,
        names => Update::Named(names.unwrap_or_default()),
    };
    sources::print_locked(ui, &lock::lock(args.template.options(ui), args.template.fetcher(), update)?);
    Ok(Exit::Done)
}

pub async fn outdated(args: OutdatedArgs, ui: &Ui) -> Result<Exit, Problems> {
    let (all, errors) = lock::outdated(args.template.options(ui), args.template.fetcher())?;
    sources::print_versions(ui, &all, errors.is_empty());
    let is_outdated = args.exit_code && all.iter().any(Versions::is_outdated);
    Problems(errors).or(if is_outdated { Exit::ChangesPending } else { Exit::Done })
}
