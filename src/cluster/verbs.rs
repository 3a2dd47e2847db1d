//! Get, list, create, patch and delete.

use bytes::Bytes;
use http::header::ACCEPT;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::{
    DeleteParams, GetParams, ListParams, PatchParams, PostParams, Preconditions, PropagationPolicy, ValidationDirective,
};
use kube::core::ListMeta;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::handle::{Attempts, Cluster};
use super::request::{METADATA, METADATA_LIST, Request, collection_path};
use crate::kinds::crd;
use crate::model::{ApiError, Live, MANAGER, Query, Resource, Target, json, kind};

const PAGE_SIZE: u32 = 1000;

/// Whether a write is made, or only checked by the server.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Real,
    DryRun,
}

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
    Json(&'a json_patch::Patch),
    /// The same, as another manager.
    JsonAs(&'a str, &'a json_patch::Patch),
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

// These make an apply conflict, instead of writing over an object that the plan has not seen.

/// With this resource version an apply creates what is absent, and conflicts with whatever exists.
pub fn if_absent(body: &Value) -> Value {
    with_metadata(body.clone(), "resourceVersion", "1")
}

pub fn if_same_object(body: &Value, uid: &str) -> Value {
    with_metadata(body.clone(), "uid", uid)
}

pub fn if_same_version(body: &Value, live: &Live) -> Value {
    with_metadata(if_same_object(body, &live.meta.uid), "resourceVersion", &live.meta.resource_version)
}

fn with_metadata(mut body: Value, field: &str, value: &str) -> Value {
    json::set(&mut body, &["metadata", field], value.into());
    body
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: ListMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

impl Cluster {
    /// `None` if the object does not exist.
    pub async fn get(&self, target: &Target) -> Result<Option<Live>, ApiError> {
        self.object_if_any(target, get(target)?).await
    }

    /// Like [`Cluster::get`], without fetching anything but metadata.
    pub async fn get_metadata(&self, target: &Target) -> Result<Option<Live>, ApiError> {
        self.object_if_any(target, get(target)?.header(ACCEPT, METADATA)).await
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
        let mut request = Request::new(resource, namespace, |collection| match name {
            Some(name) => collection.get(name, &GetParams::default()),
            None => collection.list(&ListParams::default()),
        })?;
        // The chart may have made the names from a secret.
        request.shown = Some(format!("{} (for a chart)", collection_path(resource, None)));
        request.quiet = true;
        match self.fetch(&request).await {
            Ok(body) => Ok(Some(body.into())),
            Err(error) => self.confirm_absence(resource, error).await.map(|()| None),
        }
    }

    /// Every page of a list, and the resource version to watch from.
    pub(super) async fn snapshot(&self, query: &Query, attempts: Attempts) -> Result<(Vec<Live>, String), ApiError> {
        let mut objects = Vec::new();
        let mut params = ListParams::default().limit(PAGE_SIZE);
        params.label_selector = query.labels.clone();
        params.field_selector = query.fields.clone();
        loop {
            let mut request = Request::new(&query.resource, query.namespace.as_deref(), |all| all.list(&params))?;
            if query.metadata_only {
                request = request.header(ACCEPT, METADATA_LIST);
                request.quiet = true;
            }
            let answer = match attempts {
                Attempts::UntilTimeout => self.fetch(&request).await,
                Attempts::One => self.fetch_once(&request).await,
            };
            let body = match answer {
                // The token expired. A list without pages needs no token, so it cannot fail in the same way.
                Err(error)
                    if error.status() == Some(410) && params.continue_token.is_some() && params.limit.is_some() =>
                {
                    objects.clear();
                    params.continue_token = None;
                    params.limit = None;
                    continue;
                }
                other => other?,
            };
            let page: Page = serde_json::from_slice(&body).map_err(ApiError::malformed)?;
            for item in page.items.into_iter().flatten() {
                objects.push(Live::parse(&query.resource.gvk, item.get()).map_err(ApiError::malformed)?);
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok((objects, page.metadata.resource_version.unwrap_or_default()));
            }
        }
    }

    pub async fn create(&self, target: &Target, body: &impl Serialize, write: Write) -> Result<Live, ApiError> {
        let params = PostParams { dry_run: write.mode == Mode::DryRun, field_manager: Some(MANAGER.into()) };
        let namespace = target.id.namespace.as_deref();
        let mut request =
            Request::new(&target.resource, namespace, |all| all.create(&params, json::encode(body).into()))?;
        if write.strict {
            request.add_parameter("fieldValidation=Strict");
        }
        self.write(target, request, write).await
    }

    pub async fn patch(&self, target: &Target, patch: Patch<'_>, write: Write) -> Result<Live, ApiError> {
        // kube gets only the type of the patch: its JSON lacks the escapes that the server's YAML parser needs.
        let (patch_type, manager, body) = match patch {
            Patch::Apply(body) => (kube::api::Patch::Apply(()), MANAGER, json::encode(body)),
            Patch::ApplyAs(manager, body) => (kube::api::Patch::Apply(()), manager, json::encode(body)),
            Patch::Merge(body) => (kube::api::Patch::Merge(()), MANAGER, json::encode(body)),
            Patch::Json(body) => (kube::api::Patch::Json(Default::default()), MANAGER, json::encode(body)),
            Patch::JsonAs(manager, body) => (kube::api::Patch::Json(Default::default()), manager, json::encode(body)),
        };
        let mut params = PatchParams {
            dry_run: write.mode == Mode::DryRun,
            force: matches!(patch, Patch::Apply(_)),
            field_manager: Some(manager.into()),
            field_validation: write.strict.then_some(ValidationDirective::Strict),
        };
        let Target { resource, id } = target;
        // An apply refuses a built-in kind's unknown fields in any case; any validation only parses the body twice.
        if params.force && id.kind.is_built_in() && id.kind != kind::CRD {
            params = params.validation_ignore();
        }
        let mut request = Request::new(resource, id.namespace.as_deref(), |all| {
            if write.status {
                return all.patch_subresource("status", &id.name, &params, &patch_type);
            }
            all.patch(&id.name, &params, &patch_type)
        })?;
        request.body = body.into();
        self.write(target, request, write).await
    }

    /// A SelfSubjectReview, whose status says who the user is.
    pub async fn review_user(&self) -> Result<Live, ApiError> {
        let target = Target::new(&Resource::self_subject_reviews(), None, "");
        self.create(&target, &SelfSubjectReview::default(), Write { mode: Mode::DryRun, ..Write::default() }).await
    }

    /// Returns the object if it is still there, terminating. One that was already gone is a success. There is no default
    /// for `propagation`, since the server's would leave a Job's Pods behind.
    pub async fn delete(
        &self,
        target: &Target,
        precondition: Precondition<'_>,
        propagation: PropagationPolicy,
        mode: Mode,
    ) -> Result<Option<Live>, ApiError> {
        let resource_version = precondition.resource_version.map(String::from);
        let params = DeleteParams {
            dry_run: mode == Mode::DryRun,
            grace_period_seconds: None,
            propagation_policy: Some(propagation),
            preconditions: Some(Preconditions { uid: Some(precondition.uid.into()), resource_version }),
        };
        let Target { resource, id } = target;
        let mut request = Request::new(resource, id.namespace.as_deref(), |all| all.delete(&id.name, &params))?;
        request.writes = !params.dry_run;
        if params.dry_run {
            // The server reads it from the body, but logs show only the URL.
            request.add_parameter("dryRun=All");
        }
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
        match self.object(&definition, get(&definition)?).await {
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

    async fn write(&self, target: &Target, mut request: Request, write: Write) -> Result<Live, ApiError> {
        request.writes = write.mode == Mode::Real;
        request.quiet = write.quiet;
        self.object(target, if write.metadata_only { request.header(ACCEPT, METADATA) } else { request }).await
    }

    async fn object(&self, target: &Target, request: Request) -> Result<Live, ApiError> {
        let body = self.fetch(&request).await?;
        Live::parse(&target.resource.gvk, &String::from_utf8_lossy(&body)).map_err(ApiError::malformed)
    }
}

fn get(Target { resource, id }: &Target) -> Result<Request, ApiError> {
    Request::new(resource, id.namespace.as_deref(), |all| all.get(&id.name, &GetParams::default()))
}
