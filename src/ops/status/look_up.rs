//! Reads the metadata of objects that are not members. These reads give up soon, since `status` can do without them.

use std::collections::{BTreeMap, HashMap};

use futures::future::join_all;

use crate::cluster::Cluster;
use crate::model::{ApiError, Live, ObjectId, Query, Target};

/// Up to this many objects of one kind and namespace are read one by one, and more with a list.
const FEW: usize = 20;

/// Each object, `None` if it does not exist, or why that is unknown.
pub type LookedUp = HashMap<ObjectId, Result<Option<Live>, ApiError>>;

pub async fn look_up<'a>(cluster: &Cluster, targets: impl IntoIterator<Item = &'a Target>) -> LookedUp {
    let mut groups: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for target in targets {
        groups.entry((&target.resource, target.id.namespace.as_deref())).or_default().insert(&target.id, target);
    }
    let (cluster, mut reads) = (&cluster.best_effort(), Vec::new());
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
