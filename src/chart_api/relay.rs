//! The cluster as Helm sees it: a read-only server on loopback. It answers discovery itself, with kinds added, and
//! passes on only a chart's `lookup` calls, each once.

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};
use bytes::Bytes;
use futures::future::join_all;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Method, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::OnceCell;
use tokio::task::JoinSet;

use super::capabilities::Capabilities;
use crate::cluster::Cluster;
use crate::kinds::secret;
use crate::model::{ApiError, Discovery, GroupKind, ObjectId, PART_OF, Resource, digest, json, kind, random};
use crate::plan::{self, EarlierSets};
use crate::template::{ChartView, LookedUpSecrets, Question};

/// The group in which a chart looks up what it has to say to kubeplan.
const MESSAGES: &str = "helm.kubeplan.dev";
const JSON: &str = "application/json";

/// It serves until it is stopped or dropped.
pub struct Relay {
    state: Arc<RelayState>,
    port: u16,
    server: Mutex<JoinSet<()>>,
}

struct RelayState {
    cluster: Cluster,
    discovery: Discovery,
    capabilities: Arc<Capabilities>,
    /// A `lookup` that the user has no right to finds nothing, instead of failing.
    ignores_forbidden: bool,
    forbidden_kinds: Mutex<BTreeSet<GroupKind>>,
    /// A `lookup` sees what these sets apply, since that comes before the chart's own objects.
    earlier: EarlierSets,
    secrets: Mutex<LookedUpSecrets>,
    /// By their tokens.
    helm_runs: Mutex<HashMap<String, Arc<HelmRun>>>,
    /// All renderings get the same answer, so they differ only where a chart makes something up.
    answers: Mutex<HashMap<Lookup, Arc<OnceCell<Answer>>>>,
}

struct HelmRun {
    view: ChartView,
    capabilities: Arc<Capabilities>,
    /// The parts of a message whose end is yet to come.
    message: Mutex<String>,
}

/// A kind, a namespace and a name.
type Lookup = (Resource, Option<String>, Option<String>);

/// `None` if there is no such object.
type Answer = Result<Option<Bytes>, ApiError>;

impl Relay {
    pub async fn start(
        cluster: &Cluster,
        discovery: Discovery,
        capabilities: Capabilities,
        ignores_forbidden: bool,
        earlier: EarlierSets,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let state = Arc::new(RelayState {
            cluster: cluster.clone(),
            discovery,
            capabilities: capabilities.into(),
            ignores_forbidden,
            forbidden_kinds: Mutex::default(),
            earlier,
            secrets: Mutex::default(),
            helm_runs: Mutex::default(),
            answers: Mutex::default(),
        });
        let mut server = JoinSet::new();
        server.spawn(serve(listener, state.clone()));
        Ok(Self { state, port, server: server.into() })
    }

    /// Stops serving. What it has read can still be asked for.
    pub fn stop(&self) {
        self.server.lock().abort_all();
        self.state.helm_runs.lock().clear();
    }

    pub fn discovery(&self) -> &Discovery {
        &self.state.discovery
    }

    /// Equal for clusters with the same version and kinds.
    pub fn hash_of_capabilities(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(&self.state.capabilities)
    }

    pub fn scrub(&self, text: &str) -> String {
        let secrets = self.state.secrets.lock();
        secrets.own.scrub(&secrets.of_others.scrub(text))
    }

    /// Whether the cluster would now answer one of its reads differently.
    pub async fn is_outdated(&self) -> bool {
        let answers =
            Vec::from_iter(self.state.answers.lock().iter().map(|(key, answer)| (key.clone(), answer.clone())));
        let content = |answer: &Answer| {
            let mut found: Value = serde_json::from_slice(answer.as_ref().ok()?.as_deref().unwrap_or(b"null")).ok()?;
            // That of a list changes with any object in the cluster.
            json::remove(&mut found, &["metadata", "resourceVersion"]);
            Some(found)
        };
        let differs = async |((resource, namespace, name), answer): &(Lookup, Arc<OnceCell<Answer>>)| {
            let now = self.state.cluster.read_for_chart(resource, namespace.as_deref(), name.as_deref()).await;
            answer.get().is_some_and(|before| content(before) != content(&now))
        };
        join_all(answers.iter().map(differs)).await.contains(&true)
    }

    pub fn secrets(&self) -> LookedUpSecrets {
        self.state.secrets.lock().clone()
    }

    /// Those that a chart has looked up, and the user may not read.
    pub fn forbidden_kinds(&self) -> Vec<GroupKind> {
        self.state.forbidden_kinds.lock().iter().cloned().collect()
    }

    /// A secret address for one run of Helm.
    pub fn address(&self, view: ChartView) -> io::Result<String> {
        let token = URL_SAFE_NO_PAD.encode(random::key().map_err(|problem| io::Error::other(problem.message))?);
        self.state.helm_runs.lock().insert(token.clone(), self.helm_run(view).into());
        // The token is in the path, because Helm sends credentials only over TLS.
        Ok(format!("http://{}:{}/{token}", Ipv4Addr::LOCALHOST, self.port))
    }

