//! A request that kube has built, as data that can be sent again.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, HeaderName};
use http::{HeaderMap, HeaderValue, Method};
use kube::client::Body;
use percent_encoding::{percent_decode_str, utf8_percent_encode};

use crate::model::rejection::QuotedValues;
use crate::model::secret_texts::ESCAPED_IN_URLS;
use crate::model::{ApiError, Resource, kind};

/// Unlike kube's, these accept whole objects from a server that cannot leave out the rest.
pub const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Default)]
pub struct Request {
    method: Method,
    url: String,
    headers: HeaderMap,
    pub body: Bytes,
    /// What the log shows instead of the URL.
    pub shown: Option<String>,
    /// It changes the cluster: it is neither a read nor a dry run.
    pub writes: bool,
    pub quoted_values: QuotedValues,
    /// The server's warnings concern a kind that the user did not ask about.
    pub quiet: bool,
}

impl Request {
    /// `Deployment/web`, if it sends an object.
    pub fn object(&self) -> Option<String> {
        let body: serde_json::Value = serde_json::from_slice(&self.body).ok()?;
        Some(format!("{}/{}", body["kind"].as_str()?, body["metadata"]["name"].as_str()?))
    }

    /// For a path that is not that of a kind.
    pub fn get(path: &str) -> Self {
        Self { url: path.into(), ..Self::default() }.header(ACCEPT, "application/json")
    }

    /// `build` makes the request from the kind's collection. kube refuses a name that no object can have.
    pub fn new(
        resource: &Resource,
        namespace: Option<&str>,
        build: impl FnOnce(kube::core::Request) -> Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<Self, ApiError> {
        let built = build(kube::core::Request::new(collection_path(resource, namespace)));
        let refusal = |error| ApiError::Refused { status: 400, message: format!("{error}"), causes: Vec::new() };
        let (head, body) = built.map_err(refusal)?.into_parts();
        // kube begins a query with `?&`, and leaves the `?` of an empty one.
        let mut request = Self::get(head.uri.to_string().replacen("?&", "?", 1).trim_end_matches('?'));
        request.method = head.method;
        request.headers.extend(head.headers);
        request.body = body.into();
        if resource.gvk.group_kind() == kind::SECRET {
            request.quoted_values = QuotedValues::DropAll;
        }
        Ok(request)
    }

    /// Adds a `NAME=VALUE` for which kube's parameters have no field.
    pub fn add_parameter(&mut self, pair: &str) {
        self.url.push(if self.url.contains('?') { '&' } else { '?' });
        self.url.push_str(pair);
    }

    pub fn header(mut self, name: HeaderName, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }

    /// Whether the object that it addresses is a quota of this name.
    pub fn is_for_quota(&self, name: &str) -> bool {
        let (_, rest) = self.url.rsplit_once("resourcequotas/").unwrap_or_default();
        rest.split(['/', '?']).next() == Some(name)
    }

    pub fn to_http(&self) -> Result<http::Request<Body>, http::Error> {
        let mut request =
            http::Request::builder().method(&self.method).uri(&self.url).body(self.body.clone().into())?;
        request.headers_mut().clone_from(&self.headers);
        Ok(request)
    }
}

/// A failed attempt.
pub struct Failure {
    pub error: ApiError,
    /// The least pause before another attempt; `None` if there is no point in one.
    pub retry_after: Option<Duration>,
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self { error, retry_after: None }
    }
}

pub fn collection_path(resource: &Resource, namespace: Option<&str>) -> String {
    let gvk = &resource.gvk;
    let mut segments = if gvk.group == kind::CORE { vec!["api"] } else { vec!["apis", &gvk.group] };
    segments.push(&gvk.version);
    if let Some(namespace) = namespace {
        segments.extend(["namespaces", namespace]);
    }
    segments.push(&resource.plural);
    path_of(&segments)
}

pub fn path_of(segments: &[&str]) -> String {
    segments.iter().map(|segment| format!("/{}", utf8_percent_encode(segment, ESCAPED_IN_URLS))).collect()
}

/// The verb and the URL, without the `continue` token, which is long and tells a reader nothing. kube escapes other
/// characters than masking expects, so each part is escaped anew.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(shown) = &self.shown {
            return write!(f, "{} {shown}", self.method);
        }
        let escape = |part: &str| {
            utf8_percent_encode(&percent_decode_str(part).decode_utf8_lossy(), ESCAPED_IN_URLS).to_string()
        };
        let (path, query) = self.url.split_once('?').unwrap_or((&self.url, ""));
        write!(f, "{} {}", self.method, Vec::from_iter(path.split('/').map(escape)).join("/"))?;
        for (index, (name, value)) in query.split('&').filter_map(|pair| pair.split_once('=')).enumerate() {
            let value = if name == "continue" { "...".into() } else { escape(&value.replace('+', " ")) };
            write!(f, "{}{name}={value}", if index == 0 { '?' } else { '&' })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use kube::api::{DeleteParams, ListParams};

    use super::*;

    #[test]
    fn the_log_escapes_names_as_masking_expects() {
        let pods = Resource::pods();
        let delete = Request::new(&pods, None, |pods| pods.delete("p@ss w", &DeleteParams::default()));
        assert_eq!(delete.unwrap().to_string(), "DELETE /api/v1/pods/p%40ss%20w");
        let list = Request::new(&pods, None, |pods| pods.list(&ListParams::default().fields("a=p+s w")));
        assert_eq!(list.unwrap().to_string(), "GET /api/v1/pods?fieldSelector=a%3Dp%2Bs%20w");
    }
}
