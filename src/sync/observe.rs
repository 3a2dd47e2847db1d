//! Reads a set: discovery and the inventory, then one labelled list per kind, all in parallel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::try_join_all;

use super::Fault;
use crate::cluster::Cluster;
use crate::health::{self, Expectation, Health};
use crate::kinds::crd;
use crate::model::{ApiError, Discovery, Found, GroupKind, Live, PART_OF, Query, Rejection, Resource, SetId, Target};
use crate::plan::{DesiredIndex, DesiredObjects, Inventory, Observed};

/// What is known of a set before its template is.
pub struct SetHeader {
    pub discovery: Discovery,
    pub inventory: Option<Inventory>,
}

impl SetHeader {
    pub async fn read(cluster: &Cluster, set: &SetId) -> Result<Self, Fault> {
        let target = Inventory::target(set);
        let (discovery, stored) = tokio::join!(cluster.cached_discovery(), cluster.get(&target));
        let mut discovery =
            discovery.map_err(|error| Fault::unless_stopped(&error, error.problem("use the cluster")))?;
        let stored = stored.map_err(|error| Fault::unless_stopped(&error, error.problem_with("read", &target.id)))?;
        let inventory = stored.map(|stored| Inventory::read(set, &stored)).transpose()?;
        if let Some(inventory) = &inventory {
            let missing: Vec<_> = inventory.kinds.iter().filter(|kind| discovery.preferred(kind).is_none()).collect();
            discovery.stale_groups.extend(still_defined(cluster, &missing).await);
        }
        Ok(Self { discovery, inventory })
    }
}

/// The groups of those kinds that discovery lacks although their CRD is established. A server that has just started
/// is like that for a moment, and to take the kinds for gone would lose their members.
async fn still_defined(cluster: &Cluster, missing: &[&GroupKind]) -> Vec<String> {
    if missing.is_empty() {
        return Vec::new();
    }
    let (crds, mut groups) = (Resource::crds(), Vec::new());
    for candidate in cluster.list(&Query::new(&crds, None).metadata_only()).await.unwrap_or_default() {
        if !missing.iter().any(|kind| crd::served_group(&candidate.id) == Some(&kind.group)) {
            continue;
        }
        let Ok(Some(crd)) = cluster.get(&Target::new(&crds, None, &candidate.id.name)).await else { continue };
        let body = crd.body();
        if health::health(&crd.id.kind, &body, Expectation::default(), cluster.now()) == Health::Ready {
            let kinds = Resource::defined_by(&body).into_iter().map(|resource| resource.gvk.group_kind());
            groups.extend(kinds.filter(|kind| missing.contains(&kind)).map(|kind| kind.group));
        }
    }
    groups
}

/// Looks wherever the inventory or `desired` says that a member may be.
pub async fn observe(
    cluster: &Cluster,
    set: &SetId,
    header: SetHeader,
    desired: &DesiredObjects,
) -> Result<Observed, Fault> {
    let SetHeader { discovery, inventory } = header;
    let mut lists = Vec::new();
    for (resource, namespaces) in searches(set, &discovery, inventory.as_ref(), desired) {
        lists.push(list_any_version(cluster, set, &discovery, resource, namespaces));
    }
    // The set's Namespace outlives the inventory inside it.
    let target = Target::namespace(&set.namespace);
    let namespace = async { Ok(if inventory.is_none() { Some(cluster.get(&target).await) } else { None }) };
    let (lists, namespace) = tokio::try_join!(try_join_all(lists), namespace)?;

    let (label, mut labelled, mut forbidden) = (set.label(), BTreeMap::new(), Vec::new());
    let namespace_exists = !matches!(namespace, Some(Ok(None)));
    if let Some(Ok(Some(live))) = namespace
        && live.label(PART_OF) == Some(&label)
    {
        labelled.insert(target.id.clone(), Found { target, live });
    }
    for (query, result) in lists.into_iter().flatten() {
        let objects = match result {
            Ok(objects) => objects,
            Err(error) => {
                forbidden.push((query, error));
                continue;
            }
        };
        for live in objects {
            // A kind that the template uses at two versions is listed at both.
            let at_wanted_version = |index: DesiredIndex| desired[index].target.resource.gvk == live.gvk;
            if !labelled.contains_key(&live.id) || desired.find(&live.id).is_some_and(at_wanted_version) {
                let target = Target { resource: query.resource.clone(), id: live.id.clone() };
                labelled.insert(live.id.clone(), Found { target, live });
            }
        }
    }
    Ok(Observed { label, discovery, inventory, namespace_exists, labelled, forbidden })
}

