//! `SetRun` as code uses it. The cluster here is a stub that has nothing and accepts everything.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::{Method, Request, Response};
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Entry, Fault, Intent, Journal, Planned, RunContext, SetHeader, SetRun, Settings};
use crate::cluster::{self, Cluster, Connection};
use crate::model::{Change, Code, Manifest, Outcome, Rendered, SetId};
use crate::plan::{Goal, Options, resolve};

const TIMEOUT: Duration = Duration::from_secs(60);

/// The method and URL of each request so far.
type Requests = Arc<Mutex<Vec<String>>>;

struct Unrecorded;

impl Journal for Unrecorded {
    fn wants_empty_plan(&self) -> bool {
        false
    }

    fn last_run(&self, _: bool) -> Option<crate::plan::LastRun> {
        None
    }

    async fn prepare(&mut self, _: &RunContext) {}
    async fn begin(&mut self, _: &RunContext, _: Entry<'_>) {}
    async fn end(&mut self, _: &RunContext, _: &[Change], _: &Result<(), Fault>) {}
}

fn stub_cluster() -> (Cluster, Requests) {
    let requests = Requests::default();
    let log = requests.clone();
    let service = tower::service_fn(move |request: Request<Body>| {
        log.lock().unwrap().push(format!("{} {}", request.method(), request.uri()));
        async move {
            let (status, body) = answer(request).await;
            Response::builder().status(status).body(Body::from(body.to_string().into_bytes()))
        }
    });
    let client = kube::Client::new(service, "a");
    let connection = Connection {
        client,
        login: Default::default(),
        context: "stub".into(),
        kube_context: Default::default(),
        server: "stub".into(),
        namespace: "a".into(),
    };
    let settings =
        cluster::Settings { concurrency: 4, timeout: TIMEOUT, stop: CancellationToken::new(), notify: Box::new(drop) };
    (Cluster::new(&connection, settings), requests)
}

async fn answer(request: Request<Body>) -> (u16, Value) {
    let config_maps = json!({"resource": "configmaps", "responseKind": {"kind": "ConfigMap"}, "scope": "Namespaced", "verbs": ["list", "delete"]});
    let groups = |items: Value| json!({"kind": "APIGroupDiscoveryList", "items": items});
    match (request.method(), request.uri().path()) {
        (&Method::GET, "/api") => {
            (200, groups(json!([{"metadata": {}, "versions": [{"version": "v1", "resources": [config_maps]}]}])))
        }
        (&Method::GET, "/apis") => (200, groups(json!([]))),
        (&Method::GET, path) if path.ends_with("/a") || path.ends_with("/configmaps") => (200, json!({"metadata": {}})),
        (&Method::POST | &Method::PATCH, _) => {
            (200, serde_json::from_slice(&request.into_body().collect().await.unwrap().to_bytes()).unwrap())
        }
        (_, path) => (404, json!({"message": format!("{path:?} not found")})),
    }
}

/// A run whose template is one ConfigMap with the set's name, as it comes back from being stored.
async fn set_run(cluster: &Cluster, name: &str, namespace: &str) -> (SetRun, Planned) {
    let manifest = Manifest::from_json(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}));
    let stored = serde_json::to_string(&Rendered { manifests: vec![manifest], ..Rendered::default() }).unwrap();
    let set = SetId { name: name.into(), namespace: namespace.into() };
    let header = SetHeader::read(cluster, &set).await.unwrap();
    let settings = Settings { timeout: TIMEOUT, logs: false, force_finalizers: false, pods_run: true };
    let goal = Goal::Sync(resolve(serde_json::from_str(&stored).unwrap(), &set, &header.discovery).unwrap()).into();
    let intent = Intent {
        set: set.clone(),
        goal,
        options: Options::default(),
        previous: None,
        render_again: None,
        stack: Default::default(),
    };
    let listener = Arc::new(drop);
    let context = RunContext {
        cluster: cluster.clone(),
        set,
        secrets: Arc::default(),
        registry: Default::default(),
        settings,
        listener,
    };
    SetRun::plan(context, header, intent).await.unwrap()
}

fn count(requests: &Requests, wanted: impl Fn(&str) -> bool) -> usize {
    requests.lock().unwrap().iter().filter(|request| wanted(request)).count()
}

fn is_write(request: &str) -> bool {
    !request.starts_with("GET") && !request.contains("dryRun=All")
}

#[tokio::test(flavor = "multi_thread")]
async fn many_runs_go_at_once_and_share_the_discovery_of_their_cluster() {
    let clusters = [stub_cluster(), stub_cluster()];
    let mut runs = Vec::new();
    for (cluster, name) in [(0, "certs"), (0, "shop"), (1, "shop")] {
        let (run, planned) = set_run(&clusters[cluster].0, name, "a").await;
        runs.push((name, planned, run));
    }
    for (_, requests) in &clusters {
        assert_eq!((count(requests, |request| request == "GET /api"), count(requests, is_write)), (1, 0));
    }
    let mut tasks = Vec::new();
    for (name, mut planned, mut run) in runs {
        tasks.push(tokio::spawn(async move {
            run.execute(&mut planned, &mut Unrecorded, async |_, _| Err(Fault::Stopped)).await.unwrap();
            run.unlock().await;
            let outcomes =
                Vec::from_iter(run.changes(&planned).into_iter().map(|change| (change.id.name, change.outcome)));
            assert_eq!(outcomes, [(name.to_owned(), Outcome::Done)]);
        }));
    }
    futures::future::try_join_all(tasks).await.unwrap();
    let applies =
        |request: &str| is_write(request) && request.contains("/configmaps/") && !request.contains("/kubeplan.");
    assert_eq!(clusters.map(|(_, requests)| count(&requests, applies)), [2, 1]);
}

#[tokio::test]
async fn a_plan_with_errors_is_not_executed_whoever_calls() {
    let (cluster, requests) = stub_cluster();
    let (mut run, mut planned) = set_run(&cluster, "shop", "missing").await;
    let Err(Fault::Failed(problems)) = run.execute(&mut planned, &mut Unrecorded, async |_, _| Ok(())).await else {
        panic!("it ran")
    };
    assert_eq!((problems.0[0].code, count(&requests, is_write)), (Code::NamespaceMissing, 0));
}
