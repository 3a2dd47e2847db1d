//! What an object's CRD or StorageClass says of its readiness. Each of those is read once for a wait.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::join_all;

use super::tracked::Tracked;
use crate::kinds::{crd, storage};
use crate::model::{Gvk, Resource, Target};
use crate::sync::RunContext;

pub async fn look_up(context: &RunContext, objects: &mut [Tracked]) {
    let (promises, late) = tokio::join!(promises(context, objects), late_classes(context, objects));
    for one in objects {
        let expectation = &mut one.expectation;
        if let Some(promise) = promises.get(&one.target.resource.gvk) {
            (expectation.reports_status, expectation.reports_ready) = (promise.status, promise.ready_condition);
        }
        expectation.binds_late = storage::awaited_class(&one.live).is_some_and(|class| late.contains(&class));
    }
}

/// What the instances of a custom kind will get.
struct Promise {
    status: bool,
    ready_condition: bool,
}

/// Without permission to read a CRD, its status subresource is the clue.
async fn promises(context: &RunContext, objects: &[Tracked]) -> HashMap<Gvk, Promise> {
    let custom = objects.iter().filter(|one| !one.target.id.kind.is_built_in());
    let mut reads = Vec::new();
    for resource in BTreeSet::from_iter(custom.map(|one| &one.target.resource)) {
        reads.push(async move {
            let found = context.cluster.get(&Target::new(&Resource::crds(), None, &resource.crd_name())).await;
            let (version, definition) = (&resource.gvk.version, found.ok().flatten().map(|found| found.body()));
            let status = definition.as_ref().map_or(resource.has_status, |it| crd::promises_status(it, version));
            let ready_condition = status && definition.is_some_and(|it| crd::prints_ready(&it, version));
            (resource.gvk.clone(), Promise { status, ready_condition })
        });
    }
    join_all(reads).await.into_iter().collect()
}

/// The StorageClasses of these PVCs that bind one only when a Pod uses it.
async fn late_classes(context: &RunContext, objects: &[Tracked]) -> HashSet<String> {
    let mut reads = Vec::new();
    for name in BTreeSet::from_iter(objects.iter().filter_map(|one| storage::awaited_class(&one.live))) {
        reads.push(async move {
            let class = context.cluster.get(&Target::new(&Resource::storage_classes(), None, &name)).await.ok()??;
            (class.body()["volumeBindingMode"] == "WaitForFirstConsumer").then_some(name)
        });
    }
    join_all(reads).await.into_iter().flatten().collect()
}
