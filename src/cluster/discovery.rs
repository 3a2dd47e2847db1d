//! Aggregated discovery: every kind in two requests, sent side by side.

use std::sync::Arc;

use serde::Deserialize;

use super::Cluster;
use super::request::Request;
use super::verbs::malformed;
use crate::model::{ApiError, Discovery, Gvk, Resource};

/// Kubernetes 1.29 has only the beta.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Deserialize)]
struct Groups {
    items: Option<Vec<Group>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: GroupName,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupName {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    freshness: String,
    resources: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    resource: String,
    response_kind: Option<Kind>,
    scope: String,
    verbs: Option<Vec<String>>,
    subresources: Vec<Subresource>,
}

#[derive(Deserialize)]
struct Kind {
    kind: String,
}

#[derive(Deserialize)]
struct Subresource {
    subresource: String,
}

impl Cluster {
    /// The last answer, which all runs on this cluster share. Only the first to ask makes the requests.
    pub async fn cached_discovery(&self) -> Result<Discovery, ApiError> {
        let mut cache = self.shared.discovery.lock().await;
        match &*cache {
            Some(discovery) => Ok(discovery.clone()),
            None => Ok(cache.insert(self.discover().await?).clone()),
        }
    }

    /// For when the cluster's kinds may have changed.
    pub async fn forget_discovery(&self) {
        *self.shared.discovery.lock().await = None;
    }

    pub async fn discover(&self) -> Result<Discovery, ApiError> {
        let (core, named) = tokio::try_join!(self.groups("/api"), self.groups("/apis"))?;
        let mut discovery = Discovery::default();
        for Group { metadata: GroupName { name: group }, versions } in core.into_iter().chain(named) {
            for Version { version, freshness, resources } in versions {
                if freshness == "Stale" {
                    discovery.stale_groups.insert(group.clone());
                } else {
                    discovery
                        .resources
                        .extend(resources.into_iter().filter_map(|entry| entry.into_resource(&group, &version)));
                }
            }
        }
        Ok(discovery)
    }

    async fn groups(&self, root: &str) -> Result<Vec<Group>, ApiError> {
        let body = self.fetch(&Request::get(root).accept(AGGREGATED)).await?;
        serde_json::from_slice::<Groups>(&body).map_err(malformed)?.items.ok_or_else(|| {
            ApiError::Unreachable(
                "the server has no aggregated discovery; kubeplan needs Kubernetes 1.29 or later".into(),
            )
        })
    }
}

impl Entry {
    fn into_resource(self, group: &str, version: &str) -> Option<Arc<Resource>> {
        let verbs = self.verbs.unwrap_or_default();
        Some(Arc::new(Resource {
            gvk: Gvk { group: group.into(), version: version.into(), kind: self.response_kind?.kind },
            plural: self.resource,
            namespaced: self.scope == "Namespaced",
            has_status: self.subresources.iter().any(|entry| entry.subresource == "status"),
            stored: ["list", "delete"].iter().all(|needed| verbs.iter().any(|verb| verb == needed)),
        }))
    }
}
