//! Aggregated discovery: every kind in two requests, sent side by side. Also the schema of a custom kind.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::try_join_all;
use http::header::ACCEPT;
use kube::client::{APIGroupDiscovery, APIResourceDiscovery};
use kube::core::discovery::v2::ACCEPT_AGGREGATED_DISCOVERY_V2;
use serde_json::{Value, json};
use tokio::sync::{MappedMutexGuard, MutexGuard};
use tokio::time::{Instant, sleep};

use super::handle::{CachedDiscovery, Cluster};
use super::request::{Request, path_of};
use crate::kinds::crd;
use crate::model::{ApiError, Completeness, Discovery, GroupKind, Gvk, Live, Query, Resource, Target, json};

impl Cluster {
    /// The last answer. Only the first to ask makes the requests.
    pub async fn cached_discovery(&self) -> Result<Discovery, ApiError> {
        Ok(self.discovered().await?.discovery.clone())
    }

    /// Like [`Cluster::cached_discovery`], for a caller that must not take a kind that is missing for one that is gone.
    pub async fn complete_discovery(&self) -> Result<Discovery, ApiError> {
        let mut last = self.discovered().await?;
        if last.discovery.completeness == Completeness::Unchecked {
            last.discovery = self.complete(last.discovery.clone()).await?;
        }
        Ok(last.discovery.clone())
    }

    /// For when the cluster's kinds may have changed.
    pub async fn forget_discovery(&self) {
        *self.shared.discovery.lock().await = None;
    }

    pub async fn forget_discovery_older_than(&self, age: Duration) {
        self.shared.discovery.lock().await.take_if(|last| last.at.elapsed() >= age);
    }

    pub async fn discover(&self) -> Result<Discovery, ApiError> {
        Ok(kinds_in(&self.all_groups().await?))
    }

    /// The documents behind [`Cluster::cached_discovery`].
    pub async fn api_groups(&self) -> Result<Arc<[APIGroupDiscovery]>, ApiError> {
        Ok(self.discovered().await?.groups.clone())
    }

    /// The server's answer for `/version`.
    pub async fn version(&self) -> Result<Bytes, ApiError> {
        let fetch = async || self.fetch(&Request::get("/version")).await.map(Bytes::from);
        self.shared.version.get_or_try_init(fetch).await.cloned()
    }

    /// The kind's CRD. For a user who may not read that, it is made up from the OpenAPI that every user may read, which
    /// is larger and lags behind. `None` if there is neither.
    pub async fn definition(&self, resource: &Resource) -> Result<Option<Live>, ApiError> {
        match self.get(&Target::new(&Resource::crds(), None, &resource.crd_name())).await {
            Err(error) if error.status() == Some(403) => self.published_definition(&resource.gvk).await,
            found => found,
        }
    }

    async fn published_definition(&self, gvk: &Gvk) -> Result<Option<Live>, ApiError> {
        let request = Request::get(&path_of(&["openapi", "v3", "apis", &gvk.group, &gvk.version]));
        let document: Value = match self.fetch(&request).await {
            Err(error) if matches!(error.status(), Some(403 | 404)) => return Ok(None),
            answer => serde_json::from_slice(&answer?).map_err(ApiError::malformed)?,
        };
        let mut schemas = json::children(&document["components"]["schemas"]);
        let Some(schema) = schemas.find(|it| it["x-kubernetes-group-version-kind"][0]["kind"] == *gvk.kind) else {
            return Ok(None);
        };
        let version = json!({"name": gvk.version, "schema": {"openAPIV3Schema": schema}});
        let crd = json!({"metadata": {}, "spec": {"versions": [version]}});
        Live::parse(&Resource::crds().gvk, &crd.to_string()).map(Some).map_err(ApiError::malformed)
    }

