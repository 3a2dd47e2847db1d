//! Aggregated discovery: every kind in two requests, sent side by side.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::try_join_all;
use tokio::sync::{MappedMutexGuard, MutexGuard};
use tokio::time::{Instant, sleep};

use super::api_groups::{self, ApiGroup, ApiResource, Metadata};
use super::handle::{Cluster, Discovered};
use super::request::Request;
use crate::kinds::crd;
use crate::model::{ApiError, Completeness, Discovery, GroupKind, Gvk, Live, Query, Resource, Target};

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
    pub async fn api_groups(&self) -> Result<Arc<[ApiGroup]>, ApiError> {
        Ok(self.discovered().await?.groups.clone())
    }

    /// The server's answer for `/version`.
    pub async fn version(&self) -> Result<Bytes, ApiError> {
        let fetch = async || self.fetch(&Request::get("/version")).await.map(Bytes::from);
        self.shared.version.get_or_try_init(fetch).await.cloned()
    }

    async fn discovered(&self) -> Result<MappedMutexGuard<'_, Discovered>, ApiError> {
        let mut cache = self.shared.discovery.lock().await;
        let last = match cache.take() {
            Some(last) => last,
            None => {
                let (at, groups) = (Instant::now(), self.all_groups().await?);
                Discovered { at, discovery: kinds_in(&groups), groups: groups.into() }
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

    async fn all_groups(&self) -> Result<Vec<ApiGroup>, ApiError> {
        let (core, named) = tokio::try_join!(self.groups("/api"), self.groups("/apis"))?;
        Ok(core.into_iter().chain(named).collect())
    }

    async fn groups(&self, root: &str) -> Result<Vec<ApiGroup>, ApiError> {
        api_groups::parse(&self.fetch(&Request::get(root).accept(api_groups::ACCEPT)).await?)
    }
}

fn kinds_in(groups: &[ApiGroup]) -> Discovery {
    let mut discovery = Discovery::default();
    for ApiGroup { metadata: Metadata { name }, versions } in groups {
        discovery.groups.insert(name.clone());
        for served in versions {
            if served.is_stale() {
                discovery.stale_groups.insert(name.clone());
            } else {
                discovery
                    .resources
                    .extend(served.resources.iter().filter_map(|it| resource(name, &served.version, it)));
            }
        }
    }
    discovery
}

fn resource(group: &str, version: &str, entry: &ApiResource) -> Option<Arc<Resource>> {
    Some(Arc::new(Resource {
        gvk: Gvk { group: group.into(), version: version.into(), kind: entry.kind()?.into() },
        plural: entry.name.clone(),
        namespaced: entry.is_namespaced(),
        has_status: entry.subresources.iter().any(|it| it.name == "status"),
        stored: ["list", "delete"].iter().all(|needed| entry.verbs.iter().any(|verb| verb == needed)),
    }))
}
