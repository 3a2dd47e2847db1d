//! The documents of aggregated discovery.

use serde::Deserialize;
use serde_json::Value;

use crate::model::ApiError;

pub const ACCEPT: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ApiGroup {
    pub metadata: Metadata,
    pub versions: Vec<ApiVersion>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ApiVersion {
    pub version: String,
    pub resources: Vec<ApiResource>,
    freshness: String,
}

/// Or a subresource.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiResource {
    #[serde(rename = "resource", alias = "subresource")]
    pub name: String,
    pub response_kind: Option<ResponseKind>,
    pub verbs: Vec<String>,
    pub subresources: Vec<ApiResource>,
    scope: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResponseKind {
    pub kind: String,
}

impl ApiVersion {
    /// Its API server does not answer.
    pub fn is_stale(&self) -> bool {
        self.freshness == "Stale"
    }
}

impl ApiResource {
    pub fn is_namespaced(&self) -> bool {
        self.scope == "Namespaced"
    }

    pub fn kind(&self) -> Option<&str> {
        self.response_kind.as_ref().map(|it| &*it.kind).filter(|kind| !kind.is_empty())
    }
}

pub fn parse(body: &[u8]) -> Result<Vec<ApiGroup>, ApiError> {
    let mut list: Value = serde_json::from_slice(body).map_err(ApiError::malformed)?;
    if !list["items"].is_array() {
        let message = "the server has no aggregated discovery; kubeplan needs Kubernetes 1.29 or later";
        return Err(ApiError::Unreachable(message.into()));
    }
    remove_nulls(&mut list);
    serde_json::from_value(list["items"].take()).map_err(ApiError::malformed)
}

/// Go writes an empty list as null.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_verbs_are_read_and_an_older_server_is_refused() {
        let groups = parse(br#"{"items": [{"versions": [{"resources": [{"resource": "a", "verbs": null}]}]}]}"#);
        assert_eq!(groups.unwrap()[0].versions[0].resources.len(), 1);
        let older = parse(br#"{"kind": "APIVersions", "versions": ["v1"]}"#);
        assert!(older.is_err_and(|error| error.message().contains("1.29 or later")));
    }
}
