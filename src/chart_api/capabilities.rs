//! What a chart's `.Capabilities` is made from, and the discovery documents that tell it to Helm.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use kube::client::APIResourceDiscovery;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::model::{ApiError, Resource, kind};

/// Unlike a `Discovery`, it has the kinds of subresources and the versions whose API server is down.
#[derive(Clone, Default, Hash)]
pub struct Capabilities {
    /// The server's answer for `/version`.
    pub(super) version: Bytes,
    /// By group and version.
    kinds: BTreeMap<String, BTreeMap<String, Vec<Kind>>>,
    down: BTreeSet<(String, String)>,
}

#[derive(Clone, Hash)]
struct Kind {
    name: String,
    /// For a subresource, `PLURAL/SUBRESOURCE`.
    plural: String,
    namespaced: bool,
}

impl Capabilities {
    pub async fn read(cluster: &Cluster) -> Result<Self, ApiError> {
        let (version, groups) = tokio::try_join!(cluster.version(), cluster.api_groups())?;
        let mut capabilities = Self { version, ..Self::default() };
        for group in &*groups {
            let name = group.metadata.as_ref().and_then(|metadata| metadata.name.clone()).unwrap_or_default();
            for served in &group.versions {
                let version = served.version.clone().unwrap_or_default();
                if served.freshness.as_deref() == Some("Stale") {
                    capabilities.down.insert((name.clone(), version.clone()));
                }
                let kinds = capabilities.kinds.entry(name.clone()).or_default().entry(version).or_default();
                kinds.extend(served.resources.iter().flat_map(kinds_of));
            }
        }
        Ok(capabilities)
    }

    pub fn add(&mut self, resource: &Resource) {
        let Resource { gvk, plural, namespaced, .. } = resource;
        let kinds = self.kinds.entry(gvk.group.clone()).or_default().entry(gvk.version.clone()).or_default();
        if !kinds.iter().any(|kind| kind.name == gvk.kind && kind.plural == *plural) {
            kinds.push(Kind { name: gvk.kind.clone(), plural: plural.clone(), namespaced: *namespaced });
        }
    }

    pub(super) fn is_down(&self, group: &str, version: &str) -> bool {
        self.down.contains(&(group.into(), version.into()))
    }

    /// Aggregated discovery of the core group or of all others, with its content type.
    pub(super) fn groups(&self, core: bool, accept: &str) -> (&'static str, Value) {
        let resource = |kind: &Kind| {
            let scope = if kind.namespaced { "Namespaced" } else { "Cluster" };
            json!({"resource": kind.plural, "responseKind": {"kind": kind.name}, "scope": scope})
        };
        let version = |(version, kinds): (&String, &Vec<Kind>)| json!({"version": version, "resources": Value::from_iter(kinds.iter().map(resource))});
        let groups = self.kinds.iter().filter(|(name, _)| (*name == kind::CORE) == core).map(|(name, versions)| {
            json!({"metadata": {"name": name}, "versions": Value::from_iter(versions.iter().map(version))})
        });
        // Helm before 3.15 knows only the beta, which has the same fields.
        let content_type = if accept.contains("v=v2;") {
            "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
        } else {
            "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList"
        };
        (content_type, json!({"items": Value::from_iter(groups)}))
    }

    /// The discovery of one version of one group, which `lookup` reads.
    pub(super) fn resources(&self, group: &str, version: &str) -> Option<Value> {
        let resource = |kind: &Kind| json!({"name": kind.plural, "kind": kind.name, "namespaced": kind.namespaced});
        let resources = Value::from_iter(self.kinds.get(group)?.get(version)?.iter().map(resource));
        Some(json!({"apiVersion": "v1", "kind": "APIResourceList", "resources": resources}))
    }
}

/// The kinds of a resource and of its subresources.
fn kinds_of(entry: &APIResourceDiscovery) -> impl Iterator<Item = Kind> {
    let plural = entry.resource.as_deref().unwrap_or_default();
    let mut parts = vec![(&entry.response_kind, plural.to_owned())];
    for part in &entry.subresources {
        parts.push((&part.response_kind, format!("{plural}/{}", part.subresource.as_deref().unwrap_or_default())));
    }
    parts.into_iter().filter_map(|(response, plural)| {
        let name = response.as_ref()?.kind.clone().filter(|name| !name.is_empty())?;
        Some(Kind { name, plural, namespaced: entry.scope.as_deref() == Some("Namespaced") })
    })
}
