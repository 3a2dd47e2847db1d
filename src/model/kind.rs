//! What names a kind, and the names of the built-in ones. No other file spells a built-in kind or group.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json;

/// A [`GroupKind`] that borrows its text, so that it can be a constant and stand in a `match`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KindRef<'a> {
    pub group: &'a str,
    pub name: &'a str,
}

const fn kind(group: &'static str, name: &'static str) -> KindRef<'static> {
    KindRef { group, name }
}

pub const CORE: &str = "";
pub const ADMISSION: &str = "admissionregistration.k8s.io";
pub const API_EXTENSIONS: &str = "apiextensions.k8s.io";
pub const API_REGISTRATION: &str = "apiregistration.k8s.io";
pub const APPS: &str = "apps";
pub const AUTOSCALING: &str = "autoscaling";
pub const BATCH: &str = "batch";
pub const METRICS: &str = "metrics.k8s.io";
pub const NETWORKING: &str = "networking.k8s.io";
pub const RBAC: &str = "rbac.authorization.k8s.io";

pub const CONFIG_MAP: KindRef = kind(CORE, "ConfigMap");
pub const ENDPOINTS: KindRef = kind(CORE, "Endpoints");
pub const EVENT: KindRef = kind(CORE, "Event");
pub const LIST: KindRef = kind(CORE, "List");
pub const LIMIT_RANGE: KindRef = kind(CORE, "LimitRange");
pub const NAMESPACE: KindRef = kind(CORE, "Namespace");
pub const NODE: KindRef = kind(CORE, "Node");
pub const POD: KindRef = kind(CORE, "Pod");
pub const POD_TEMPLATE: KindRef = kind(CORE, "PodTemplate");
pub const PV: KindRef = kind(CORE, "PersistentVolume");
pub const PVC: KindRef = kind(CORE, "PersistentVolumeClaim");
pub const REPLICATION_CONTROLLER: KindRef = kind(CORE, "ReplicationController");
pub const RESOURCE_QUOTA: KindRef = kind(CORE, "ResourceQuota");
pub const SECRET: KindRef = kind(CORE, "Secret");
pub const SERVICE: KindRef = kind(CORE, "Service");
pub const SERVICE_ACCOUNT: KindRef = kind(CORE, "ServiceAccount");

pub const CONTROLLER_REVISION: KindRef = kind(APPS, "ControllerRevision");
pub const DAEMON_SET: KindRef = kind(APPS, "DaemonSet");
pub const DEPLOYMENT: KindRef = kind(APPS, "Deployment");
pub const REPLICA_SET: KindRef = kind(APPS, "ReplicaSet");
pub const STATEFUL_SET: KindRef = kind(APPS, "StatefulSet");
pub const CRON_JOB: KindRef = kind(BATCH, "CronJob");
pub const JOB: KindRef = kind(BATCH, "Job");
pub const HPA: KindRef = kind(AUTOSCALING, "HorizontalPodAutoscaler");

pub const CLUSTER_ROLE: KindRef = kind(RBAC, "ClusterRole");
pub const CLUSTER_ROLE_BINDING: KindRef = kind(RBAC, "ClusterRoleBinding");
pub const ROLE: KindRef = kind(RBAC, "Role");
pub const ROLE_BINDING: KindRef = kind(RBAC, "RoleBinding");

pub const ADMISSION_POLICY: KindRef = kind(ADMISSION, "ValidatingAdmissionPolicy");
pub const ADMISSION_POLICY_BINDING: KindRef = kind(ADMISSION, "ValidatingAdmissionPolicyBinding");
pub const API_SERVICE: KindRef = kind(API_REGISTRATION, "APIService");
pub const CRD: KindRef = kind(API_EXTENSIONS, "CustomResourceDefinition");
pub const CSI_STORAGE_CAPACITY: KindRef = kind("storage.k8s.io", "CSIStorageCapacity");
pub const ENDPOINT_SLICE: KindRef = kind("discovery.k8s.io", "EndpointSlice");
pub const INGRESS: KindRef = kind(NETWORKING, "Ingress");
pub const IP_ADDRESS: KindRef = kind(NETWORKING, "IPAddress");
pub const LEASE: KindRef = kind("coordination.k8s.io", "Lease");
pub const OPENSHIFT_ROLE_BINDING: KindRef = kind("authorization.openshift.io", "RoleBinding");
pub const NETWORK_POLICY: KindRef = kind(NETWORKING, "NetworkPolicy");
pub const PRIORITY_CLASS: KindRef = kind("scheduling.k8s.io", "PriorityClass");
pub const ROLLOUT: KindRef = kind("argoproj.io", "Rollout");
pub const RUNTIME_CLASS: KindRef = kind("node.k8s.io", "RuntimeClass");
pub const SCALED_OBJECT: KindRef = kind("keda.sh", "ScaledObject");
pub const SELF_SUBJECT_REVIEW: KindRef = kind("authentication.k8s.io", "SelfSubjectReview");
pub const STORAGE_CLASS: KindRef = kind("storage.k8s.io", "StorageClass");

