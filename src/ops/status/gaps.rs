//! The objects that should be members, and are not.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures::future::join_all;

use super::row::{Row, RowState};
use crate::cluster::Cluster;
use crate::model::{
    ApiError, Discovery, Live, ObjectId, Owner, Problems, Query, Rendered, Resource, SetId, Target, Tool,
};
use crate::plan::{self, DesiredObjects, Observed};

/// The objects that should be members. There are none if they are unknown.
pub struct Expected {
    pub objects: DesiredObjects,
    /// They are those of the latest revision, and not of the template.
    pub is_revision: bool,
}

pub fn resolve(rendered: Rendered, set: &SetId, discovery: Discovery) -> Result<DesiredObjects, Problems> {
    let discovery = with_every_kind(&rendered, discovery);
    plan::resolve(rendered, set, &discovery)
}

pub fn resolve_revision(rendered: Rendered, set: &SetId, discovery: Discovery) -> Result<DesiredObjects, Problems> {
    let discovery = with_every_kind(&rendered, discovery);
    plan::resolve_rollback(rendered, set, &discovery)
}

/// A kind that is not served is no error: its objects went with their CRD.
fn with_every_kind(rendered: &Rendered, mut discovery: Discovery) -> Discovery {
    for manifest in rendered.all() {
        let gvk = manifest.gvk.clone();
        if discovery.find(&gvk).is_none() {
            let namespaced = discovery.preferred(&gvk.group_kind()).is_none_or(|served| served.namespaced);
            discovery.resources.push(Arc::new(Resource { namespaced, ..(*Resource::unserved(&gvk)).clone() }));
        }
    }
    discovery
}

pub async fn find(cluster: &Cluster, expected: &Expected, observed: &Observed) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut to_read = Vec::new();
    for object in expected.objects.ordinary() {
        let Target { id, .. } = &object.target;
        if observed.live(id).is_some_and(|live| live.is_member(&observed.label))
            || !observed.must_have(object.id(), &object.body)
        {
            continue;
        }
        if let Some(resource) = observed.discovery.preferred(&id.kind) {
            to_read.push((&object.target, Target { resource: resource.clone(), id: id.clone() }));
            continue;
        }
        let state = if observed.discovery.stale_groups.contains(&id.kind.group) {
            RowState::Unknown(format!("the API server of {} does not answer", id.kind.group))
        } else {
            RowState::Missing("the cluster does not serve its kind".into())
        };
        rows.push(Row::new(&object.target, state));
    }
    let found = look_up(cluster, to_read.iter().map(|(_, served)| served)).await;
    for (target, _) in to_read {
        let is_shared = |live: &Live| plan::sharers(live).iter().any(|set| set.label() == observed.label);
        // The set that hands an object over writes nothing, and so records no revision.
        let has_moved = |live: &Live| !live.is_member(&observed.label) && Owner::of(live).tool == Tool::Set;
        match found.get(&target.id) {
            Some(Ok(Some(live))) if is_shared(live) || expected.is_revision && has_moved(live) => {}
            Some(Ok(None)) => {
                let source = if expected.is_revision { "latest revision" } else { "template" };
                rows.push(Row::new(
                    target,
                    RowState::Missing(format!("it is in the {source}, but not in the cluster")),
                ));
            }
            Some(Ok(Some(live))) => rows.push(Row::new(target, state(live, observed))),
            Some(Err(error)) => rows.push(Row::new(target, RowState::Unknown(format!("it cannot be read: {error}")))),
            None => {}
        }
    }
    rows
}

/// Of an object that exists, and was not found among the members.
fn state(live: &Live, observed: &Observed) -> RowState {
    if !live.is_member(&observed.label) {
        RowState::NotInSet(format!("it exists, and belongs to {}", Owner::of(live)))
    } else if observed.is_forbidden(&live.id) {
        RowState::Unknown("its kind cannot be listed".into())
    } else {
        RowState::NotInSet("it exists, but the set's inventory did not lead to it".into())
    }
}

/// Up to this many objects of one kind and namespace are read one by one, and more with a list.
const FEW: usize = 20;

/// Each object, `None` if it does not exist, or why that is unknown.
pub type LookedUp = HashMap<ObjectId, Result<Option<Live>, ApiError>>;

/// Reads the metadata of objects that are not members. These reads give up soon, since `status` can do without them.
pub async fn look_up<'a>(cluster: &Cluster, targets: impl IntoIterator<Item = &'a Target>) -> LookedUp {
    let mut groups: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for target in targets {
        groups.entry((&target.resource, target.id.namespace.as_deref())).or_default().insert(&target.id, target);
    }
    let cluster = &cluster.best_effort();
    let mut reads = Vec::new();
    for ((resource, namespace), group) in groups {
        let targets: Vec<_> = group.into_values().collect();
        if targets.len() > FEW {
            reads.push(read(cluster, Query::new(resource, namespace), targets));
        } else {
            reads.extend(targets.into_iter().map(|target| read(cluster, Query::only(target), vec![target])));
        }
    }
    join_all(reads).await.into_iter().flatten().collect()
}

/// A user may have only one of `get` and `list`.
async fn read(cluster: &Cluster, query: Query, targets: Vec<&Target>) -> LookedUp {
    if let [only] = targets[..] {
        match cluster.get_metadata(only).await {
            Err(error) if error.is_forbidden() => {}
            result => return [(only.id.clone(), result)].into(),
        }
    }
    let listed = cluster.list(&query.metadata_only()).await;
    let by_id =
        listed.map(|objects| objects.into_iter().map(|live| (live.id.clone(), live)).collect::<HashMap<_, _>>());
    let find = |id| by_id.as_ref().map(|objects| objects.get(id).cloned()).map_err(Clone::clone);
    targets.iter().map(|target| (target.id.clone(), find(&target.id))).collect()
}
