//! The kinds that a cluster serves, and the address of an object.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::{GroupKind, Gvk, KindRef, Live, ObjectId, SetId, json, kind};

/// A kind at one version, as the server offers it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Resource {
    pub gvk: Gvk,
    pub plural: String,
    pub namespaced: bool,
    /// Status is a subresource, so a write to the object ignores it.
    pub has_status: bool,
    /// It can be listed and deleted, unlike a review or a metric.
    pub stored: bool,
}

impl Resource {
    fn scope<'a>(&self, namespace: Option<&'a str>) -> Option<&'a str> {
        if self.namespaced { namespace } else { None }
    }

    /// A stand-in for a kind that the cluster does not serve. No request can be made for it.
    pub fn unserved(gvk: &Gvk) -> Arc<Self> {
        Self { gvk: gvk.clone(), plural: String::new(), namespaced: true, has_status: false, stored: true }.into()
    }

    /// The name of its CRD, if it has one.
    pub fn crd_name(&self) -> String {
        format!("{}.{}", self.plural, self.gvk.group)
    }

    /// The kinds that a CustomResourceDefinition serves. The stored version is first, since it needs no conversion.
    pub fn defined_by(crd: &Value) -> Vec<Arc<Self>> {
        let spec = &crd["spec"];
        let mut served: Vec<_> = json::items(&spec["versions"]).iter().filter(|it| it["served"] == true).collect();
        served.sort_by_key(|version| version["storage"] != true);
        let resource = |version: &Value| Self {
            gvk: Gvk {
                group: json::text(&spec["group"]).into(),
                version: json::text(&version["name"]).into(),
                kind: json::text(&spec["names"]["kind"]).into(),
            },
            plural: json::text(&spec["names"]["plural"]).into(),
            namespaced: spec["scope"] == "Namespaced",
            has_status: version["subresources"]["status"].is_object(),
            stored: true,
        };
        served.into_iter().map(resource).map(Arc::new).collect()
    }
}

/// The kinds that every cluster serves, for use without discovery.
impl Resource {
    pub fn api_services() -> Arc<Self> {
        Self::cluster_scoped(kind::API_SERVICE, "v1", "apiservices").into()
    }

    pub fn autoscalers() -> Arc<Self> {
        Self::namespaced(kind::HPA, "v2", "horizontalpodautoscalers").into()
    }

    pub fn config_maps() -> Arc<Self> {
        Self::namespaced(kind::CONFIG_MAP, "v1", "configmaps").into()
    }

    pub fn crds() -> Arc<Self> {
        Self::cluster_scoped(kind::CRD, "v1", "customresourcedefinitions").into()
    }

    pub fn events() -> Arc<Self> {
        Self::namespaced(kind::EVENT, "v1", "events").into()
    }

    pub fn leases() -> Arc<Self> {
        Self::namespaced(kind::LEASE, "v1", "leases").into()
    }

    pub fn namespaces() -> Arc<Self> {
        Self::cluster_scoped(kind::NAMESPACE, "v1", "namespaces").into()
    }

    pub fn pods() -> Arc<Self> {
        Self::namespaced(kind::POD, "v1", "pods").into()
    }

    pub fn pvcs() -> Arc<Self> {
        Self::namespaced(kind::PVC, "v1", "persistentvolumeclaims").into()
    }

    pub fn quotas() -> Arc<Self> {
        Self::namespaced(kind::RESOURCE_QUOTA, "v1", "resourcequotas").into()
    }

    pub fn replica_sets() -> Arc<Self> {
        Self::namespaced(kind::REPLICA_SET, "v1", "replicasets").into()
    }

    pub fn self_subject_reviews() -> Arc<Self> {
        Self { stored: false, ..Self::cluster_scoped(kind::SELF_SUBJECT_REVIEW, "v1", "selfsubjectreviews") }.into()
    }

    pub fn secrets() -> Arc<Self> {
        Self::namespaced(kind::SECRET, "v1", "secrets").into()
    }

    pub fn storage_classes() -> Arc<Self> {
        Self::cluster_scoped(kind::STORAGE_CLASS, "v1", "storageclasses").into()
    }

    fn namespaced(kind: KindRef, version: &str, plural: &str) -> Self {
        Self { namespaced: true, ..Self::cluster_scoped(kind, version, plural) }
    }

    fn cluster_scoped(kind: KindRef, version: &str, plural: &str) -> Self {
        let gvk = Gvk { group: kind.group.into(), version: version.into(), kind: kind.name.into() };
        Self { gvk, plural: plural.into(), namespaced: false, has_status: false, stored: true }
    }
}

/// Where to send a request about one object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub resource: Arc<Resource>,
    pub id: ObjectId,
}

