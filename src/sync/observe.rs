//! Reads a set's members: one labelled list per kind, all in parallel.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::{join_all, try_join_all};

use super::header::Rediscovery;
use super::{Fault, SetHeader};
use crate::cluster::Cluster;
use crate::model::{
    ApiError, Discovery, Found, HookEvent, Live, ObjectId, PART_OF, Query, Rejection, Resource, SetId, Target,
};
use crate::plan::{DesiredIndex, DesiredObjects, Inventory, Observed};

/// Their labels keep the URL under the 8 KiB that proxies allow.
const SETS_PER_LIST: usize = 100;

/// A list that failed.
type Failure = (Query, ApiError);

/// Looks wherever the inventory or `desired` says that a member may be.
pub async fn observe(
    cluster: &Cluster,
    set: &SetId,
    mut header: SetHeader,
    desired: &DesiredObjects,
) -> Result<Observed, Fault> {
    let mut rediscovery = Rediscovery::default();
    loop {
        match observe_once(cluster, set, header, desired).await {
            Err((_, error)) if rediscovery.retries(cluster, &error).await => {}
            Err((query, error)) => return Err(Fault::unless_stopped(&error, error.problem(format!("list {query}")))),
            Ok(observed) => return Ok(observed),
        }
        header = SetHeader::read(cluster, set).await?;
    }
}

/// The server reads a whole namespace for each list, whatever its selector. So sets that look in the same place share
/// one list, whose objects go into their headers. Where that fails, each makes its own later.
pub async fn list_together(cluster: &Cluster, mut sets: Vec<(&SetId, &mut SetHeader, &DesiredObjects)>) {
    let mut by_query = HashMap::<_, Vec<_>>::new();
    for (index, (set, header, desired)) in sets.iter().enumerate() {
        for (resource, namespaces) in searches(set, &header.discovery, header.inventory.as_ref(), desired) {
            by_query.entry(widest_query(&resource, &namespaces)).or_default().push((set.label(), index));
        }
    }
    let mut lists = Vec::new();
    for (query, sharers) in by_query.iter().filter(|(_, sharers)| sharers.len() > 1) {
        lists.extend(sharers.chunks(SETS_PER_LIST).map(async |sharers| {
            let labels = Vec::from_iter(sharers.iter().map(|(label, _)| label.as_str())).join(",");
            let objects = cluster.best_effort().list(&query.clone().labels(format!("{PART_OF} in ({labels})"))).await;
            (query.clone(), sharers, objects)
        }));
    }
    for (query, sharers, objects) in join_all(lists).await {
        let Ok(objects) = objects else { continue };
        for (label, index) in sharers {
            let own = objects.iter().filter(|live| live.label(PART_OF) == Some(label)).cloned().collect();
            sets[*index].1.listed.insert(query.clone(), own);
        }
    }
}

fn widest_query(resource: &Arc<Resource>, namespaces: &BTreeSet<String>) -> Query {
    Query::new(resource, if namespaces.len() == 1 { namespaces.first().map(String::as_str) } else { None })
}

