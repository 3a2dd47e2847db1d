//! `kubeplan export`.

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use super::render::print_objects;
use crate::output::Ui;
use kubeplan::export::SecretValues;
use kubeplan::model::{Code, Live, Problem, Problems, SetId};
use kubeplan::ops::Session;
use kubeplan::sync::Fault;
use kubeplan::{export, template};

/// Prints a clean template of a set, or of what is in a namespace
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan export -n shop -l app=web > kubeplan.yaml")]
#[command(group = clap::ArgGroup::new("subject").args(["name", "namespace", "selector"]).required(true).multiple(true))]
pub struct Args {
    /// The set to export; without it, the namespace is exported
    #[arg(long)]
    name: Option<String>,
    /// Export only the objects with these labels
    #[arg(short = 'l', long, conflicts_with = "name")]
    selector: Option<String>,
    /// Include secret values, instead of required variables in their place
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let session = args.cluster.connector(ui).connect(&[]).await?;
    let namespace = session.namespace.clone();
    let set = SetId { name: args.name.clone().unwrap_or(namespace.clone()), namespace };
    template::check_set(&set)?;
    let found = match args.name {
        Some(_) => members(&session, &set).await,
        None => contents(&session, args.selector.as_deref(), ui).await,
    };
    let objects = match found {
        Ok(objects) => objects,
        Err(fault) => return Exit::of_fault(fault),
    };
    if objects.is_empty() {
        let problem =
            Problem::new(Code::NotFound, format!("there is nothing to export in namespace {}", set.namespace));
        return Err(problem.hint("check -n and -l; what controllers made is never exported").into());
    }
    let secret_values = if args.show_secrets { SecretValues::Shown } else { SecretValues::Replaced };
    let export = export::template(&set, objects, secret_values);
    print_objects(export.documents.into_iter(), ui);
    if export.variables > 0 {
        let values = if export.variables == 1 { "value is" } else { "values are" };
        ui.note(&format!("{} secret {values} left out: see `spec.vars`, or pass --show-secrets", export.variables));
    }
    Ok(Exit::Done)
}

/// A set is exported whole or not at all: syncing part of it would destroy the rest.
async fn members(session: &Session, set: &SetId) -> Result<Vec<Live>, Fault> {
    let observed = session.observe_existing(set).await?;
    Problems(observed.unknown_members()).or(())?;
    Ok(observed.members().map(|found| found.live.clone()).filter(|live| !live.is_terminating()).collect())
}

async fn contents(session: &Session, selector: Option<&str>, ui: &Ui) -> Result<Vec<Live>, Fault> {
    let found = export::objects_in(&session.cluster, &session.namespace, selector).await;
    if session.stop.is_cancelled() {
        return Err(Fault::Stopped);
    }
    let (objects, warning) = found?;
    ui.warn_all(warning);
    Ok(objects)
}
