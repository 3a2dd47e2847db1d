//! Reads and writes objects directly, as somebody other than kubeplan.
//!
//! An object is named `Kind/name`, or `Kind.group/name` where two groups have the kind.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde::Deserialize;
use serde_json::{Value, json};

use super::test::expand;
use super::{RUNTIME, comes_true, crypto, eventually};

const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                         application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

#[derive(Clone)]
pub struct Api {
    pub(super) client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    kubeconfig: Arc<Value>,
    resources: Arc<std::sync::Mutex<Vec<Resource>>>,
    /// What `$NS` stands for.
    own_namespace: String,
    namespace: String,
    manager: String,
}

#[derive(Clone)]
struct Resource {
    api_version: String,
    group: String,
    kind: String,
    plural: String,
    namespaced: bool,
}

impl Api {
    pub(super) fn new(kubeconfig: &Path, namespace: &str) -> Self {
        let mut kubeconfig: Value = serde_yaml::from_slice(&std::fs::read(kubeconfig).unwrap()).unwrap();
        kubeconfig["contexts"][0]["context"]["namespace"] = namespace.into();
        let cluster = &kubeconfig["clusters"][0]["cluster"];
        let ca = match cluster["certificate-authority"].as_str() {
            Some(file) => std::fs::read(file).unwrap(),
            None => STANDARD.decode(text(&cluster["certificate-authority-data"])).unwrap(),
        };
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&ca).map(Result::unwrap));
        let tls = rustls::ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions().unwrap();
        let tls = tls.with_root_certificates(roots).with_no_client_auth();
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_http1();
        Self {
            client: Client::builder(TokioExecutor::new()).build(connector.wrap_connector(tcp)),
            kubeconfig: kubeconfig.into(),
            resources: Arc::default(),
            own_namespace: namespace.into(),
            namespace: namespace.into(),
            manager: "someone-else".into(),
        }
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self { namespace: self.expand(namespace), ..self.clone() }
    }

    /// Writes as this field manager, rather than as `someone-else`.
    pub fn as_manager(&self, manager: &str) -> Self {
        Self { manager: manager.into(), ..self.clone() }
    }

    pub fn server(&self) -> &str {
        text(&self.kubeconfig["clusters"][0]["cluster"]["server"])
    }

    pub fn token(&self) -> &str {
        text(&self.kubeconfig["users"][0]["user"]["token"])
    }

    pub(super) fn kubeconfig_document(&self) -> Value {
        (*self.kubeconfig).clone()
    }

    /// Applies YAML documents or a JSON value, server-side and by force. Returns the last object as stored.
    #[track_caller]
    pub fn apply(&self, objects: impl Display) -> Value {
        self.write_each(objects, true)
    }

    /// Like [`Api::apply`], but with a plain POST.
    #[track_caller]
    pub fn create(&self, objects: impl Display) -> Value {
        self.write_each(objects, false)
    }

    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        self.find(object).unwrap_or_else(|| panic!("{object} does not exist in {}", self.namespace))
    }

    #[track_caller]
    pub fn find(&self, object: &str) -> Option<Value> {
        match self.request("GET", &self.path_of(object)?, None) {
            (404, _) => None,
            reply => Some(accepted(object, reply)),
        }
    }

    #[track_caller]
    pub fn exists(&self, object: &str) -> bool {
        self.find(object).is_some()
    }

    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        let path = self.path_of(kind).unwrap_or_else(|| panic!("the server has no kind {kind}"));
        items(&accepted(kind, self.request("GET", &path, None))["items"]).to_vec()
    }

    /// A merge patch, or a JSON patch if it is an array.
    #[track_caller]
    pub fn patch(&self, object: &str, patch: Value) -> Value {
        self.change("PATCH", object, "", Some(&patch))
    }

    /// Merges `status` into the object's status, as its controller would.
    #[track_caller]
    pub fn set_status(&self, object: &str, status: Value) -> Value {
        self.change("PATCH", object, "/status", Some(&json!({"status": status})))
    }

    /// Asks for the deletion, and does not wait for it.
    #[track_caller]
    pub fn delete(&self, object: &str) {
        self.change("DELETE", object, "", Some(&json!({"propagationPolicy": "Background"})));
    }

    /// Any request, as the admin. A reply that is not JSON comes as a string.
    #[must_use = "check the status"]
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> (u16, Value) {
        let content_type = match body {
            Some(Value::Array(_)) => "application/json-patch+json",
            _ if method == "PATCH" => "application/merge-patch+json",
            _ => "application/json",
        };
        self.send(method, path, ("content-type", content_type), body)
    }

    /// 29 for Kubernetes 1.29.
    pub fn minor_version(&self) -> u32 {
        self.request("GET", "/version", None).1["minor"].as_str().unwrap().parse().unwrap()
    }

    /// The aggregated discovery document at `/api` or `/apis`.
    pub fn discovery(&self, path: &str) -> Value {
        accepted(path, self.send("GET", path, ("accept", DISCOVERY), None))
    }

    #[track_caller]
    fn change(&self, method: &str, object: &str, subresource: &str, body: Option<&Value>) -> Value {
        let path = self.path_of(object).unwrap_or_else(|| panic!("the server has no kind for {object}"));
        accepted(object, self.request(method, &format!("{path}{subresource}?{}", self.manager_query()), body))
    }

    #[track_caller]
    fn write_each(&self, objects: impl Display, apply: bool) -> Value {
        let mut stored = Value::Null;
        for document in serde_yaml::Deserializer::from_str(&self.expand(&objects.to_string())) {
            let object = Value::deserialize(document).unwrap();
            if object.is_null() {
                continue;
            }
            let (kind, name) = (text(&object["kind"]), text(&object["metadata"]["name"]));
            let wanted = |resource: &Resource| resource.kind == kind && object["apiVersion"] == *resource.api_version;
            // Its CRD may have been applied a moment ago.
            eventually(&format!("the server knows {kind}"), || self.resource(wanted).is_some());
            let namespace = object["metadata"]["namespace"].as_str().unwrap_or(&self.namespace);
            let (collection, query) = (self.resource(wanted).unwrap().path(namespace), self.manager_query());
            let reply = if apply {
                let path = format!("{collection}/{}?force=true&{query}", encode(name));
                self.send("PATCH", &path, ("content-type", "application/apply-patch+yaml"), Some(&object))
            } else {
                self.request("POST", &format!("{collection}?{query}"), Some(&object))
            };
            stored = accepted(&format!("{kind}/{name}"), reply);
            if kind == "CustomResourceDefinition" {
                let group = text(&object["spec"]["group"]);
                let kind = format!("{}.{group}", text(&object["spec"]["names"]["kind"]));
                assert!(comes_true(|| self.path_of(&kind).is_some()), "{kind} was never served");
            }
        }
        stored
    }

    fn path_of(&self, object: &str) -> Option<String> {
        let object = self.expand(object);
        let (kind, name) = object.split_once('/').map_or((&*object, None), |(kind, name)| (kind, Some(name)));
        let resource = match kind.split_once('.') {
            Some((kind, group)) => self.resource(|resource| resource.kind == kind && resource.group == group),
            // Other tests may have a kind of the same name, in their own groups.
            None => self.resource(|resource| {
                let foreign = resource.group.contains("test-") && !resource.group.contains(&self.own_namespace);
                resource.kind == kind && !foreign
            }),
        };
        let collection = resource?.path(&self.namespace);
        Some(name.map_or(collection.clone(), |name| format!("{collection}/{}", encode(name))))
    }

    fn resource(&self, wanted: impl Fn(&Resource) -> bool) -> Option<Resource> {
        let known = || self.resources.lock().unwrap().iter().find(|resource| wanted(resource)).cloned();
        known().or_else(|| {
            let discovered = ["/api", "/apis"].into_iter().flat_map(|path| self.discover(path)).collect();
            *self.resources.lock().unwrap() = discovered;
            known()
        })
    }

    fn discover(&self, path: &str) -> Vec<Resource> {
        let mut resources = Vec::new();
        for group in items(&self.discovery(path)["items"]) {
            let name = text(&group["metadata"]["name"]);
            for version in items(&group["versions"]) {
                resources.extend(items(&version["resources"]).iter().map(|resource| Resource {
                    api_version: format!("{name}/{}", text(&version["version"])).trim_start_matches('/').into(),
                    group: name.into(),
                    kind: text(&resource["responseKind"]["kind"]).into(),
                    plural: text(&resource["resource"]).into(),
                    namespaced: resource["scope"] == "Namespaced",
                }));
            }
        }
        resources
    }

    fn send(&self, method: &str, path: &str, header: (&str, &str), body: Option<&Value>) -> (u16, Value) {
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{}{}", self.server(), self.expand(path)))
            .header("authorization", format!("Bearer {}", self.token()))
            .header(header.0, header.1)
            .body(body.map(|body| self.expand(&body.to_string())).unwrap_or_default().into());
        RUNTIME.block_on(async {
            let response = self.client.request(request.unwrap()).await.expect("the sandbox does not answer");
            let status = response.status().as_u16();
            let bytes = response.collect().await.unwrap().to_bytes();
            (status, serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into()))
        })
    }

    fn manager_query(&self) -> String {
        format!("fieldManager={}", encode(&self.manager))
    }

    fn expand(&self, text: &str) -> String {
        expand(text, &self.own_namespace)
    }
}

impl Resource {
    fn path(&self, namespace: &str) -> String {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let scope = if self.namespaced { format!("/namespaces/{namespace}") } else { String::new() };
        format!("/{root}/{}{scope}/{}", self.api_version, self.plural)
    }
}

#[track_caller]
fn accepted(what: &str, (status, reply): (u16, Value)) -> Value {
    assert!(status < 300, "{what}: the server answered {status}: {}", reply.get("message").unwrap_or(&reply));
    reply
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
