//! ServiceAccounts, roles and their bindings.

use serde_json::Value;

use crate::model::kind::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, RBAC, ROLE_BINDING, SERVICE_ACCOUNT};
use crate::model::{GroupKind, ObjectId, json};

pub fn grants_access(kind: &GroupKind) -> bool {
    kind.group == RBAC || *kind == SERVICE_ACCOUNT
}

pub fn is_binding(kind: &GroupKind) -> bool {
    matches!(kind.to_ref(), ROLE_BINDING | CLUSTER_ROLE_BINDING)
}

pub fn binds_role(binding: &Value, role: &ObjectId) -> bool {
    binding["roleRef"]["kind"] == *role.kind.kind && binding["roleRef"]["name"] == *role.name
}

/// Whether a binding names the user of a SelfSubjectReview, or a group that not everyone is in.
pub fn binds_user(binding: &Value, user: &Value) -> bool {
    json::items(&binding["subjects"]).iter().any(|subject| match json::text(&subject["kind"]) {
        "User" => subject["name"] == user["username"],
        "Group" => subject["name"] != "system:authenticated" && json::items(&user["groups"]).contains(&subject["name"]),
        _ => {
            let namespace = subject["namespace"].as_str().or(binding["metadata"]["namespace"].as_str());
            is_user(&ObjectId::new(SERVICE_ACCOUNT, namespace, json::text(&subject["name"])), user)
        }
    })
}

/// Whether `id` is the ServiceAccount that the user acts as.
pub fn is_user(id: &ObjectId, user: &Value) -> bool {
    let namespace = id.namespace.as_deref().unwrap_or_default();
    id.kind == SERVICE_ACCOUNT && user["username"] == format!("system:serviceaccount:{namespace}:{}", id.name)
}

/// The API server lets this group do anything, whatever the bindings say.
pub fn needs_no_binding(user: &Value) -> bool {
    json::items(&user["groups"]).iter().any(|group| group == "system:masters")
}

/// A ClusterRole whose `rules` a controller writes.
pub fn is_aggregated(kind: &GroupKind, body: &Value) -> bool {
    *kind == CLUSTER_ROLE && body["aggregationRule"].is_object()
}
