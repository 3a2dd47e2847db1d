//! The set's workloads on either side of a plan, and the Pods that run now.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use super::world::{Hidden, StepIndex, World};
use crate::kinds::workload::{self, Workload};
use crate::model::kind::{DEPLOYMENT, POD, REPLICATION_CONTROLLER, ROLLOUT};
use crate::model::{Live, ObjectId, Selector, json};

pub struct WorkloadChange {
    pub id: ObjectId,
    pub step: Option<StepIndex>,
    pub before: Option<Rc<Value>>,
    pub after: Option<Rc<Value>>,
    /// It is deleted with its Pods, for good or to be created again.
    pub is_deleted: bool,
    selector: Option<Selector>,
}

pub struct RunningPod {
    pub live: Live,
    pub body: Value,
}

type Pods = Result<Rc<[RunningPod]>, Hidden>;

/// Those in the namespaces where the plan does anything.
pub struct Workloads {
    pub all: Vec<WorkloadChange>,
    pods: RefCell<HashMap<String, Pods>>,
}

impl Workloads {
    pub fn of(world: &World) -> Self {
        let mut all = Vec::new();
        for it in world.transitions(workload::makes_pods) {
            let change = WorkloadChange::new(&it.step.target.id, it.before.map(Rc::new), it.after.map(Rc::new));
            let is_deleted = it.step.operation.deleted().is_some();
            all.push(WorkloadChange { step: Some(it.index), is_deleted, ..change });
        }
        let namespaces: HashSet<_> = world.steps.iter().map(|step| &step.target.id.namespace).collect();
        for live in world.inputs.observed.live_members() {
            let id = &live.id;
            if workload::makes_pods(&id.kind) && namespaces.contains(&id.namespace) && world.step_of(id).is_none() {
                let body = Some(Rc::new(live.body()));
                all.push(WorkloadChange::new(id, body.clone(), body));
            }
        }
        Self { all, pods: RefCell::default() }
    }

    pub fn beside(&self, id: &ObjectId) -> impl Iterator<Item = &WorkloadChange> {
        self.all.iter().filter(|workload| workload.id.namespace == id.namespace)
    }

    /// The Pods in an object's namespace that have not ended and are not being deleted.
    pub fn pods_beside(&self, world: &World, id: &ObjectId) -> Pods {
        let namespace = id.namespace.clone().unwrap_or_default();
        let read = || {
            let pods = world.list(POD, Some(&namespace))?.into_iter().filter(|live| !live.is_terminating());
            let pods = pods.map(|live| RunningPod { live: live.clone(), body: live.body() });
            Ok(pods.filter(|pod| !workload::has_finished(&pod.live.id.kind, &pod.body)).collect())
        };
        self.pods.borrow_mut().entry(namespace.clone()).or_insert_with(read).clone()
    }

    pub fn owner_of(&self, pod: &RunningPod) -> Option<&WorkloadChange> {
        let is_its_own = |workload: &&WorkloadChange| match &workload.selector {
            // A Pod with the right labels may have been made by hand.
            Some(selector) => selector.matches(&pod.live.meta.labels) && !pod.live.meta.owner_references.is_empty(),
            None => workload.id == pod.live.id,
        };
        self.all.iter().filter(|workload| workload.id.namespace == pod.live.id.namespace).find(is_its_own)
    }
}

impl WorkloadChange {
    fn new(id: &ObjectId, before: Option<Rc<Value>>, after: Option<Rc<Value>>) -> Self {
        let selector =
            before.as_ref().map(|before| &before["spec"]["selector"]).and_then(|selector| match id.kind.to_ref() {
                REPLICATION_CONTROLLER => Selector::from_json(&serde_json::json!({"matchLabels": selector})).ok(),
                _ => Selector::from_json(selector).ok(),
            });
        Self { id: id.clone(), step: None, before, after, is_deleted: false, selector }
    }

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
        let old = workload::held_back(&self.id.kind, before);
        let new = workload::held_back(&self.id.kind, after);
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

    /// Whether a rollout stops every old Pod before a new one is ready.
    pub fn rolls_all_at_once(&self) -> bool {
        let Some(after) = &self.after else { return false };
        let spec = &after["spec"];
        let pods = self.pods_after();
        let limit = match self.id.kind.to_ref() {
            DEPLOYMENT if Workload(after).recreates() => pods,
            DEPLOYMENT => share_of(pods, &spec["strategy"]["rollingUpdate"]["maxUnavailable"]).unwrap_or(0),
            ROLLOUT => 0,
            _ => share_of(pods, &spec["updateStrategy"]["rollingUpdate"]["maxUnavailable"]).unwrap_or(1),
        };
        self.rolling() > 0 && self.renews_all_pods() && limit >= pods
    }
}

/// A number, or a percentage that is rounded down.
fn share_of(all: i64, amount: &Value) -> Option<i64> {
    let percent = json::text(amount).strip_suffix('%').and_then(|text| text.parse::<i64>().ok());
    amount.as_i64().or(percent.map(|percent| all.saturating_mul(percent) / 100))
}