/// All kubeplan sets in a namespace, or everywhere, each with the metadata of its inventory.
pub async fn list_sets(cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<(SetId, Live)>, Fault> {
    let query = Query::new(&Resource::config_maps(), namespace).labels(Inventory::LABEL).metadata_only();
    let inventories = cluster.list(&query).await.map_err(|error| list_fault(&query, &error))?;
    Ok(inventories.into_iter().filter_map(|stored| Some((Inventory::set_of(&stored)?, stored))).collect())
}

/// Each kind to list, and the namespaces to look in. A kind that is no longer served has no members.
fn searches(
    set: &SetId,
    discovery: &Discovery,
    inventory: Option<&Inventory>,
    desired: &DesiredObjects,
) -> BTreeMap<Arc<Resource>, BTreeSet<String>> {
    let mut wanted: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for Target { resource, id } in desired.iter().map(|desired| &desired.target) {
        wanted.entry(resource).or_default().extend(&id.namespace);
    }
    let mut searches: BTreeMap<Arc<Resource>, BTreeSet<String>> = BTreeMap::new();
    for (resource, namespaces) in wanted {
        if let Some(served) = discovery.find(&resource.gvk).or_else(|| discovery.preferred(&resource.gvk.group_kind()))
        {
            searches.entry(served.clone()).or_default().extend(namespaces.into_iter().cloned());
        }
    }
    let Some(inventory) = inventory else { return searches };
    for kind in &inventory.kinds {
        let listed = searches.keys().find(|resource| resource.gvk.group_kind() == *kind);
        if let Some(resource) = listed.or(discovery.preferred(kind)).cloned() {
            searches.entry(resource).or_default().extend(inventory.namespaces.iter().chain([&set.namespace]).cloned());
        }
    }
    searches
}

/// A list, and its objects or why it is forbidden.
type Listed = (Query, Result<Vec<Live>, ApiError>);

/// With a conversion webhook down, a kind can still be read at the version in which it is stored.
async fn list_any_version(
    cluster: &Cluster,
    set: &SetId,
    discovery: &Discovery,
    wanted: Arc<Resource>,
    namespaces: BTreeSet<String>,
) -> Result<Vec<Listed>, Fault> {
    let mut result = list(cluster, set, &wanted, &namespaces).await;
    for other in &discovery.resources {
        if !matches!(&result, Err((_, error)) if error.rejection() == Rejection::ConversionWebhookDown) {
            break;
        }
        if *other != wanted && other.gvk.group_kind() == wanted.gvk.group_kind() {
            result = list(cluster, set, other, &namespaces).await;
        }
    }
    result.map_err(|(query, error)| list_fault(&query, &error))
}

/// One list for the whole cluster, or one for each namespace where permissions demand it.
async fn list(
    cluster: &Cluster,
    set: &SetId,
    resource: &Arc<Resource>,
    namespaces: &BTreeSet<String>,
) -> Result<Vec<Listed>, (Query, ApiError)> {
    if !resource.namespaced || namespaces.len() > 1 {
        let everywhere = list_once(cluster, Query::new(resource, None).labels(set.selector())).await?;
        if everywhere.1.is_ok() || !resource.namespaced {
            return Ok(vec![everywhere]);
        }
    }
    let mut lists = Vec::new();
    for namespace in namespaces {
        lists.push(list_once(cluster, Query::new(resource, Some(namespace)).labels(set.selector())));
    }
    try_join_all(lists).await
}

async fn list_once(cluster: &Cluster, query: Query) -> Result<Listed, (Query, ApiError)> {
    match cluster.list(&query).await {
        // Its CRD went a moment ago.
        Err(error) if error.is_not_found() => Ok((query, Ok(Vec::new()))),
        Err(error) if error.status() != Some(403) => Err((query, error)),
        result => Ok((query, result)),
    }
}

fn list_fault(query: &Query, error: &ApiError) -> Fault {
    Fault::unless_stopped(error, error.problem(format!("list {query}")))
}
