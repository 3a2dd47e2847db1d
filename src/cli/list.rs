//! `kubeplan list`.

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use crate::output::document::SetRow;
use crate::output::{Report, Ui, status};
use kubeplan::cluster::Cluster;
use kubeplan::history::History;
use kubeplan::model::{Live, Problems, Query, Resource, SetId};
use kubeplan::plan::{CHANGED_AT, Inventory};
use kubeplan::sync::Fault;

/// Lists the sets in a namespace, when each last changed, and its latest revision
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan list -A")]
pub struct Args {
    /// List the sets of every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let session = args.cluster.connector(ui).connect(&[]).await?;
    let namespace = (!args.all_namespaces).then_some(session.namespace.as_str());
    let optional = session.cluster.best_effort();
    let (sets, revisions) =
        tokio::join!(list_sets(&session.cluster, namespace), History::secrets_in(&optional, namespace));
    let sets = match sets {
        Ok(sets) => sets,
        Err(fault) => return Exit::of_fault(fault),
    };
    if sets.is_empty() {
        ui.note(&namespace.map_or("there are no sets".into(), |name| {
            format!("there are no sets in namespace {name}; -A looks everywhere")
        }));
    }
    if let Err(error) = &revisions
        && !sets.is_empty()
    {
        ui.note(&format!("revisions are not shown: cannot list Secrets: {}", error.message()));
    }
    let revisions = revisions.unwrap_or_default();
    let row = |(set, stored): (SetId, Live)| {
        let latest = History::of(&set, &revisions).latest().map(|revision| (revision.number, revision.result));
        SetRow {
            revision: latest.map(|(number, _)| number),
            result: latest.map(|(_, result)| result),
            changed_at: stored.annotation(CHANGED_AT).and_then(|time| time.parse().ok()),
            kinds: Inventory::read(&set, &stored)
                .iter()
                .flat_map(|inventory| &inventory.kinds)
                .map(ToString::to_string)
                .collect(),
            set,
        }
    };
    status::print_sets(ui, &Report::of_session(&session), &sets.into_iter().map(row).collect::<Vec<_>>());
    Ok(Exit::Done)
}

/// All kubeplan sets in a namespace, or everywhere, each with the metadata of its inventory.
async fn list_sets(cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<(SetId, Live)>, Fault> {
    let query = Query::new(&Resource::config_maps(), namespace).labels(Inventory::LABEL).metadata_only();
    let inventories = cluster
        .list(&query)
        .await
        .map_err(|error| Fault::unless_stopped(&error, error.problem(format!("list {query}"))))?;
    Ok(inventories.into_iter().filter_map(|stored| Some((Inventory::set_of(&stored)?, stored))).collect())
}
