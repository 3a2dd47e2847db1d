//! Deletes that take other objects with them, as those of Namespaces and CRDs do.

use crate::model::kind::{
    CONTROLLER_REVISION, CSI_STORAGE_CAPACITY, ENDPOINT_SLICE, ENDPOINTS, EVENT, POD, PV, PVC, REPLICA_SET, SERVICE,
};
use crate::model::{Discovery, GroupKind, Live, ObjectId, Query};

/// Whether Kubernetes itself makes and replaces objects of this kind all the time, so that losing one loses nothing.
pub fn is_disposable(kind: &GroupKind) -> bool {
    matches!(
        kind.to_ref(),
        POD | REPLICA_SET | CONTROLLER_REVISION | ENDPOINTS | ENDPOINT_SLICE | EVENT | CSI_STORAGE_CAPACITY
    )
}

pub fn cascades_on_delete(kind: &GroupKind) -> bool {
    kind.is_namespace() || kind.is_crd()
}

/// What goes with a Namespace or a CRD.
#[derive(PartialEq, Eq, Hash)]
pub enum Contents {
    InNamespace(String),
    OfKind(GroupKind),
}

impl Contents {
    /// `None` for any other kind.
    pub fn of(live: &Live) -> Option<Self> {
        if live.id.kind.is_namespace() {
            Some(Self::InNamespace(live.id.name.clone()))
        } else if live.id.kind.is_crd() {
            Some(Self::OfKind(GroupKind::defined_by(&live.body())))
        } else {
            None
        }
    }

    pub fn include(&self, id: &ObjectId) -> bool {
        match self {
            Self::InNamespace(name) => id.namespace.as_ref() == Some(name),
            Self::OfKind(kind) => id.kind == *kind,
        }
    }
}

/// The lists that show all that a namespace holds, Events aside.
pub fn namespace_queries(name: &str, discovery: &Discovery) -> Vec<Query> {
    let resources = discovery.namespace_contents().into_iter().filter(|resource| resource.gvk.group_kind() != EVENT);
    resources.map(|resource| Query::new(resource, Some(name)).metadata_only()).collect()
}

/// What a controller may delete with this object, although no ownerReference says so: the Endpoints that somebody
/// wrote for a Service, or the volume of a PVC.
pub fn companion(live: &Live) -> Option<ObjectId> {
    let spec = || live.body()["spec"].take();
    match live.id.kind.to_ref() {
        SERVICE if spec()["selector"].is_null() => Some(ObjectId { kind: ENDPOINTS.into(), ..live.id.clone() }),
        PVC => Some(ObjectId::new(PV, None, spec()["volumeName"].as_str()?)),
        _ => None,
    }
}