    /// Answers these requests as if Helm had made them. Only `view` gets the answers.
    pub async fn look_up(&self, view: ChartView, paths: &[&str]) {
        let helm_run = self.helm_run(view);
        join_all(paths.iter().map(|path| self.state.answer(&helm_run, path))).await;
    }

    fn helm_run(&self, view: ChartView) -> HelmRun {
        let mut capabilities = self.state.capabilities.clone();
        for resource in &view.added {
            Arc::make_mut(&mut capabilities).add(resource);
        }
        HelmRun { view, capabilities, message: Mutex::default() }
    }

    /// An object as a `lookup` would find it in the cluster. `None` if it does not exist.
    pub async fn read(&self, resource: &Resource, namespace: &str, name: &str) -> Answer {
        self.state.read(resource, resource.namespaced.then_some(namespace), Some(name)).await
    }
}

async fn serve(listener: TcpListener, state: Arc<RelayState>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let state = state.clone();
        let service = hyper::service::service_fn(move |request| {
            let state = state.clone();
            async move { Ok::<_, Infallible>(state.respond(request).await.map(Full::new)) }
        });
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        while connections.try_join_next().is_some() {}
    }
}

impl RelayState {
    async fn respond(&self, request: http::Request<Incoming>) -> Response<Bytes> {
        let path = request.uri().path().trim_start_matches('/');
        let (token, path) = path.split_once('/').unwrap_or((path, ""));
        let Some(helm_run) = self.helm_runs.lock().get(token).cloned() else {
            return refusal(401, "the token is wrong");
        };
        if request.method() != Method::GET {
            return refusal(405, "a chart may only read the cluster");
        }
        match segments(path).iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["version"] => response(JSON, helm_run.capabilities.version.clone()),
            [root @ ("api" | "apis")] => {
                let accept = request.headers().get(ACCEPT).and_then(|value| value.to_str().ok());
                let (content_type, groups) = helm_run.capabilities.groups(root == "api", accept.unwrap_or_default());
                response(content_type, groups.to_string())
            }
            ["apis", MESSAGES, "v1", ref rest @ ..] => helm_run.receive_message(rest),
            _ => self.answer(&helm_run, path).await,
        }
    }

    /// For a request of a `lookup`. The view is told the answer.
    async fn answer(&self, helm_run: &HelmRun, path: &str) -> Response<Bytes> {
        let response = self.route(helm_run, &Vec::from_iter(segments(path).iter().map(String::as_str))).await;
        let answer = format!("{} {}", response.status(), digest::of(response.body()));
        helm_run.view.answers.lock().insert(Question::Lookup(path.into()), answer);
        response
    }

    async fn route(&self, helm_run: &HelmRun, segments: &[&str]) -> Response<Bytes> {
        let capabilities = &helm_run.capabilities;
        let (group, version, rest) = match *segments {
            ["api", version, ref rest @ ..] => (kind::CORE, version, rest),
            ["apis", group, version, ref rest @ ..] => (group, version, rest),
            _ => return not_found(),
        };
        let (namespace, plural, name) = match *rest {
            [] if capabilities.is_down(group, version) => {
                return refusal(503, &format!("the API server of {group} does not answer"));
            }
            [] => return capabilities.resources(group, version).map_or_else(not_found, |list| document(&list)),
            [plural] => (None, plural, None),
            [plural, name] => (None, plural, Some(name)),
            ["namespaces", namespace, plural] => (Some(namespace), plural, None),
            ["namespaces", namespace, plural, name] => (Some(namespace), plural, Some(name)),
            _ => return not_found(),
        };
        let is_at_path =
            |it: &&Arc<Resource>| it.plural == plural && it.gvk.group == group && it.gvk.version == version;
        let served = self.discovery.resources.iter().find(is_at_path);
        let resource = served.or(helm_run.view.added.iter().find(is_at_path));
        helm_run.view.looked_up.lock().insert(resource.map_or(GroupKind::new(group, plural), |it| it.gvk.group_kind()));
        let Some(resource) = resource else { return not_found() };
        // The server has no such address.
        if resource.namespaced && namespace.is_none() && name.is_some() {
            return not_found();
        }
        self.look_up(&helm_run.view, resource, served.is_some(), namespace, name).await
    }

    async fn look_up(
        &self,
        view: &ChartView,
        resource: &Resource,
        is_served: bool,
        namespace: Option<&str>,
        name: Option<&str>,
    ) -> Response<Bytes> {
        let kind = resource.gvk.group_kind();
        let is_requested = |id: &ObjectId| {
            id.kind == kind && Some(&*id.name) == name && (!resource.namespaced || id.namespace.as_deref() == namespace)
        };
        if view.hidden.iter().any(is_requested) {
            return not_found();
        }
        let mut answer = if is_served { self.read(resource, namespace, name).await } else { Ok(None) };
        if let (Ok(live), Some(name)) = (&answer, name) {
            let exists = live.is_some();
            let brought = view.brought.iter().find(|it| is_requested(&it.id)).map(|it| &it.body);
            let brought = brought.filter(|body| !exists || !plan::is_left_to_others(body));
            let earlier = self.earlier.applied_to(&ObjectId::new(kind.clone(), namespace, name), exists);
            if let Some(body) = brought.or(earlier.as_deref()) {
                let mut object = live.as_ref().and_then(|live| serde_json::from_slice(live).ok()).unwrap_or_default();
                json_patch::merge(&mut object, body);
                if let Some(namespace) = namespace {
                    json::set(&mut object, &["metadata", "namespace"], namespace.into());
                }
                if brought.is_some() {
                    json::set(&mut object, &["metadata", "labels", PART_OF], view.marks.set_label().into());
                }
                answer = Ok(Some(object.to_string().into()));
            }
        }
        if answer.as_ref().is_err_and(ApiError::is_forbidden) {
            self.forbidden_kinds.lock().insert(kind.clone());
            if self.ignores_forbidden {
                let empty_list = json!({"apiVersion": "v1", "kind": "List", "items": []});
                return if name.is_some() { not_found() } else { document(&empty_list) };
            }
        }
        match answer {
            Ok(Some(body)) => match serde_json::from_slice(&body) {
                Ok(found) => {
                    self.remember_secrets(view, resource, &found);
                    document(&with_marks(view, &kind, found, name.is_none()))
                }
                Err(error) => refusal(502, &format!("the server's answer is not JSON: {error}")),
            },
            Ok(None) => not_found(),
            // Helm would take any 404 for absence.
            Err(error) => refusal(error.status().filter(|status| *status != 404).unwrap_or(503), error.message()),
        }
    }

    /// `found` is an object, or a list of them.
    fn remember_secrets(&self, view: &ChartView, resource: &Resource, found: &Value) {
        let kind = resource.gvk.group_kind();
        let LookedUpSecrets { own, of_others } = &mut *self.secrets.lock();
        for object in json::items(&found["items"]).iter().chain([found]) {
            // The items of a list do not say what they are.
            let typed = json!({"apiVersion": resource.gvk.api_version(), "kind": kind.kind, "data": object["data"]});
            let secrets = if view.marks.is_of_charts(&kind, object) { &mut *own } else { &mut *of_others };
            secrets.add_object(&if kind.is_secret() { secret::without_addresses(typed) } else { object.clone() });
        }
    }

    async fn read(&self, resource: &Resource, namespace: Option<&str>, name: Option<&str>) -> Answer {
        let lookup = (resource.clone(), namespace.map(String::from), name.map(String::from));
        let answer = self.answers.lock().entry(lookup).or_default().clone();
        answer.get_or_init(|| self.cluster.read_for_chart(resource, namespace, name)).await.clone()
    }
}