/// A kind, whatever its version. The core group is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GroupKind {
    pub kind: String,
    pub group: String,
}

impl GroupKind {
    pub fn new(group: &str, kind: &str) -> Self {
        // The one kind that two groups serve.
        let group = if group == "events.k8s.io" && kind == EVENT.name { CORE } else { group };
        Self { group: group.into(), kind: kind.into() }
    }

    /// Reads the `Kind.group` form that `Display` writes.
    pub fn parse(text: &str) -> Self {
        let (kind, group) = text.split_once('.').unwrap_or((text, CORE));
        Self::new(group, kind)
    }

    /// The kind of a whole object.
    pub fn of(object: &Value) -> Self {
        Gvk::of(object).group_kind()
    }

    /// The kind that a CRD defines.
    pub fn defined_by(crd: &Value) -> Self {
        Self::new(json::text(&crd["spec"]["group"]), json::text(&crd["spec"]["names"]["kind"]))
    }

    /// For a `match` on the constants above.
    pub fn to_ref(&self) -> KindRef<'_> {
        KindRef { group: &self.group, name: &self.kind }
    }

    pub fn is_namespace(&self) -> bool {
        *self == NAMESPACE
    }

    pub fn is_secret(&self) -> bool {
        *self == SECRET
    }

    pub fn is_job(&self) -> bool {
        *self == JOB
    }

    pub fn is_crd(&self) -> bool {
        *self == CRD
    }

    /// Whether kube-apiserver itself serves this kind. A `k8s.io` suffix does not tell: Gateway API has it too.
    pub fn is_built_in(&self) -> bool {
        const GROUPS: &[&str] = &[
            "admissionregistration",
            "apiextensions",
            "apiregistration",
            "authentication",
            "authorization",
            "certificates",
            "coordination",
            "discovery",
            "events",
            "flowcontrol.apiserver",
            "internal.apiserver",
            "networking",
            "node",
            "rbac.authorization",
            "resource",
            "scheduling",
            "storage",
            "storagemigration",
        ];
        // The group of a custom resource must hold a dot.
        !self.group.contains('.') || self.group.strip_suffix(".k8s.io").is_some_and(|group| GROUPS.contains(&group))
    }
}

impl From<KindRef<'_>> for GroupKind {
    fn from(kind: KindRef) -> Self {
        Self::new(kind.group, kind.name)
    }
}

impl PartialEq<KindRef<'_>> for GroupKind {
    fn eq(&self, other: &KindRef) -> bool {
        self.to_ref() == *other
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.group.as_str() {
            CORE => f.write_str(&self.kind),
            group => write!(f, "{}.{group}", self.kind),
        }
    }
}

/// A kind at one version.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gvk {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl Gvk {
    pub fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or((CORE, api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    /// From the `apiVersion` and `kind` of an object, or of a reference to one.
    pub fn of(object: &Value) -> Self {
        Self::new(json::text(&object["apiVersion"]), json::text(&object["kind"]))
    }

    pub fn api_version(&self) -> String {
        match self.group.as_str() {
            CORE => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(&self.group, &self.kind)
    }
}

impl fmt::Display for Gvk {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.kind, self.api_version())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_kinds_are_told_from_custom_ones() {
        for (kind, built_in) in [
            ("ConfigMap", true),
            ("Deployment.apps", true),
            ("Ingress.networking.k8s.io", true),
            ("Gateway.gateway.networking.k8s.io", false),
            ("Widget.example.com", false),
        ] {
            assert_eq!(GroupKind::parse(kind).is_built_in(), built_in, "{kind}");
            assert_eq!(GroupKind::parse(kind).to_string(), kind);
        }
    }
}
