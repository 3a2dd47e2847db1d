//! One HTTP request, as data that can be sent again.

use std::fmt;

use bytes::Bytes;
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE};
use percent_encoding::utf8_percent_encode;

use super::connect::RequestBody;
use crate::model::rejection::QuotedValues;
use crate::model::secret_texts::ESCAPED_IN_URLS;
use crate::model::{Query, Resource, Target, kind};

const JSON: &str = "application/json";

/// Whether a write is made, or only checked by the server.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Real,
    DryRun,
}

pub struct Request {
    method: Method,
    url: String,
    /// What the log shows instead of the URL.
    shown: Option<String>,
    accept: &'static str,
    body: Option<(&'static str, Bytes)>,
    /// It changes the cluster: it is neither a read nor a dry run.
    pub writes: bool,
    pub quoted_values: QuotedValues,
    /// The server's warnings concern a kind that the user did not ask about.
    pub quiet: bool,
}

impl Request {
    pub fn get(url: &str) -> Self {
        Self {
            method: Method::GET,
            url: url.into(),
            shown: None,
            accept: JSON,
            body: None,
            writes: false,
            quoted_values: QuotedValues::KeepShort,
            quiet: false,
        }
    }

    pub fn collection(resource: &Resource, namespace: Option<&str>) -> Self {
        let gvk = &resource.gvk;
        let root = if gvk.group == kind::CORE { Self::get("/api") } else { Self::get("/apis").segment(&gvk.group) };
        let mut request = root.segment(&gvk.version);
        if let Some(namespace) = namespace {
            request = request.segment("namespaces").segment(namespace);
        }
        if gvk.group_kind() == kind::SECRET {
            request.quoted_values = QuotedValues::DropAll;
        }
        request.segment(&resource.plural)
    }

    pub fn object(target: &Target) -> Self {
        Self::collection(&target.resource, target.id.namespace.as_deref()).segment(&target.id.name)
    }

    pub fn query(query: &Query) -> Self {
        Self { quiet: query.metadata_only, ..Self::collection(&query.resource, query.namespace.as_deref()) }
            .optional("labelSelector", query.labels.as_deref())
            .optional("fieldSelector", query.fields.as_deref())
    }

    /// A read of one object or a list. The chart may have made the names from a secret, so they are not logged.
    pub fn for_chart(resource: &Resource, namespace: Option<&str>, name: Option<&str>) -> Self {
        let request = name.into_iter().fold(Self::collection(resource, namespace), Self::segment);
        let shown = format!("{} (for a chart)", Self::collection(resource, None).url);
        Self { shown: Some(shown), quiet: true, ..request }
    }

    pub fn segment(mut self, segment: &str) -> Self {
        self.url.push('/');
        self.url.extend(utf8_percent_encode(segment, ESCAPED_IN_URLS));
        self
    }

    pub fn parameter(mut self, name: &str, value: &str) -> Self {
        self.url.push(if self.url.contains('?') { '&' } else { '?' });
        self.url.extend([name, "="].into_iter().chain(utf8_percent_encode(value, ESCAPED_IN_URLS)));
        self
    }

    pub fn optional(self, name: &str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.parameter(name, value),
            None => self,
        }
    }

    pub fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    /// Asks for one object, or the events of a watch, without anything but metadata.
    pub fn metadata_only(self) -> Self {
        self.accept("application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json")
    }

    pub fn send(self, method: Method, content_type: &'static str, body: String, mode: Mode) -> Self {
        let dry_run = mode == Mode::DryRun;
        let request = Self { method, body: Some((content_type, body.into())), writes: !dry_run, ..self };
        request.optional("dryRun", dry_run.then_some("All"))
    }

    /// Whether the object that it addresses is a quota of this name.
    pub fn is_for_quota(&self, name: &str) -> bool {
        let (_, rest) = self.url.rsplit_once("resourcequotas/").unwrap_or_default();
        rest.split(['/', '?']).next() == Some(name)
    }

    pub fn build(&self) -> Result<http::Request<RequestBody>, http::Error> {
        let builder = http::Request::builder().method(&self.method).uri(&self.url).header(ACCEPT, self.accept);
        match &self.body {
            Some((content_type, body)) => builder.header(CONTENT_TYPE, *content_type).body(body.clone().into()),
            None => builder.body(RequestBody::default()),
        }
    }
}

/// The verb and the URL, without the `continue` token, which is long and tells a reader nothing.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shorten = |pair| if str::starts_with(pair, "continue=") { "continue=..." } else { pair };
        match self.url.split_once('?') {
            Some((path, query)) => {
                write!(f, "{} {path}?{}", self.method, query.split('&').map(shorten).collect::<Vec<_>>().join("&"))
            }
            None => write!(f, "{} {}", self.method, self.shown.as_ref().unwrap_or(&self.url)),
        }
    }
}
