//! Reads a set: discovery and the parent, then one labelled list per kind, all in parallel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::try_join_all;

use super::Fault;
use crate::cluster::Cluster;
use crate::health::{self, Expectation, Health};
use crate::model::{ApiError, Discovery, GroupKind, Live, PART_OF, Query, Resource, SetId, Target};
use crate::plan::{Desired, Found, Inventory, Observed, TOOLING};

/// What is known of a set before its template is.
pub struct SetHeader {
    pub discovery: Discovery,
    /// `None` if the set has no parent.
    pub inventory: Option<Inventory>,
}

pub async fn survey(cluster: &Cluster, set: &SetId) -> Result<SetHeader, Fault> {
    let target = Inventory::parent(set);
    let (discovery, parent) = tokio::join!(cluster.discover(), cluster.get(&target));
    let mut discovery = discovery.map_err(|error| Fault::of(error, "use the cluster"))?;
    let parent = parent.map_err(|error| Fault::of(error, format!("read {}", target.id)))?;
    let inventory = parent.map(|parent| Inventory::read(set, &parent)).transpose()?;
    let missing: Vec<_> = inventory
        .iter()
        .flat_map(|inventory| &inventory.kinds)
        .filter(|kind| discovery.preferred(kind).is_none())
        .collect();
    discovery.stale_groups.extend(still_defined(cluster, &missing).await);
    Ok(SetHeader { discovery, inventory })
}

/// The groups of those kinds that discovery lacks although their CRD is established. A server that has just started
/// is like that for a moment, and to take the kinds for gone would lose their members.
async fn still_defined(cluster: &Cluster, missing: &[&GroupKind]) -> Vec<String> {
    if missing.is_empty() {
        return Vec::new();
    }
    let (crds, mut groups) = (Resource::crds(), Vec::new());
    let all = cluster.list(&Query::new(&crds, None).metadata_only()).await.unwrap_or_default();
    let is_candidate = |crd: &&Live| {
        missing.iter().any(|kind| crd.id.name.split_once('.').is_some_and(|(_, group)| group == kind.group))
    };
    for candidate in all.iter().filter(is_candidate) {
        let Ok(Some(crd)) = cluster.get(&Target::new(&crds, None, &candidate.id.name)).await else { continue };
        let body = crd.body();
        if health::health(&crd.id.kind, &body, Expectation::default(), cluster.now()) == Health::Ready {
            let kinds = Resource::defined_by(&body).into_iter().map(|resource| resource.gvk.group_kind());
            groups.extend(kinds.filter(|kind| missing.contains(&kind)).map(|kind| kind.group));
        }
    }
    groups
}

/// Looks wherever the parent or `desired` says that a member may be.
pub async fn observe(
    cluster: &Cluster,
    set: &SetId,
    survey: SetHeader,
    desired: &[Desired],
) -> Result<Observed, Fault> {
    let SetHeader { discovery, inventory } = survey;
    let searches = searches(set, &discovery, inventory.as_ref(), desired);
    let lists = try_join_all(
        searches.iter().map(|(resource, namespaces)| list_any_version(cluster, set, &discovery, resource, namespaces)),
    );
    // The set's Namespace outlives the parent inside it.
    let home = Target::namespace(&set.namespace);
    let namespace = async { Ok(if inventory.is_none() { Some(cluster.get(&home).await) } else { None }) };
    let (lists, namespace) = tokio::try_join!(lists, namespace)?;

    let mut observed = Observed {
        namespace_exists: !matches!(namespace, Some(Ok(None))),
        discovery,
        inventory,
        ..Observed::default()
    };
    if let Some(Ok(Some(live))) =
        namespace.filter(|found| matches!(found, Ok(Some(live)) if live.label(PART_OF) == Some(&set.label())))
    {
        observed.labelled.insert(home.id.clone(), Found { target: home, live });
    }
    let versions: BTreeMap<_, _> = desired.iter().map(|desired| (desired.id(), &desired.target.resource.gvk)).collect();
    for (query, result) in lists.into_iter().flatten() {
        match result {
            Err(error) => observed.forbidden.push((query, error)),
            Ok(objects) => {
                for live in objects {
                    // A kind that the template uses at two versions is listed at both.
                    if versions.get(&live.id) == Some(&&live.gvk) || !observed.labelled.contains_key(&live.id) {
                        let target = Target { resource: query.resource.clone(), id: live.id.clone() };
                        observed.labelled.insert(live.id.clone(), Found { target, live });
                    }
                }
            }
        }
    }
    Ok(observed)
}

