//! The set's workloads on either side of a plan, and the Pods that run now.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use super::world::{StepIndex, Unreadable, World};
use crate::kinds::workload::{self, Workload};
use crate::kinds::{controller, references, strategy};
use crate::model::kind::POD;
use crate::model::{Live, ObjectId};

pub struct WorkloadChange {
    pub id: ObjectId,
    pub step: Option<StepIndex>,
    pub before: Option<Rc<Value>>,
    pub after: Option<Rc<Value>>,
    /// It is deleted with its Pods, for good or to be created again.
    pub is_deleted: bool,
}

pub struct RunningPod {
    pub live: Live,
    pub body: Value,
}

/// The Pods of one namespace that have not ended. Those that are being deleted are among them.
#[derive(Default)]
pub struct Pods {
    pub all: Vec<RunningPod>,
    by_workload: HashMap<ObjectId, Vec<usize>>,
    by_reference: HashMap<ObjectId, Vec<usize>>,
}

type Namespace = Option<String>;

/// Those in the namespaces where the plan does anything.
#[derive(Default)]
pub struct Workloads {
    pub all: Vec<WorkloadChange>,
    by_id: HashMap<ObjectId, usize>,
    by_namespace: HashMap<Namespace, Vec<usize>>,
    /// By what their Pods name before the plan.
    by_reference: HashMap<ObjectId, Vec<usize>>,
    with_old_pods: HashMap<Namespace, Vec<usize>>,
    pods: RefCell<HashMap<Namespace, Result<Rc<Pods>, Unreadable>>>,
}

impl Workloads {
    pub fn of(world: &World) -> Self {
        let mut this = Self::default();
        for it in world.transitions(workload::makes_pods) {
            this.add(WorkloadChange {
                id: it.step.target.id.clone(),
                step: Some(it.index),
                before: it.before.map(Rc::new),
                after: it.after.map(Rc::new),
                is_deleted: it.step.operation.deleted().is_some(),
            });
        }
        let namespaces: HashSet<_> = world.steps.iter().map(|step| &step.target.id.namespace).collect();
        for live in world.inputs.observed.live_members() {
            let id = live.id.clone();
            if workload::makes_pods(&id.kind) && namespaces.contains(&id.namespace) && world.step_of(&id).is_none() {
                let body = Some(Rc::new(live.body()));
                this.add(WorkloadChange { id, step: None, before: body.clone(), after: body, is_deleted: false });
            }
        }
        this
    }

    fn add(&mut self, workload: WorkloadChange) {
        let id = &workload.id;
        let index = self.all.len();
        self.by_id.entry(id.clone()).or_insert(index);
        self.by_namespace.entry(id.namespace.clone()).or_default().push(index);
        for named in workload.before.iter().flat_map(|it| references::all_named(it, id.namespace.as_deref())) {
            self.by_reference.entry(named).or_default().push(index);
        }
        if workload.before.as_ref().is_some_and(|it| workload::has_old_pods(&id.kind, it)) {
            self.with_old_pods.entry(id.namespace.clone()).or_default().push(index);
        }
        self.all.push(workload);
    }

    pub fn beside(&self, id: &ObjectId) -> impl Iterator<Item = &WorkloadChange> + use<'_> {
        self.by_namespace.get(&id.namespace).into_iter().flatten().map(|index| &self.all[*index])
    }

    /// Those whose Pods name an object before the plan.
    pub fn naming(&self, id: &ObjectId) -> impl Iterator<Item = &WorkloadChange> + use<'_> {
        self.by_reference.get(id).into_iter().flatten().map(|index| &self.all[*index])
    }

    /// Those whose last rollout has not finished.
    pub fn with_old_pods_beside(&self, id: &ObjectId) -> impl Iterator<Item = &WorkloadChange> + use<'_> {
        self.with_old_pods.get(&id.namespace).into_iter().flatten().map(|index| &self.all[*index])
    }

    pub fn pods_beside(&self, world: &World, id: &ObjectId) -> Result<Rc<Pods>, Unreadable> {
        let read = || Ok(Pods::new(world.list(POD, Some(id.namespace.as_deref().unwrap_or_default()))?).into());
        self.pods.borrow_mut().entry(id.namespace.clone()).or_insert_with(read).clone()
    }

    /// `None` if they cannot be listed, and in a preview, whose cluster runs no Pods.
    pub fn known_pods_beside(&self, world: &World, id: &ObjectId) -> Option<Rc<Pods>> {
        let pods = self.pods_beside(world, id).ok()?;
        if world.inputs.options.is_preview { None } else { Some(pods) }
    }

    pub fn owner_of(&self, pod: &RunningPod) -> Option<&WorkloadChange> {
        controller::workloads_of(&pod.live).iter().find_map(|id| Some(&self.all[*self.by_id.get(id)?]))
    }
}

