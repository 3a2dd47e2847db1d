//! Get, list, create, patch and delete.

use bytes::Bytes;
use http::Method;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::handle::Cluster;
use super::request::{Mode, Request};
use super::retry::Attempts;
use crate::kinds::crd;
use crate::model::{ApiError, Gvk, Live, MANAGER, Query, Resource, Target, json, kind};

const PAGE_SIZE: &str = "1000";

/// How to send a create or a patch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Write {
    pub mode: Mode,
    /// Refuse unknown fields instead of dropping them.
    pub strict: bool,
    /// Write the status subresource.
    pub status: bool,
    /// Answer with metadata only, which spares the server much of its work.
    pub metadata_only: bool,
    /// Drop the server's warnings, which are not about an object of the user's.
    pub quiet: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Patch<'a> {
    /// Server-side apply as our manager, taking over the fields that others changed.
    Apply(&'a Value),
    /// Server-side apply as another manager, giving way on a conflict.
    ApplyAs(&'a str, &'a Value),
    /// RFC 7386.
    Merge(&'a Value),
    /// RFC 6902.
    Json(&'a Value),
    /// The same, as another manager.
    JsonAs(&'a str, &'a Value),
}

/// What the object must still be for a delete to go ahead.
#[derive(Clone, Copy, Debug)]
pub struct Precondition<'a> {
    uid: &'a str,
    resource_version: Option<&'a str>,
}

impl<'a> Precondition<'a> {
    pub fn same_object(uid: &'a str) -> Self {
        Self { uid, resource_version: None }
    }

    pub fn same_version(live: &'a Live) -> Self {
        Self { uid: &live.meta.uid, resource_version: Some(&live.meta.resource_version) }
    }
}

/// Always sent: by default a Job would leave its Pods behind.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum Propagation {
    Background,
    Foreground,
    Orphan,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMetadata {
    resource_version: String,
    r#continue: String,
}

impl Cluster {
    /// `None` if the object does not exist.
    pub async fn get(&self, target: &Target) -> Result<Option<Live>, ApiError> {
        self.object_if_any(target, Request::object(target)).await
    }

    /// Like [`Cluster::get`], without fetching anything but metadata.
    pub async fn get_metadata(&self, target: &Target) -> Result<Option<Live>, ApiError> {
        self.object_if_any(target, Request::object(target).metadata_only()).await
    }

    pub async fn list(&self, query: &Query) -> Result<Vec<Live>, ApiError> {
        Ok(self.snapshot(query, Attempts::UntilTimeout).await?.0)
    }

    /// One object or a list, as the server sent it. `None` if it does not exist.
    pub async fn read_for_chart(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: Option<&str>,
    ) -> Result<Option<Bytes>, ApiError> {
        match self.fetch(&Request::for_chart(resource, namespace, name)).await {
            Ok(body) => Ok(Some(body.into())),
            Err(error) => self.confirm_absence(resource, error).await.map(|()| None),
        }
    }

    /// Every page of a list, and the resource version to watch from.
    pub(super) async fn snapshot(&self, query: &Query, attempts: Attempts) -> Result<(Vec<Live>, String), ApiError> {
        let (mut objects, mut token, mut limit) = (Vec::new(), None, Some(PAGE_SIZE));
        loop {
            let mut request = Request::query(query).optional("limit", limit).optional("continue", token.as_deref());
            if query.metadata_only {
                request =
                    request.accept("application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json");
            }
            let answer = match attempts {
                Attempts::UntilTimeout => self.fetch(&request).await,
                Attempts::One => self.fetch_once(&request).await,
            };
            let body = match answer {
                // The token expired. A list without pages needs no token, so it cannot fail in the same way.
                Err(error) if error.status() == Some(410) && token.is_some() && limit.is_some() => {
                    (objects, token, limit) = (Vec::new(), None, None);
                    continue;
                }
                other => other?,
            };
            let page: Page = serde_json::from_slice(&body).map_err(ApiError::malformed)?;
            for item in page.items.into_iter().flatten() {
                objects.push(Live::parse(&query.resource.gvk, item.get()).map_err(ApiError::malformed)?);
            }
            if page.metadata.r#continue.is_empty() {
                return Ok((objects, page.metadata.resource_version));
            }
            token = Some(page.metadata.r#continue);
        }
    }

    pub async fn create(&self, target: &Target, body: &Value, write: Write) -> Result<Live, ApiError> {
        let request = Request::collection(&target.resource, target.id.namespace.as_deref());
        let request = request.send(Method::POST, "application/json", json::encode(body), write.mode);
        self.object(target, with_options(request, MANAGER, write, write.strict.then_some("Strict"))).await
    }

    pub async fn patch(&self, target: &Target, patch: Patch<'_>, write: Write) -> Result<Live, ApiError> {
        let (content_type, manager, body) = match patch {
            Patch::Apply(body) => ("application/apply-patch+yaml", MANAGER, body),
            Patch::ApplyAs(manager, body) => ("application/apply-patch+yaml", manager, body),
            Patch::Merge(body) => ("application/merge-patch+json", MANAGER, body),
            Patch::Json(body) => ("application/json-patch+json", MANAGER, body),
            Patch::JsonAs(manager, body) => ("application/json-patch+json", manager, body),
        };
        let request = Request::object(target);
        let request = (if write.status { request.segment("status") } else { request })
            .send(Method::PATCH, content_type, json::encode(body), write.mode)
            .optional("force", matches!(patch, Patch::Apply(_)).then_some("true"));
        // An apply refuses a built-in kind's unknown fields in any case; any validation only parses the body twice.
        let is_checked =
            matches!(patch, Patch::Apply(_)) && target.id.kind.is_built_in() && target.id.kind != kind::CRD;
        let validation = if is_checked { Some("Ignore") } else { write.strict.then_some("Strict") };
        self.object(target, with_options(request, manager, write, validation)).await
    }

    /// A SelfSubjectReview, whose status says who the user is.
    pub async fn review_user(&self) -> Result<Live, ApiError> {
        let target = Target::new(&Resource::self_subject_reviews(), None, "");
        let review = json!({"apiVersion": target.resource.gvk.api_version(), "kind": target.id.kind.kind});
        self.create(&target, &review, Write { mode: Mode::DryRun, ..Write::default() }).await
    }

    /// Returns the object if it is still there, terminating. One that was already gone is a success.
    pub async fn delete(
        &self,
        target: &Target,
        precondition: Precondition<'_>,
        propagation: Propagation,
        mode: Mode,
    ) -> Result<Option<Live>, ApiError> {
        let options = json!({
            "preconditions": {"uid": precondition.uid, "resourceVersion": precondition.resource_version},
            "propagationPolicy": propagation,
            // With a body, the server reads no option from the URL.
            "dryRun": if mode == Mode::DryRun { &["All"][..] } else { &[] },
        });
        let request = Request::object(target).send(Method::DELETE, "application/json", options.to_string(), mode);
        Ok(self.object_if_any(target, request).await?.filter(Live::is_terminating))
    }

    /// Passes on `error` unless it proves absence. A 404 that names no object also comes from a proxy that has lost its
    /// backend, and for a version that is no longer served. It proves absence only if the kind has no CRD either.
    pub async fn confirm_absence(&self, resource: &Resource, error: ApiError) -> Result<(), ApiError> {
        if error.is_object_not_found() {
            return Ok(());
        }
        if !error.is_not_found() || resource.gvk.group_kind().is_built_in() {
            return Err(error);
        }
        let definition = Target::new(&Resource::crds(), None, &resource.crd_name());
        match self.object(&definition, Request::object(&definition)).await {
            Ok(definition) if !crd::is_established(&definition.body()) => Ok(()),
            Err(missing) if missing.is_object_not_found() => Ok(()),
            _ => Err(error),
        }
    }

    async fn object_if_any(&self, target: &Target, request: Request) -> Result<Option<Live>, ApiError> {
        match self.object(target, request).await {
            Ok(live) => Ok(Some(live)),
            Err(error) => self.confirm_absence(&target.resource, error).await.map(|()| None),
        }
    }

    async fn object(&self, target: &Target, request: Request) -> Result<Live, ApiError> {
        parse(&target.resource.gvk, &self.fetch(&request).await?)
    }
}

fn with_options(request: Request, manager: &str, write: Write, validation: Option<&str>) -> Request {
    let mut request = request.parameter("fieldManager", manager).optional("fieldValidation", validation);
    request.quiet = write.quiet;
    if write.metadata_only { request.metadata_only() } else { request }
}

fn parse(gvk: &Gvk, body: &[u8]) -> Result<Live, ApiError> {
    Live::parse(gvk, &String::from_utf8_lossy(body)).map_err(ApiError::malformed)
}
