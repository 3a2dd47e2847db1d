//! The Pods of one namespace as a Service sees them: those that run now, and those that the plan brings.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use crate::health;
use crate::kinds::conditions::condition;
use crate::kinds::pod::{Pod, Port};
use crate::kinds::workload::{self, Workload};
use crate::model::ObjectId;
use crate::model::kind::DEPLOYMENT;
use crate::plan::effects::workloads::{Pods, RunningPod, WorkloadChange};
use crate::plan::effects::{Workloads, World};

pub type Labels = BTreeMap<String, String>;

/// A Pod, or all that a template stands for.
pub struct Backend<'a> {
    pub owner: Option<&'a WorkloadChange>,
    pub labels: Labels,
    pub ports: Vec<Port>,
    pub pods: i64,
    pub state: BackendState,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BackendState {
    /// The kubelet says so.
    Serving,
    /// Nothing speaks against it: it is starting, or its Pods cannot be seen.
    Presumed,
    Failing,
    /// It comes with the plan.
    New,
}

impl Backend<'_> {
    pub fn serves_now(&self) -> bool {
        matches!(self.state, BackendState::Serving | BackendState::Presumed)
    }

    /// Whether it declares a port, or has a probe on it.
    pub fn names(&self, port: i64) -> bool {
        self.ports.iter().any(|it| it.number == port)
    }
}

#[derive(Default)]
pub struct Backends<'a> {
    all: Vec<Backend<'a>>,
    by_label: HashMap<(String, String), Vec<usize>>,
    /// The workloads that have a Pod to lose.
    pub serving: HashSet<&'a ObjectId>,
}

impl<'a> Backends<'a> {
    /// Those in the namespace of `neighbour`, but for the Pods of Jobs. Without `pods`, templates stand in for them.
    pub fn new(world: &World, workloads: &'a Workloads, neighbour: &ObjectId, pods: Option<&Pods>) -> Self {
        let mut this = Self::default();
        for pod in pods.iter().flat_map(|pods| &pods.all).filter(|pod| pod.stays() && Pod(&pod.body).always_restarts())
        {
            let view = Pod(&pod.body);
            let state = if health::is_failing(&pod.body, world.inputs.observed.read_at) {
                BackendState::Failing
            } else if view.has_running_container() {
                BackendState::Serving
            } else {
                BackendState::Presumed
            };
            let owner = workloads.owner_of(pod);
            this.add(Backend { owner, labels: view.labels(), ports: view.ports(), pods: 1, state });
        }
        for workload in workloads.beside(neighbour).filter(|it| it.runs_until_stopped()) {
            let own = Vec::from_iter(pods.iter().flat_map(|pods| pods.of(&workload.id)).filter(|pod| pod.stays()));
            if let Some(before) = workload.before.as_deref()
                && own.is_empty()
                && workload.pods_before() > 0
                && !(pods.is_some() && cannot_create_pods(&workload.id, before))
            {
                this.add(of_template(Some(workload), before, workload.pods_before(), BackendState::Presumed));
            }
            if workload.pods_after() <= 0 {
                continue;
            }
            let Some(after) = workload.after.as_deref() else { continue };
            for labels in labels_afterwards(workload, after, &own) {
                this.add(Backend { labels, ..of_template(Some(workload), after, 0, BackendState::New) });
            }
        }
        // The sets that this one needs are ready before it begins.
        for desired in world.inputs.stack.earlier.templates().flat_map(|all| all.ordinary()) {
            let id = desired.id();
            if id.namespace == neighbour.namespace
                && workload::keeps_pods_running(&id.kind)
                && workload::pod_count(&id.kind, &desired.body) > 0
            {
                this.add(of_template(None, &desired.body, 0, BackendState::New));
            }
        }
        this
    }

    fn add(&mut self, backend: Backend<'a>) {
        for (key, value) in &backend.labels {
            self.by_label.entry((key.clone(), value.clone())).or_default().push(self.all.len());
        }
        if backend.serves_now() {
            self.serving.extend(backend.owner.map(|owner| &owner.id));
        }
        self.all.push(backend);
    }

    /// An empty selector matches none.
    pub fn matching(&self, selector: &Labels) -> Vec<&Backend<'a>> {
        let having = |(key, value): (&String, &String)| self.by_label.get(&(key.clone(), value.clone()));
        let fewest = selector.iter().map(having).min_by_key(|indexes| indexes.map_or(0, Vec::len)).flatten();
        fewest.into_iter().flatten().map(|index| &self.all[*index]).filter(|it| selects(selector, &it.labels)).collect()
    }
}

pub fn selects(selector: &Labels, labels: &Labels) -> bool {
    selector.iter().all(|(key, value)| labels.get(key) == Some(value))
}

fn of_template<'a>(owner: Option<&'a WorkloadChange>, object: &Value, pods: i64, state: BackendState) -> Backend<'a> {
    let pod = Workload(object).pod();
    Backend { owner, labels: pod.labels(), ports: pod.ports(), pods, state }
}

/// For a workload with no Pod. Only a Deployment writes its status before it has tried.
fn cannot_create_pods(id: &ObjectId, object: &Value) -> bool {
    let has_failed = condition(object, "ReplicaFailure").is_some();
    if id.kind == DEPLOYMENT { has_failed } else { object["status"]["observedGeneration"].is_i64() }
}

/// A new Pod gets those labels again that controllers have added to the one before it.
fn labels_afterwards(workload: &WorkloadChange, after: &Value, pods: &[&RunningPod]) -> BTreeSet<Labels> {
    let old = workload.before.as_deref().map(|before| Workload(before).pod().labels()).unwrap_or_default();
    let new = Workload(after).pod().labels();
    let mut all = BTreeSet::from([new.clone()]);
    for pod in pods {
        let mut labels = pod.live.meta.labels.clone();
        labels.retain(|key, _| !old.contains_key(key));
        labels.extend(new.clone());
        all.insert(labels);
    }
    all
}