async fn observe_once(
    cluster: &Cluster,
    set: &SetId,
    SetHeader { discovery, inventory, mut listed }: SetHeader,
    desired: &DesiredObjects,
) -> Result<Observed, Failure> {
    let mut lists = Vec::new();
    let mut at_hand = Vec::new();
    for (resource, namespaces) in searches(set, &discovery, inventory.as_ref(), desired) {
        let query = widest_query(&resource, &namespaces);
        match listed.remove(&query) {
            Some(objects) => at_hand.push((query, Ok(objects))),
            None => lists.push(list_any_version(cluster, set, &discovery, resource, namespaces)),
        }
    }
    // The set's Namespace outlives the inventory inside it.
    let target = Target::namespace(&set.namespace);
    let namespace = async { if inventory.is_none() { get_if_allowed(cluster, &target).await } else { Ok(None) } };
    let (lists, namespace, terminating_namespaces) =
        tokio::try_join!(try_join_all(lists), namespace, terminating_namespaces(cluster, desired))?;

    let label = set.label();
    let mut labelled = BTreeMap::new();
    let mut forbidden = Vec::new();
    let namespace_exists = !matches!(namespace, Some(None));
    if let Some(Some(live)) = namespace
        && live.label(PART_OF) == Some(&label)
    {
        labelled.insert(target.id.clone(), Found { target, live });
    }
    for (query, result) in lists.into_iter().flatten().chain(at_hand) {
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
    let kube_context = cluster.kube_context().clone();
    Ok(Observed {
        label,
        kube_context,
        discovery,
        read_at: cluster.now(),
        inventory,
        namespace_exists,
        terminating_namespaces,
        labelled,
        forbidden,
    })
}

/// An object looks healthy for some seconds after its Namespace was deleted. Those in the template are listed anyway.
async fn terminating_namespaces(cluster: &Cluster, desired: &DesiredObjects) -> Result<BTreeSet<String>, Failure> {
    let mut names: BTreeSet<_> = desired.ordinary().filter_map(|desired| desired.id().namespace.as_deref()).collect();
    names.retain(|name| !desired.has(&ObjectId::of_namespace(name)));
    let mut found = None;
    if names.len() > 1 {
        let query = Query::new(&Resource::namespaces(), None).field("status.phase", "Terminating").metadata_only();
        found = list_once(cluster, query).await?.1.ok();
    }
    let found = match found {
        Some(found) => found,
        None => {
            let targets: Vec<_> = names.iter().map(|name| Target::namespace(name)).collect();
            let answers = try_join_all(targets.iter().map(|target| get_if_allowed(cluster, target))).await?;
            answers.into_iter().flatten().flatten().collect()
        }
    };
    let terminating = found.iter().filter(|live| live.is_terminating() && names.contains(live.id.name.as_str()));
    Ok(terminating.map(|live| live.id.name.clone()).collect())
}

/// `None` if the user may not get it.
async fn get_if_allowed(cluster: &Cluster, target: &Target) -> Result<Option<Option<Live>>, Failure> {
    match cluster.get(target).await {
        Err(error) if error.status() == Some(403) => Ok(None),
        result => result.map(Some).map_err(|error| (Query::only(target), error)),
    }
}

/// Each kind to list, and the namespaces to look in. A kind that is not served is gone, or `Observed` calls it unlistable.
fn searches(
    set: &SetId,
    discovery: &Discovery,
    inventory: Option<&Inventory>,
    desired: &DesiredObjects,
) -> BTreeMap<Arc<Resource>, BTreeSet<String>> {
    let mut wanted: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    // A delete must not need the right to list the kinds of its hooks.
    let applied = desired.iter().filter(|desired| !desired.event().is_some_and(HookEvent::is_delete));
    for Target { resource, id } in applied.map(|desired| &desired.target) {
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
) -> Result<Vec<Listed>, Failure> {
    let mut result = list(cluster, set, &wanted, &namespaces).await;
    for other in &discovery.resources {
        if !matches!(&result, Err((_, error)) if error.rejection() == Rejection::ConversionWebhookDown) {
            break;
        }
        if *other != wanted && other.gvk.group_kind() == wanted.gvk.group_kind() {
            result = list(cluster, set, other, &namespaces).await;
        }
    }
    result
}

/// One list for the whole cluster, or one for each namespace where permissions demand it.
async fn list(
    cluster: &Cluster,
    set: &SetId,
    resource: &Arc<Resource>,
    namespaces: &BTreeSet<String>,
) -> Result<Vec<Listed>, Failure> {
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

async fn list_once(cluster: &Cluster, query: Query) -> Result<Listed, Failure> {
    match cluster.list(&query).await {
        Err(error) if error.status() != Some(403) => Err((query, error)),
        result => Ok((query, result)),
    }
}
