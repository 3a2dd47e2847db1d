//! The objects of the template that should be members, and are not.

use std::sync::Arc;

use super::look_up::look_up;
use super::row::{Row, RowState};
use crate::cluster::Cluster;
use crate::model::{ApiError, Discovery, Live, Owner, Problems, Rendered, Resource, SetId, Target};
use crate::plan::{self, DesiredObjects, Observed};

/// Like [`plan::resolve`], but a kind that is not served is no error: its objects went with their CRD.
pub fn resolve(rendered: Rendered, set: &SetId, mut discovery: Discovery) -> Result<DesiredObjects, Problems> {
    for manifest in &rendered.manifests {
        let gvk = manifest.gvk.clone();
        if discovery.find(&gvk).is_none() {
            let namespaced = discovery.preferred(&gvk.group_kind()).is_none_or(|served| served.namespaced);
            discovery.resources.push(Arc::new(Resource { namespaced, ..(*Resource::unserved(&gvk)).clone() }));
        }
    }
    plan::resolve(rendered, set, &discovery)
}

pub async fn find(cluster: &Cluster, desired: &DesiredObjects, observed: &Observed) -> Vec<Row> {
    let (mut rows, mut to_read) = (Vec::new(), Vec::new());
    for object in desired.ordinary() {
        let Target { id, .. } = &object.target;
        if observed.live(id).is_some_and(|live| live.is_member(&observed.label))
            || !observed.must_have(object.id(), &object.body)
        {
            continue;
        }
        let state = if let Some(resource) = observed.discovery.preferred(&id.kind) {
            to_read.push((&object.target, Target { resource: resource.clone(), id: id.clone() }));
            continue;
        } else if observed.discovery.stale_groups.contains(&id.kind.group) {
            RowState::Unknown(format!("the API server of {} does not answer", id.kind.group))
        } else {
            RowState::Missing("the cluster does not serve its kind".into())
        };
        rows.push(Row::new(&object.target, state));
    }
    let found = look_up(cluster, to_read.iter().map(|(_, served)| served)).await;
    for (target, _) in to_read {
        rows.extend(found.get(&target.id).map(|answer| Row::new(target, state(answer, observed))));
    }
    rows
}

fn state(answer: &Result<Option<Live>, ApiError>, observed: &Observed) -> RowState {
    match answer {
        Ok(None) => RowState::Missing("it is in the template, but not in the cluster".into()),
        Ok(Some(live)) if !live.is_member(&observed.label) => {
            RowState::NotInSet(format!("it exists, and belongs to {}", Owner::of(live)))
        }
        Ok(Some(live)) if observed.is_forbidden(&live.id) => RowState::Unknown("its kind cannot be listed".into()),
        Ok(Some(_)) => RowState::NotInSet("it exists, but the set's inventory did not lead to it".into()),
        Err(error) => RowState::Unknown(format!("it cannot be read: {error}")),
    }
}