impl Pods {
    fn new(listed: &[Live]) -> Self {
        let mut this = Self::default();
        for live in listed {
            let body = live.body();
            if workload::has_finished(&live.id.kind, &body) {
                continue;
            }
            for id in controller::workloads_of(live) {
                this.by_workload.entry(id).or_default().push(this.all.len());
            }
            for id in references::all_named(&body, live.id.namespace.as_deref()) {
                this.by_reference.entry(id).or_default().push(this.all.len());
            }
            this.all.push(RunningPod { live: live.clone(), body });
        }
        this
    }

    pub fn of(&self, workload: &ObjectId) -> impl Iterator<Item = &RunningPod> + use<'_> {
        self.by_workload.get(workload).into_iter().flatten().map(|index| &self.all[*index])
    }

    pub fn naming(&self, id: &ObjectId) -> impl Iterator<Item = &RunningPod> + use<'_> {
        self.by_reference.get(id).into_iter().flatten().map(|index| &self.all[*index])
    }
}

impl RunningPod {
    pub fn stays(&self) -> bool {
        !self.live.is_terminating()
    }
}

impl WorkloadChange {
    /// Whether its Pods run until they are stopped, unlike those of a Job.
    pub fn runs_until_stopped(&self) -> bool {
        !workload::runs_to_an_end(&self.id.kind)
    }

    /// Whether it has such Pods now.
    pub fn has_running_pods(&self) -> bool {
        self.runs_until_stopped() && self.pods_before() > 0
    }

    pub fn pods_before(&self) -> i64 {
        self.before.as_ref().map_or(0, |before| workload::pod_count(&self.id.kind, before))
    }

    /// A DaemonSet is taken to keep its nodes, and a new one to find one.
    pub fn pods_after(&self) -> i64 {
        match &self.after {
            None => 0,
            Some(_) if workload::is_per_node(&self.id.kind) && self.before.is_some() => self.pods_before(),
            Some(after) => workload::pod_count(&self.id.kind, after),
        }
    }

    pub fn changes_template(&self) -> bool {
        self.before.as_deref().map(|it| Workload(it).pod()) != self.after.as_deref().map(|it| Workload(it).pod())
    }

    /// How many of its Pods its controller replaces because of the plan.
    pub fn rolling(&self) -> i64 {
        let (Some(before), Some(after)) = (&self.before, &self.after) else { return 0 };
        let staying = self.pods_before().min(self.pods_after());
        let updated = Workload(before).counts().updated_replicas;
        let old = strategy::held_back(&self.id.kind, before);
        let new = strategy::held_back(&self.id.kind, after);
        match (self.is_deleted, self.changes_template()) {
            (true, _) => 0,
            (false, true) => (staying - new.min(staying)).max(0),
            // A rollout that a pause or a partition has held back goes on.
            (false, false) if new < old => (staying - new.min(staying) - updated).max(0),
            (false, false) => 0,
        }
    }

    /// Whether all the Pods that it has now will be gone.
    pub fn renews_all_pods(&self) -> bool {
        self.is_deleted || self.pods_before() > 0 && self.rolling() >= self.pods_before().min(self.pods_after())
    }

    /// How many Pods its rollout stops before a new one is ready.
    pub fn max_unavailable(&self) -> i64 {
        self.after.as_ref().map_or(0, |after| strategy::max_unavailable(&self.id.kind, after, self.pods_after()))
    }

    /// Whether its rollout needs room for a new Pod beside all the old ones.
    pub fn surges(&self) -> bool {
        self.rolling() > 0 && self.max_unavailable() == 0
    }

    /// Whether every Pod that it has now stops before a new one is ready, if one comes.
    pub fn stops_all_pods(&self) -> bool {
        let Some(after) = &self.after else { return true };
        // With no status, as in a preview, a DaemonSet is not taken to have a single node.
        let is_uncounted = |it: &Rc<Value>| Workload(it).counts().desired_number_scheduled.is_none();
        let has_any_number = workload::is_per_node(&self.id.kind) && self.before.as_ref().is_some_and(is_uncounted);
        let pods = if has_any_number { 100 } else { self.pods_after() };
        let is_all_at_once = strategy::max_unavailable(&self.id.kind, after, pods) >= pods;
        self.is_deleted || pods == 0 || self.rolling() > 0 && self.renews_all_pods() && is_all_at_once
    }
}