impl Target {
    /// The namespace is dropped if the kind has none.
    pub fn new(resource: &Arc<Resource>, namespace: Option<&str>, name: &str) -> Self {
        let id = ObjectId::new(resource.gvk.group_kind(), resource.scope(namespace), name);
        Self { resource: resource.clone(), id }
    }

    pub fn namespace(name: &str) -> Self {
        Self::new(&Resource::namespaces(), None, name)
    }
}

/// A live object, and where to reach it.
#[derive(Clone, Debug)]
pub struct Found {
    pub target: Target,
    pub live: Live,
}

/// Which objects of a kind to list or watch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub resource: Arc<Resource>,
    /// `None` for all namespaces.
    pub namespace: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<String>,
    pub metadata_only: bool,
}

impl Query {
    pub fn new(resource: &Arc<Resource>, namespace: Option<&str>) -> Self {
        let namespace = resource.scope(namespace).map(Into::into);
        Self { resource: resource.clone(), namespace, labels: None, fields: None, metadata_only: false }
    }

    /// The one object at `target`.
    pub fn only(target: &Target) -> Self {
        Self::new(&target.resource, target.id.namespace.as_deref()).field("metadata.name", &target.id.name)
    }

    /// The metadata of the Secrets that hold a set's revisions.
    pub fn history(set: &SetId) -> Self {
        Self::new(&Resource::secrets(), Some(&set.namespace)).labels(set.history_selector()).metadata_only()
    }

    pub fn labels(self, selector: impl Into<String>) -> Self {
        Self { labels: Some(selector.into()), ..self }
    }

    pub fn field(self, field: &str, value: &str) -> Self {
        let value = value.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        Self { fields: Some(format!("{field}={value}")), ..self }
    }

    pub fn metadata_only(self) -> Self {
        Self { metadata_only: true, ..self }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} in {namespace}", self.resource.plural),
            None => f.write_str(&self.resource.plural),
        }
    }
}

/// The result of discovery.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Discovery {
    /// Within a group, the preferred version comes first.
    pub resources: Vec<Arc<Resource>>,
    /// Every group that the server named, even one with no kinds.
    pub groups: BTreeSet<String>,
    /// Groups whose API server does not answer. Their kinds are unknown, never gone.
    pub stale_groups: BTreeSet<String>,
    /// Kinds whose CRD serves no version. Their objects are still stored.
    pub unserved_kinds: BTreeSet<GroupKind>,
    pub completeness: Completeness,
}

/// What it means that a kind is missing from discovery.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Completeness {
    /// Nothing: a server that has just started omits custom kinds.
    #[default]
    Unchecked,
    /// The server does not serve it, but its CRD may exist. The user may not list CRDs.
    ServedKinds,
    /// It has no CRD either.
    AllKinds,
}

/// Why the objects of a kind cannot be listed, although some may exist.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unlistable {
    ApiDown,
    NoServedVersion,
    /// Most likely its CRD is gone, but the user may not look.
    CrdUnknown,
}

impl Discovery {
    pub fn find(&self, gvk: &Gvk) -> Option<&Arc<Resource>> {
        self.resources.iter().find(|resource| resource.gvk == *gvk)
    }

    pub fn preferred(&self, kind: &GroupKind) -> Option<&Arc<Resource>> {
        self.resources.iter().find(|resource| resource.gvk.kind == kind.kind && resource.gvk.group == kind.group)
    }

    /// `None` if the kind is served, or gone for good.
    pub fn unlistable(&self, kind: &GroupKind) -> Option<Unlistable> {
        if self.preferred(kind).is_some() {
            None
        } else if self.stale_groups.contains(&kind.group) {
            Some(Unlistable::ApiDown)
        } else if self.unserved_kinds.contains(kind) {
            Some(Unlistable::NoServedVersion)
        } else if self.completeness != Completeness::AllKinds && !kind.is_built_in() {
            Some(Unlistable::CrdUnknown)
        } else {
            None
        }
    }

    /// The groups that are down and may hold objects, which those of metrics never do.
    pub fn stale_storage_groups(&self) -> impl Iterator<Item = &String> {
        self.stale_groups.iter().filter(|group| !group.ends_with(kind::METRICS))
    }

    /// Every kind of which the cluster stores objects, once each.
    pub fn stored_kinds(&self) -> impl Iterator<Item = &Arc<Resource>> {
        let mut seen = BTreeSet::new();
        self.resources.iter().filter(move |resource| resource.stored && seen.insert(resource.gvk.group_kind()))
    }

    /// Every kind of object that a namespace can hold, once each.
    pub fn namespace_contents(&self) -> Vec<&Arc<Resource>> {
        self.stored_kinds().filter(|resource| resource.namespaced).collect()
    }
}
