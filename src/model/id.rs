//! What names an object, a set and a release.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::kind::{GroupKind, NAMESPACE};

/// The label that makes an object a member of a set.
pub const PART_OF: &str = "applyset.kubernetes.io/part-of";

/// The label that takes the place of [`PART_OF`] on a member that is released.
pub const RELEASED_BY: &str = "kubeplan.dev/released-by";

/// The label of the Secrets that hold a set's revisions. Its value is the same as that of [`PART_OF`] on the members.
pub const HISTORY_OF: &str = "kubeplan.dev/history-of";

/// The identity of an object. It has no version, so that a move between versions is not a delete.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId {
    #[serde(flatten)]
    pub kind: GroupKind,
    /// `None` for a cluster-scoped object.
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectId {
    pub fn new(kind: impl Into<GroupKind>, namespace: Option<&str>, name: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.map(Into::into), name: name.into() }
    }

    pub fn of_namespace(name: &str) -> Self {
        Self::new(NAMESPACE, None, name)
    }

    /// `KIND.GROUP/NAMESPACE/NAME`, as it is stored in saved plans and in the inventory.
    pub fn full_name(&self) -> String {
        format!("{}/{}/{}", self.kind, self.namespace.as_deref().unwrap_or_default(), self.name)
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
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SetId {
    pub name: String,
    pub namespace: String,
}

impl SetId {
    /// What the name of every inventory starts with.
    pub const INVENTORY_PREFIX: &str = "kubeplan.";

    /// The name of the inventory ConfigMap and of the Lease.
    pub fn inventory_name(&self) -> String {
        format!("{}{}", Self::INVENTORY_PREFIX, self.name)
    }

    /// The ApplySet id: the value of the `part-of` label on every member.
    pub fn label(&self) -> String {
        applyset_id(&self.inventory_name(), &self.namespace)
    }

    /// The label selector that finds the members.
    pub fn selector(&self) -> String {
        format!("{PART_OF}={}", self.label())
    }

    /// The label selector that finds the Secrets of its revisions.
    pub fn history_selector(&self) -> String {
        format!("{HISTORY_OF}={}", self.label())
    }
}

impl fmt::Display for SetId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// A chart's output within a set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReleaseId {
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for ReleaseId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

fn applyset_id(config_map: &str, namespace: &str) -> String {
    let hash = digest(&SHA256, format!("{config_map}.{namespace}.ConfigMap.").as_bytes());
    format!("applyset-{}-v1", URL_SAFE_NO_PAD.encode(hash))
}

/// Tells apart kinds that share a name, such as the `Gateway` of Istio and that of Gateway API.
#[derive(Clone, Debug, Default)]
pub struct KindNames {
    shared: BTreeSet<String>,
}

impl KindNames {
    pub fn among<'a>(kinds: impl IntoIterator<Item = &'a GroupKind>) -> Self {
        let mut groups = BTreeMap::new();
        let mut shared = BTreeSet::new();
        for GroupKind { kind, group } in kinds {
            if *groups.entry(kind).or_insert(group) != group {
                shared.insert(kind.clone());
            }
        }
        Self { shared }
    }

    /// With its group, if the name alone is not enough.
    pub fn kind(&self, kind: &GroupKind) -> String {
        if self.shared.contains(&kind.kind) { kind.to_string() } else { kind.kind.clone() }
    }

    pub fn object(&self, id: &ObjectId) -> String {
        id.to_string().replacen(&id.kind.kind, &self.kind(&id.kind), 1)
    }

    /// `text`, which names the objects `ids` in this order, with their groups where those are needed.
    pub fn qualify<'a>(&self, text: &str, ids: impl IntoIterator<Item = &'a ObjectId>) -> String {
        let mut done = String::new();
        let mut rest = text;
        for id in ids {
            if let Some((before, after)) = rest.split_once(&id.to_string()) {
                done += &(before.to_owned() + &self.object(id));
                rest = after;
            }
        }
        done + rest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_applyset_id_is_the_one_kubectl_computes() {
        assert_eq!(applyset_id("web", "a"), "applyset-GX7BgbEhTtI67eMA0D7HL-ax3rvIPaWG2ocMI5YN16E-v1");
    }
}
