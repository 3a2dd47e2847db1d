//! An object as the cluster has it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::kind::ENDPOINTS;
use super::{GroupKind, Gvk, ObjectId, PART_OF, json};

/// Our field manager.
pub const MANAGER: &str = "kubeplan";

/// A live object. It is cheap to clone, and keeps its body as text, which takes a tenth of the memory of a tree.
#[derive(Clone, Debug)]
pub struct Live(Arc<Parsed>);

#[derive(Debug)]
pub struct Parsed {
    pub id: ObjectId,
    pub gvk: Gvk,
    pub meta: Metadata,
    raw: Box<str>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    name: String,
    namespace: Option<String>,
    pub uid: String,
    pub resource_version: String,
    pub generation: Option<i64>,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<OwnerReference>,
    pub managed_fields: Vec<ManagedEntry>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
}

impl OwnerReference {
    pub fn all_of(object: &Value) -> Vec<Self> {
        Vec::deserialize(&object["metadata"]["ownerReferences"]).unwrap_or_default()
    }

    pub fn group_kind(&self) -> GroupKind {
        Gvk::new(&self.api_version, &self.kind).group_kind()
    }
}

/// One entry of `metadata.managedFields`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManagedEntry {
    pub manager: String,
    pub operation: String,
    pub api_version: String,
    pub subresource: String,
    pub time: Option<Timestamp>,
    fields_v1: Option<Box<RawValue>>,
}

impl ManagedEntry {
    pub fn is_ours(&self) -> bool {
        self.manager == MANAGER && self.operation == "Apply" && self.subresource.is_empty()
    }

    pub fn is_kubectl(&self) -> bool {
        self.manager == "kubectl" || self.manager.starts_with("kubectl-")
    }

    /// Ours, or a person's edit.
    pub fn is_intended(&self) -> bool {
        self.is_ours() || self.is_kubectl() && self.subresource.is_empty()
    }

    /// The entry's `fieldsV1`, as JSON text.
    pub fn fields_v1(&self) -> &str {
        self.fields_v1.as_ref().map_or("{}", |raw| raw.get())
    }
}

impl std::ops::Deref for Live {
    type Target = Parsed;

    fn deref(&self) -> &Parsed {
        &self.0
    }
}

impl Live {
    /// The kind is given because the items of a list, and metadata-only replies, do not name theirs.
    pub fn parse(gvk: &Gvk, text: &str) -> Result<Self, serde_json::Error> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Metadata,
        }
        let meta = serde_json::from_str::<Head>(text)?.metadata;
        let id = ObjectId::new(gvk.group_kind(), meta.namespace.as_deref(), &meta.name);
        Ok(Self(Arc::new(Parsed { id, gvk: gvk.clone(), meta, raw: text.into() })))
    }

    /// The object without its `managedFields`, which are half of it. Each call parses it anew.
    pub fn body(&self) -> Value {
        self.with_kind(json::parse_without(&self.raw, &["metadata", "managedFields"]).unwrap_or_default())
    }

    pub fn body_with_managed_fields(&self) -> Value {
        self.with_kind(serde_json::from_str(&self.raw).unwrap_or_default())
    }

    fn with_kind(&self, mut body: Value) -> Value {
        json::set(&mut body, &["apiVersion"], self.gvk.api_version().into());
        json::set(&mut body, &["kind"], self.gvk.kind.as_str().into());
        body
    }

    /// A quick way to rule an object out, without parsing it. `text` must need no escape in JSON to be found.
    pub fn mentions(&self, text: &str) -> bool {
        self.raw.contains(text)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.meta.labels.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.meta.annotations.get(key).map(String::as_str)
    }

    pub fn is_terminating(&self) -> bool {
        self.meta.deletion_timestamp.is_some()
    }

    pub fn our_entry(&self) -> Option<&ManagedEntry> {
        self.meta.managed_fields.iter().find(|entry| entry.is_ours())
    }

    /// Whether a controller may have copied its labels from a Service or a workload.
    pub fn may_inherit_labels(&self) -> bool {
        !self.meta.owner_references.is_empty() || self.id.kind == ENDPOINTS
    }

    /// Controllers copy labels onto what they make, so a member must also have been applied by us.
    pub fn is_member(&self, set_label: &str) -> bool {
        self.label(PART_OF) == Some(set_label) && self.our_entry().is_some()
    }

    /// An object as it will be, which is kept as text to save memory.
    pub fn predicted(gvk: &Gvk, body: &Value) -> Option<Self> {
        Self::parse(gvk, &body.to_string()).ok()
    }

    #[cfg(test)]
    pub fn from_json(body: &Value) -> Self {
        Self::parse(&Gvk::of(body), &body.to_string()).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_body_lacks_only_its_own_managed_fields() {
        let metadata = json!({"name": "a", "managedFields": [{"manager": "m"}]});
        let mut object = json!({
            "apiVersion": "v1", "kind": "Copy", "managedFields": 1, "copy": {"metadata": metadata}, "metadata": metadata,
        });
        let live = Live::from_json(&object);
        assert_eq!(live.body_with_managed_fields(), object);
        object["metadata"] = json!({"name": "a"});
        assert_eq!(live.body(), object);
    }
}
