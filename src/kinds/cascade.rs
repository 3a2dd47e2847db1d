//! Namespaces and CRDs, whose delete takes other objects with it.

use crate::model::kind::EVENT;
use crate::model::{Discovery, GroupKind, Live, ObjectId, Query};

pub fn cascades_on_delete(kind: &GroupKind) -> bool {
    kind.is_namespace() || kind.is_crd()
}

/// What goes with a Namespace or a CRD.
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

    /// The lists that show all of it, Events aside.
    pub fn queries(&self, discovery: &Discovery) -> Vec<Query> {
        match self {
            Self::InNamespace(name) => {
                let resources = discovery.namespace_contents().into_iter();
                let resources = resources.filter(|resource| resource.gvk.group_kind() != EVENT);
                resources.map(|resource| Query::new(resource, Some(name)).metadata_only()).collect()
            }
            Self::OfKind(kind) => {
                Vec::from_iter(discovery.preferred(kind).map(|resource| Query::new(resource, None).metadata_only()))
            }
        }
    }
}
