//! Namespaces, and what Kubernetes puts in them.

use crate::model::ObjectId;
use crate::model::kind::{CONFIG_MAP, SERVICE_ACCOUNT};

/// Whether controllers make an object of this name in every namespace.
pub fn is_in_every_namespace(id: &ObjectId) -> bool {
    match id.kind.to_ref() {
        SERVICE_ACCOUNT => id.name == "default",
        CONFIG_MAP => {
            matches!(id.name.as_str(), "kube-root-ca.crt" | "openshift-service-ca.crt" | "istio-ca-root-cert")
        }
        _ => false,
    }
}

/// Whether this is a Namespace that the API server refuses to delete.
pub fn is_protected(id: &ObjectId) -> bool {
    id.kind.is_namespace() && matches!(id.name.as_str(), "default" | "kube-system" | "kube-public")
}