impl HelmRun {
    /// Answers `kubeplan.online` in `helpers.tpl`.
    fn receive_message(&self, path: &[&str]) -> Response<Bytes> {
        let [_, name] = path else {
            let resources = json!([{"name": "messages", "kind": "Message", "namespaced": false}]);
            return document(&json!({"apiVersion": "v1", "kind": "APIResourceList", "resources": resources}));
        };
        let (position, part) = name.split_once('.').unwrap_or_default();
        let mut message = self.message.lock();
        message.push_str(part);
        let text = if position == "last" {
            let whole = URL_SAFE.decode(std::mem::take(&mut *message));
            whole.ok().and_then(|whole| self.view.conversation.reply(&whole))
        } else {
            Some(String::new())
        };
        match text {
            Some(text) => document(&json!({"apiVersion": format!("{MESSAGES}/v1"), "kind": "Message", "text": text})),
            None => refusal(400, "this is no message of kubeplan's"),
        }
    }
}

fn segments(path: &str) -> Vec<String> {
    path.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy().into()).collect()
}

fn with_marks(view: &ChartView, kind: &GroupKind, mut found: Value, is_list: bool) -> Value {
    match found.get_mut("items") {
        Some(Value::Array(items)) if is_list => {
            for item in items {
                view.marks.add(kind, item, &view.release);
            }
            // It changes with any object in the cluster, so no two answers would be the same.
            json::remove(&mut found, &["metadata", "resourceVersion"]);
        }
        _ => view.marks.add(kind, &mut found, &view.release),
    }
    found
}

fn response(content_type: &'static str, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

fn document(body: &Value) -> Response<Bytes> {
    response(JSON, body.to_string())
}

fn refusal(code: u16, message: &str) -> Response<Bytes> {
    let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": message});
    let mut response = document(&status);
    *response.status_mut() = StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_GATEWAY);
    response
}

fn not_found() -> Response<Bytes> {
    refusal(404, "the server could not find the requested resource")
}
