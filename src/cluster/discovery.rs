//! Aggregated discovery: every kind in two requests, sent side by side.

use std::sync::Arc;

use kube::core::discovery::v2::{
    ACCEPT_AGGREGATED_DISCOVERY_V2, APIGroupDiscovery, APIGroupDiscoveryList, APIResourceDiscovery,
};
use serde_json::Value;

use super::handle::Cluster;
use super::request::Request;
use super::verbs::malformed;
use crate::model::{ApiError, Discovery, Gvk, Resource};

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
        for group in core.into_iter().chain(named) {
            let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
            for served in group.versions {
                if served.freshness.as_deref() == Some("Stale") {
                    discovery.stale_groups.insert(name.clone());
                    continue;
                }
                let version = served.version.unwrap_or_default();
                discovery.resources.extend(served.resources.into_iter().filter_map(|it| resource(&name, &version, it)));
            }
        }
        Ok(discovery)
    }

    async fn groups(&self, root: &str) -> Result<Vec<APIGroupDiscovery>, ApiError> {
        parse_groups(&self.fetch(&Request::get(root).accept(ACCEPT_AGGREGATED_DISCOVERY_V2)).await?)
    }
}

fn parse_groups(body: &[u8]) -> Result<Vec<APIGroupDiscovery>, ApiError> {
    let mut list: Value = serde_json::from_slice(body).map_err(malformed)?;
    // kube's type would read an older server's answer as a cluster with no kinds.
    if !list["items"].is_array() {
        let message = "the server has no aggregated discovery; kubeplan needs Kubernetes 1.29 or later";
        return Err(ApiError::Unreachable(message.into()));
    }
    remove_nulls(&mut list);
    Ok(serde_json::from_value::<APIGroupDiscoveryList>(list).map_err(malformed)?.items)
}

/// A resource with no verbs can come with `"verbs": null`, which kube's type refuses.
fn remove_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            for field in fields.values_mut() {
                remove_nulls(field);
            }
        }
        Value::Array(items) => {
            for item in items {
                remove_nulls(item);
            }
        }
        _ => {}
    }
}

fn resource(group: &str, version: &str, entry: APIResourceDiscovery) -> Option<Arc<Resource>> {
    Some(Arc::new(Resource {
        gvk: Gvk { group: group.into(), version: version.into(), kind: entry.response_kind?.kind? },
        plural: entry.resource?,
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
        assert!(older.unwrap_err().message().contains("1.29 or later"));
    }
}