    async fn discovered(&self) -> Result<MappedMutexGuard<'_, CachedDiscovery>, ApiError> {
        let mut cache = self.shared.discovery.lock().await;
        let last = match cache.take() {
            Some(last) => last,
            None => {
                let at = Instant::now();
                let groups = self.all_groups().await?;
                CachedDiscovery { at, discovery: kinds_in(&groups), groups: groups.into() }
            }
        };
        Ok(MutexGuard::map(cache, |cache| cache.insert(last)))
    }

    /// A server that has just started omits kinds, but its CRDs and APIServices come straight from storage. For a user
    /// who may not list those, discovery is complete once the server says that it is ready.
    async fn complete(&self, mut discovery: Discovery) -> Result<Discovery, ApiError> {
        let (crds, api_services) =
            tokio::try_join!(self.list_if_allowed(Resource::crds()), self.list_if_allowed(Resource::api_services()))?;
        if crds.is_none() || api_services.is_none() {
            self.await_ready().await?;
            discovery = self.discover().await?;
        }
        for api_service in api_services.iter().flatten().filter(|api_service| !crd::is_for_crds(api_service)) {
            let missing = crd::served_group(&api_service.id).filter(|group| !discovery.groups.contains(*group));
            discovery.stale_groups.extend(missing.map(String::from));
        }
        let served: HashSet<_> = discovery.resources.iter().map(|resource| resource.crd_name()).collect();
        let mut missing = Vec::new();
        for crd in crds.iter().flatten().filter(|crd| !served.contains(&crd.id.name)) {
            missing.push(Query::only(&Target::new(&Resource::crds(), None, &crd.id.name)));
        }
        let missing = try_join_all(missing.iter().map(|query| self.list(query))).await?;
        for crd in missing.iter().flatten().map(Live::body).filter(crd::is_established) {
            let resources = Resource::defined_by(&crd);
            if resources.is_empty() {
                discovery.unserved_kinds.insert(GroupKind::defined_by(&crd));
            }
            discovery.resources.extend(resources);
        }
        discovery.completeness = if crds.is_some() { Completeness::AllKinds } else { Completeness::ServedKinds };
        Ok(discovery)
    }

    async fn list_if_allowed(&self, resource: Arc<Resource>) -> Result<Option<Vec<Live>>, ApiError> {
        match self.list(&Query::new(&resource, None).metadata_only()).await {
            Err(error) if error.status() == Some(403) => Ok(None),
            result => result.map(Some),
        }
    }

    async fn await_ready(&self) -> Result<(), ApiError> {
        let deadline = Instant::now() + self.retry_timeout;
        let not_ready = ApiError::Unreachable("the API server does not report that it is ready".into());
        loop {
            match self.fetch(&Request::get("/readyz")).await {
                Err(error) if error.status() == Some(500) => self.shared.server.announce_retry(&not_ready),
                result => return result.map(drop),
            }
            if Instant::now() >= deadline {
                return Err(not_ready);
            }
            self.unless_stopped(sleep(Duration::from_millis(250))).await?;
        }
    }

    async fn all_groups(&self) -> Result<Vec<APIGroupDiscovery>, ApiError> {
        let (core, named) = tokio::try_join!(self.groups("/api"), self.groups("/apis"))?;
        Ok(core.into_iter().chain(named).collect())
    }

    async fn groups(&self, root: &str) -> Result<Vec<APIGroupDiscovery>, ApiError> {
        parse_groups(&self.fetch(&Request::get(root).header(ACCEPT, ACCEPT_AGGREGATED_DISCOVERY_V2)).await?)
    }
}

fn parse_groups(body: &[u8]) -> Result<Vec<APIGroupDiscovery>, ApiError> {
    let mut list: Value = serde_json::from_slice(body).map_err(ApiError::malformed)?;
    if !list["items"].is_array() {
        let message = "the server has no aggregated discovery; kubeplan needs Kubernetes 1.29 or later";
        return Err(ApiError::Unreachable(message.into()));
    }
    remove_nulls(&mut list);
    serde_json::from_value(list["items"].take()).map_err(ApiError::malformed)
}

/// Go writes an empty list as null, which kube's types refuse.
fn remove_nulls(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|_, field| !field.is_null());
    }
    for child in json::children_mut(value) {
        remove_nulls(child);
    }
}

fn kinds_in(groups: &[APIGroupDiscovery]) -> Discovery {
    let mut discovery = Discovery::default();
    for group in groups {
        let name = group.metadata.as_ref().and_then(|metadata| metadata.name.clone()).unwrap_or_default();
        for served in &group.versions {
            if served.freshness.as_deref() == Some("Stale") {
                discovery.stale_groups.insert(name.clone());
            } else {
                let version = served.version.as_deref().unwrap_or_default();
                discovery.resources.extend(served.resources.iter().filter_map(|it| resource(&name, version, it)));
            }
        }
        discovery.groups.insert(name);
    }
    discovery
}

fn resource(group: &str, version: &str, entry: &APIResourceDiscovery) -> Option<Arc<Resource>> {
    let kind = entry.response_kind.as_ref()?.kind.clone().filter(|kind| !kind.is_empty())?;
    Some(Arc::new(Resource {
        gvk: Gvk { group: group.into(), version: version.into(), kind },
        plural: entry.resource.clone().unwrap_or_default(),
        namespaced: entry.scope.as_deref() == Some("Namespaced"),
        has_status: entry.subresources.iter().any(|it| it.subresource.as_deref() == Some("status")),
        stored: ["list", "delete"].iter().all(|needed| entry.verbs.iter().any(|verb| verb == needed)),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_verbs_are_read_and_an_older_server_is_refused() {
        let groups = parse_groups(br#"{"items": [{"versions": [{"resources": [{"resource": "a", "verbs": null}]}]}]}"#);
        assert_eq!(groups.unwrap()[0].versions[0].resources.len(), 1);
        let older = parse_groups(br#"{"kind": "APIVersions", "versions": ["v1"]}"#);
        assert!(older.is_err_and(|error| error.message().contains("1.29 or later")));
    }
}
