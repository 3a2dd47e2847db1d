//! What names a kind, an object and a set.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json;

/// A kind, whatever its version. The core group is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GroupKind {
    pub kind: String,
    pub group: String,
}

impl GroupKind {
    pub fn new(group: &str, kind: &str) -> Self {
        // The one kind that two groups serve.
        let group = if (group, kind) == ("events.k8s.io", "Event") { "" } else { group };
        Self { group: group.into(), kind: kind.into() }
    }

    /// Reads the `Kind.group` form that `Display` writes.
    pub fn parse(text: &str) -> Self {
        let (kind, group) = text.split_once('.').unwrap_or((text, ""));
        Self::new(group, kind)
    }

    /// The kind that a CRD defines.
    pub fn defined_by(crd: &Value) -> Self {
        Self::new(json::text(&crd["spec"]["group"]), json::text(&crd["spec"]["names"]["kind"]))
    }

    /// The group and the kind, for `match`.
    pub fn parts(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }

    pub fn is_namespace(&self) -> bool {
        self.parts() == ("", "Namespace")
    }

    pub fn is_secret(&self) -> bool {
        self.parts() == ("", "Secret")
    }

    pub fn is_job(&self) -> bool {
        self.parts() == ("batch", "Job")
    }

    pub fn is_crd(&self) -> bool {
        self.parts() == ("apiextensions.k8s.io", "CustomResourceDefinition")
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

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.group.as_str() {
            "" => f.write_str(&self.kind),
            group => write!(f, "{}.{group}", self.kind),
        }
    }
}

/// A kind at one version.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Gvk {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl Gvk {
    pub fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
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

/// The identity of an object. It has no version, so that a move between versions is not a delete.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId {
    pub kind: GroupKind,
    /// `None` for a cluster-scoped object.
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectId {
    pub fn new(kind: GroupKind, namespace: Option<&str>, name: &str) -> Self {
        Self { kind, namespace: namespace.map(Into::into), name: name.into() }
    }

    pub fn of_namespace(name: &str) -> Self {
        Self::new(GroupKind::new("", "Namespace"), None, name)
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind.kind, self.name),
            None => write!(f, "{} {}", self.kind.kind, self.name),
        }
    }
}

/// A set: everything that one template applied under one name in one namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SetId {
    pub name: String,
    pub namespace: String,
}

impl SetId {
    /// The name of the parent ConfigMap and of the Lease.
    pub fn parent_name(&self) -> String {
        format!("kubeplan.{}", self.name)
    }

    /// The ApplySet id: the value of the `part-of` label on every member.
    pub fn label(&self) -> String {
        applyset_id(&self.parent_name(), &self.namespace)
    }

    /// The label selector that finds the members.
    pub fn selector(&self) -> String {
        format!("{}={}", super::PART_OF, self.label())
    }
}

impl fmt::Display for SetId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

fn applyset_id(parent: &str, namespace: &str) -> String {
    let hash = digest(&SHA256, format!("{parent}.{namespace}.ConfigMap.").as_bytes());
    format!("applyset-{}-v1", URL_SAFE_NO_PAD.encode(hash))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_applyset_id_is_the_one_kubectl_computes() {
        assert_eq!(applyset_id("web", "a"), "applyset-GX7BgbEhTtI67eMA0D7HL-ax3rvIPaWG2ocMI5YN16E-v1");
    }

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
