//! `--logs`: all lines of awaited Jobs, as they come.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::StreamExt;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::logs::{fit_to_show, why_unreadable, with_secrets_of_pod};
use crate::cluster::{LogRange, WatchEvent};
use crate::health;
use crate::kinds::references;
use crate::model::{ApiError, Container, Live, ObjectId, Query, Resource, Secrets};
use crate::sync::{Event, RunContext};

const LINES_PER_CONTAINER: usize = 10_000;
const CONTAINERS_AT_ONCE: usize = 16;
/// How long the last lines may take once the wait is over.
const DRAIN: Duration = Duration::from_secs(3);

/// Dropping it ends every stream.
pub struct LogStreams {
    tasks: JoinSet<()>,
    shared: Arc<Shared>,
}

struct Shared {
    context: RunContext,
    secrets: Secrets,
    /// The UIDs of the Jobs and Pods.
    awaited: HashSet<String>,
    slots: Semaphore,
    wait_is_over: CancellationToken,
    has_complained: AtomicBool,
}

impl LogStreams {
    /// `awaited` are Jobs and Pods.
    pub fn start(context: &RunContext, awaited: &[&Live]) -> Self {
        let shared = Arc::new(Shared {
            context: context.clone(),
            secrets: context.secrets.line_by_line(),
            awaited: awaited.iter().map(|live| live.meta.uid.clone()).collect(),
            slots: Semaphore::new(CONTAINERS_AT_ONCE),
            wait_is_over: CancellationToken::new(),
            has_complained: false.into(),
        });
        let scopes = awaited.iter().map(|live| (&live.id.namespace, (!live.id.kind.is_job()).then_some(&live.id.name)));
        let mut tasks = JoinSet::new();
        for (namespace, pod) in BTreeSet::from_iter(scopes) {
            let pods = Query::new(&Resource::pods(), namespace.as_deref());
            let pods = match pod {
                Some(name) => pods.field("metadata.name", name),
                None => pods.labels("job-name"),
            };
            tasks.spawn(follow_pods(shared.clone(), pods));
        }
        Self { tasks, shared }
    }

    /// Comes before any cleanup, which would take the logs with it.
    pub async fn finish(self) {
        self.shared.wait_is_over.cancel();
        let _ = timeout(DRAIN, self.tasks.join_all()).await;
    }
}

async fn follow_pods(shared: Arc<Shared>, query: Query) {
    let mut begun = HashSet::new();
    let mut streams = JoinSet::new();
    let mut follow = |pod: &Live| {
        let mut uids = pod.meta.owner_references.iter().map(|owner| &owner.uid).chain([&pod.meta.uid]);
        if uids.any(|uid| shared.awaited.contains(uid)) {
            for (container, restarts) in health::started_containers(&pod.body()) {
                if begun.insert((container.clone(), restarts)) {
                    streams.spawn(follow_container(shared.clone(), container, references::secrets_in(&pod.body())));
                }
            }
        }
    };
    let cluster = &shared.context.cluster;
    let mut events = pin!(cluster.watch(query.clone(), None).take_until(shared.wait_is_over.cancelled()));
    while let Some(event) = events.next().await {
        let pods = match event {
            Ok(WatchEvent::All(pods)) => pods,
            Ok(WatchEvent::Changed(pod)) => vec![pod],
            Ok(WatchEvent::Deleted(_)) => continue,
            Err(error) => {
                shared.complain(&error);
                continue;
            }
        };
        for pod in &pods {
            follow(pod);
        }
    }
    // The end of a short Job may be seen before the start of its Pod.
    shared.wait_is_over.cancelled().await;
    for pod in cluster.best_effort().list(&query).await.unwrap_or_default() {
        follow(&pod);
    }
    streams.join_all().await;
}

async fn follow_container(shared: Arc<Shared>, container: Container, given: BTreeSet<ObjectId>) {
    let _slot = shared.slots.acquire().await;
    let context = &shared.context;
    let mut left = LINES_PER_CONTAINER;
    let name = format!("{}/{}", container.pod, container.name);
    let secrets = match with_secrets_of_pod(context, &shared.secrets, &given).await {
        Ok(secrets) => secrets,
        Err(why) => return context.emit(Event::Note(format!("no logs of {name}: {why}"))),
    };
    let pass_on = |text: &str| {
        if left == 0 {
            context
                .emit(Event::Note(format!("{name} printed more than {LINES_PER_CONTAINER} lines; no more are shown")));
            return ControlFlow::Break(());
        }
        left -= 1;
        for line in fit_to_show(text, &secrets) {
            context.emit(Event::Note(format!("{name} | {line}")));
        }
        ControlFlow::Continue(())
    };
    if let Err(error) = context.cluster.read_logs(&container, LogRange::Follow, pass_on).await {
        shared.complain(&error);
    }
}

impl Shared {
    fn complain(&self, error: &ApiError) {
        if *error != ApiError::Stopped && !self.has_complained.swap(true, Ordering::Relaxed) {
            let why = why_unreadable(error, &self.secrets);
            self.context.emit(Event::Note(format!("cannot stream all logs: {why}")));
        }
    }
}
