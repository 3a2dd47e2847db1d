//! The order in which kinds are applied, and the one in which they are torn down.

use serde_json::Value;

use super::cascade::cascades_on_delete;
use super::{finalizers, rbac, secret, service, storage};
use crate::model::kind::{ADMISSION, API_REGISTRATION, APPS, AUTOSCALING, BATCH, INGRESS, POD, REPLICATION_CONTROLLER};
use crate::model::{GroupKind, KindRef, Live};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Foundation,
    Configuration,
    /// Only an admin may bind a role that does not exist yet, and a token without its ServiceAccount is deleted.
    Binding,
    Workload,
    /// After the workloads that serve them.
    Extension,
    Custom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TeardownRank {
    /// First, while its controller still runs.
    NeedsController,
    Extension,
    Workload,
    Configuration,
    Access,
    Crd,
    Namespace,
    /// The set's own namespace, which takes the inventory and the lock with it.
    SetNamespace,
}

pub fn rank(kind: &GroupKind, body: &Value) -> Rank {
    match kind.to_ref() {
        _ if cascades_on_delete(kind) => Rank::Foundation,
        _ if !kind.is_built_in() => Rank::Custom,
        _ if rbac::is_binding(kind) || secret::is_service_account_token(kind, body) => Rank::Binding,
        KindRef { group: APPS | BATCH | AUTOSCALING, .. } | POD | REPLICATION_CONTROLLER | INGRESS => Rank::Workload,
        KindRef { group: ADMISSION | API_REGISTRATION, .. } => Rank::Extension,
        _ => Rank::Configuration,
    }
}

pub fn teardown_rank(live: &Live, body: &Value, set_namespace: &str) -> TeardownRank {
    let kind = &live.id.kind;
    let balances_load = *kind == INGRESS || service::is_load_balancer(kind, body);
    match rank(kind, body) {
        Rank::Foundation if kind.is_crd() => TeardownRank::Crd,
        Rank::Foundation if live.id.name == set_namespace => TeardownRank::SetNamespace,
        Rank::Foundation => TeardownRank::Namespace,
        Rank::Custom => TeardownRank::NeedsController,
        // Whatever else holds them, they are held by their Pods.
        _ if storage::is_pvc_or_pv(kind) => TeardownRank::Configuration,
        _ if balances_load || !finalizers::third_party(live).is_empty() => TeardownRank::NeedsController,
        Rank::Extension => TeardownRank::Extension,
        Rank::Workload => TeardownRank::Workload,
        _ if rbac::grants_access(kind) => TeardownRank::Access,
        Rank::Configuration | Rank::Binding => TeardownRank::Configuration,
    }
}
