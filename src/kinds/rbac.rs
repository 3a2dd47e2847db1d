//! ServiceAccounts, roles and their bindings.

use serde_json::Value;

use crate::model::kind::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, RBAC, ROLE_BINDING, SERVICE_ACCOUNT};
use crate::model::{GroupKind, ObjectId};

pub fn grants_access(kind: &GroupKind) -> bool {
    kind.group == RBAC || *kind == SERVICE_ACCOUNT
}

pub fn is_binding(kind: &GroupKind) -> bool {
    matches!(kind.to_ref(), ROLE_BINDING | CLUSTER_ROLE_BINDING)
}

pub fn binds_role(binding: &Value, role: &ObjectId) -> bool {
    binding["roleRef"]["kind"] == *role.kind.kind && binding["roleRef"]["name"] == *role.name
}

/// A ClusterRole whose `rules` a controller writes.
pub fn is_aggregated(kind: &GroupKind, body: &Value) -> bool {
    *kind == CLUSTER_ROLE && body["aggregationRule"].is_object()
}