/// The parents of all kubeplan sets in a namespace, or everywhere.
pub async fn list_sets(cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<(SetId, Live)>, Fault> {
    let query = Query::new(&Resource::config_maps(), namespace).labels(Inventory::PARENT_LABEL).metadata_only();
    let parents = cluster.list(&query).await.map_err(|error| Fault::of(error, format!("list {query}")))?;
    let set = |parent: Live| {
        parent.annotation(TOOLING)?.strip_prefix("kubeplan/")?;
        Some((
            SetId { name: parent.id.name.strip_prefix("kubeplan.")?.into(), namespace: parent.id.namespace.clone()? },
            parent,
        ))
    };
    Ok(parents.into_iter().filter_map(set).collect())
}

/// Each kind to list, and the namespaces to look in. A kind that is no longer served has no members.
fn searches(
    set: &SetId,
    discovery: &Discovery,
    inventory: Option<&Inventory>,
    desired: &[Desired],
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
    for (inventory, kind) in
        inventory.into_iter().flat_map(|inventory| inventory.kinds.iter().map(move |kind| (inventory, kind)))
    {
        let listed = searches.keys().find(|resource| resource.gvk.group_kind() == *kind);
        if let Some(resource) = listed.or(discovery.preferred(kind)).cloned() {
            searches.entry(resource).or_default().extend(inventory.namespaces.iter().chain([&set.namespace]).cloned());
        }
    }
    searches
}

type Listed = (Query, Result<Vec<Live>, ApiError>);

/// With a conversion webhook down, a kind can still be read at the version in which it is stored.
async fn list_any_version(
    cluster: &Cluster,
    set: &SetId,
    discovery: &Discovery,
    wanted: &Arc<Resource>,
    namespaces: &BTreeSet<String>,
) -> Result<Vec<Listed>, Fault> {
    let mut result = list(cluster, set, wanted, namespaces).await;
    for other in discovery.resources.iter().filter(|other| {
        (&other.gvk.group, &other.gvk.kind) == (&wanted.gvk.group, &wanted.gvk.kind) && *other != wanted
    }) {
        if matches!(&result, Err((_, error)) if error.message().contains("conversion webhook")) {
            result = list(cluster, set, other, namespaces).await;
        }
    }
    result.map_err(|(query, error)| Fault::of(error, format!("list {query}")))
}

/// One list for the whole cluster, or one for each namespace where rights demand it.
async fn list(
    cluster: &Cluster,
    set: &SetId,
    resource: &Arc<Resource>,
    namespaces: &BTreeSet<String>,
) -> Result<Vec<Listed>, (Query, ApiError)> {
    let list_in = async |namespace: Option<&str>| {
        let query = Query::new(resource, namespace).labels(set.selector());
        match cluster.list(&query).await {
            // Its CRD went a moment ago.
            Err(error) if error.is_not_found() => Ok((query, Ok(Vec::new()))),
            Err(error) if error.status() != Some(403) => Err((query, error)),
            result => Ok((query, result)),
        }
    };
    if !resource.namespaced || namespaces.len() > 1 {
        let everywhere = list_in(None).await?;
        if everywhere.1.is_ok() || !resource.namespaced {
            return Ok(vec![everywhere]);
        }
    }
    try_join_all(namespaces.iter().map(|namespace| list_in(Some(namespace)))).await
}
