//! The schema of a custom kind.

use serde_json::{Value, json};

use super::handle::Cluster;
use super::request::Request;
use crate::model::{ApiError, Gvk, Live, Resource, Target, json};

impl Cluster {
    /// The kind's CRD. For a user who may not read that, it is made up from the OpenAPI that every user may read, which
    /// is larger and lags behind. `None` if there is neither.
    pub async fn definition(&self, resource: &Resource) -> Result<Option<Live>, ApiError> {
        match self.get(&Target::new(&Resource::crds(), None, &resource.crd_name())).await {
            Err(error) if error.status() == Some(403) => self.published_definition(&resource.gvk).await,
            found => found,
        }
    }

    async fn published_definition(&self, gvk: &Gvk) -> Result<Option<Live>, ApiError> {
        let request = Request::get("/openapi/v3/apis").segment(&gvk.group).segment(&gvk.version);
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
}
