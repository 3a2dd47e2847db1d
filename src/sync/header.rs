//! Reads what is known of a set before its template is: the cluster's kinds, and the inventory.

use std::collections::HashMap;
use std::time::Duration;

use futures::future::join_all;

use super::Fault;
use crate::cluster::Cluster;
use crate::model::{ApiError, Discovery, Live, Policy, Query, SetId};
use crate::plan::Inventory;

#[derive(Clone)]
pub struct SetHeader {
    /// If it lacks a kind of the inventory, that has been checked.
    pub discovery: Discovery,
    pub inventory: Option<Inventory>,
    /// The lists of its members that were made for several sets at once.
    pub(super) listed: HashMap<Query, Vec<Live>>,
}

impl SetHeader {
    pub fn policy(&self) -> Option<&Policy> {
        self.inventory.as_ref()?.policy.as_ref()
    }

    pub async fn read(cluster: &Cluster, set: &SetId) -> Result<Self, Fault> {
        let target = Inventory::target(set);
        let (discovery, stored) = tokio::join!(cluster.cached_discovery(), cluster.get(&target));
        let mut discovery = discovery.map_err(Fault::unusable_cluster)?;
        let stored = stored.map_err(|error| Fault::unless_stopped(&error, error.problem_with("read", &target.id)))?;
        let Some(stored) = stored else { return Ok(Self { discovery, inventory: None, listed: HashMap::new() }) };
        let mut inventory = Inventory::read(set, &stored)?;
        if inventory.lost.kinds || inventory.kinds.iter().any(|kind| discovery.preferred(kind).is_none()) {
            discovery = cluster.complete_discovery().await.map_err(Fault::unusable_cluster)?;
        }
        if inventory.lost.kinds || inventory.lost.namespaces {
            search_for_members(cluster, set, &mut discovery, &mut inventory).await?;
        }
        Ok(Self { discovery, inventory: Some(inventory), listed: HashMap::new() })
    }
}

/// Makes up for lost annotations, by looking for the set's label in the whole cluster.
async fn search_for_members(
    cluster: &Cluster,
    set: &SetId,
    discovery: &mut Discovery,
    inventory: &mut Inventory,
) -> Result<(), Fault> {
    let mut rediscovery = Rediscovery::default();
    let lists = loop {
        let queries = searches(set, discovery, inventory)?;
        let lists =
            join_all(queries.iter().map(async |query| cluster.list(query).await.map_err(|error| (query, error))));
        match Result::<Vec<_>, _>::from_iter(lists.await) {
            Ok(lists) => break lists,
            Err((_, error)) if rediscovery.retries(cluster, &error).await => {}
            Err((query, error)) => {
                let problem = Inventory::beyond_repair(set, &format!("cannot list {query}: {error}"));
                return Err(Fault::unless_stopped(&error, problem));
            }
        }
        *discovery = cluster.complete_discovery().await.map_err(Fault::unusable_cluster)?;
    };
    if inventory.lost.kinds {
        inventory.kinds.extend(discovery.unserved_kinds.iter().cloned());
    }
    let label = set.label();
    for member in lists.iter().flatten().filter(|live| live.is_member(&label)) {
        inventory.add(set, &member.id);
    }
    Ok(())
}

/// One list for each kind that may hold members.
fn searches(set: &SetId, discovery: &Discovery, inventory: &Inventory) -> Result<Vec<Query>, Fault> {
    let lost_kinds = inventory.lost.kinds;
    let may_hold_members = |group: &&String| lost_kinds || inventory.kinds.iter().any(|kind| kind.group == **group);
    if let Some(group) = discovery.stale_storage_groups().find(may_hold_members) {
        return Err(Inventory::beyond_repair(set, &format!("the API server of {group} does not answer")).into());
    }
    let mut queries = Vec::new();
    for resource in discovery.stored_kinds() {
        if lost_kinds || inventory.kinds.contains(&resource.gvk.group_kind()) {
            queries.push(Query::new(resource, None).labels(set.selector()).metadata_only());
        }
    }
    Ok(queries)
}

const ATTEMPTS: usize = 8;
const PAUSE: Duration = Duration::from_millis(250);

/// A list that gets a 404 may be of a kind that went a moment ago. Only discovery can confirm that.
#[derive(Default)]
pub struct Rediscovery {
    attempts: usize,
}

impl Rediscovery {
    /// Whether to start again after a list failed with `error`. If so, discovery will be read afresh.
    pub async fn retries(&mut self, cluster: &Cluster, error: &ApiError) -> bool {
        if !error.is_not_found() || self.attempts == ATTEMPTS {
            return false;
        }
        self.attempts += 1;
        tokio::time::sleep(PAUSE).await;
        cluster.forget_discovery().await;
        true
    }
}
