//! The Pods behind a wait, kept up to date by one watch for each namespace.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use futures::future::join_all;
use futures::stream::{self, BoxStream, SelectAll};
use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::cluster::{Cluster, WatchEvent};
use crate::health::stability::PodState;
use crate::kinds::controller;
use crate::model::{ApiError, ObjectId, Query};

const POLL: Duration = Duration::from_secs(1);

type Namespace = Option<String>;
type Watch = BoxStream<'static, (Namespace, Result<WatchEvent, ApiError>)>;

#[derive(Default)]
pub struct PodWatch {
    /// The lock is never taken. It lets the Pods be read across an `await`.
    watches: Mutex<SelectAll<Watch>>,
    pods: HashMap<ObjectId, PodState>,
    /// The Pods of each object that may stand for them in a template.
    by_workload: HashMap<ObjectId, BTreeSet<ObjectId>>,
    /// The namespaces whose Pods are unknown, and why.
    pub hidden: BTreeMap<Namespace, ApiError>,
}

impl PodWatch {
    /// Ends when each query has been listed, or has failed.
    pub async fn open(cluster: &Cluster, queries: Vec<Query>) -> Self {
        let open = async |query: Query| {
            let namespace = query.namespace.clone();
            watch_or_poll(cluster.clone(), query)
                .map(move |event| (namespace.clone(), event))
                .boxed()
                .into_future()
                .await
        };
        let mut this = Self::default();
        for (list, watch) in join_all(queries.into_iter().map(open)).await {
            if let Some((namespace, event)) = list {
                this.record(namespace, event);
            }
            this.watches.get_mut().push(watch);
        }
        this
    }

    pub fn all(&self) -> impl Iterator<Item = &PodState> {
        self.pods.values()
    }

    pub fn of(&self, workload: &ObjectId) -> Vec<&PodState> {
        self.by_workload.get(workload).into_iter().flatten().filter_map(|id| self.pods.get(id)).collect()
    }

    /// The workloads whose Pods have changed. With no watch left, it never ends.
    pub async fn next(&mut self) -> Vec<ObjectId> {
        match self.watches.get_mut().next().await {
            Some((namespace, event)) => self.record(namespace, event),
            None => std::future::pending().await,
        }
    }

    /// Keeps up with the Pods until it is dropped.
    pub async fn follow(&mut self) {
        loop {
            self.next().await;
        }
    }

    /// Returns the workloads whose Pods have changed.
    fn record(&mut self, namespace: Namespace, event: Result<WatchEvent, ApiError>) -> Vec<ObjectId> {
        let in_namespace = || self.pods.keys().filter(|id| id.namespace == namespace).cloned().collect();
        let (outdated, present): (Vec<_>, _) = match event {
            Ok(WatchEvent::Changed(pod)) => (vec![pod.id.clone()], vec![pod]),
            Ok(WatchEvent::Deleted(pod)) => (vec![pod.id.clone()], Vec::new()),
            Ok(WatchEvent::All(pods)) => (in_namespace(), pods),
            Err(error) => {
                let outdated = in_namespace();
                self.hidden.insert(namespace, error);
                (outdated, Vec::new())
            }
        };
        let mut changed = Vec::new();
        for pod in outdated.iter().filter_map(|id| self.pods.remove(id)) {
            for workload in controller::workloads_of(&pod.live) {
                self.by_workload.entry(workload.clone()).or_default().remove(&pod.live.id);
                changed.push(workload);
            }
        }
        for pod in present {
            for workload in controller::workloads_of(&pod) {
                self.by_workload.entry(workload.clone()).or_default().insert(pod.id.clone());
                changed.push(workload);
            }
            self.pods.insert(pod.id.clone(), PodState::new(pod));
        }
        changed.sort();
        changed.dedup();
        changed
    }
}

/// A user may have the right to list Pods, and none to watch them.
fn watch_or_poll(cluster: Cluster, query: Query) -> impl Stream<Item = Result<WatchEvent, ApiError>> {
    let mut has_listed = false;
    cluster.watch(query.clone(), None).flat_map(move |event| match event {
        Err(error) if error.is_forbidden() && has_listed => {
            let list = async |(cluster, query): (Cluster, Query)| {
                sleep(POLL).await;
                Some((cluster.list(&query).await.map(WatchEvent::All), (cluster, query)))
            };
            stream::unfold((cluster.clone(), query.clone()), list).boxed()
        }
        event => {
            has_listed = true;
            stream::iter([event]).boxed()
        }
    })
}
