//! Holds the prune of a ServiceAccount, Secret or ConfigMap back for as long as an old Pod uses it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, timeout, timeout_at};

use super::blockers::grace_left;
use super::diagnose;
use super::pods::PodWatch;
use super::ready::{DIAGNOSIS_INTERVAL, Readiness};
use super::tracked::Tracked;
use crate::health::Expectation;
use crate::kinds::{controller, rbac};
use crate::model::kind::SERVICE_ACCOUNT;
use crate::model::words::{count, some_of};
use crate::model::{Code, Found, Live, ObjectId, Problem, Problems, Query, Resource};
use crate::plan::{Inputs, Step, old_pods};
use crate::sync::{Event, Fault, RunContext};

/// In a large rollout, a look at every Pod for each event would take longer than the wait.
const PAUSE: Duration = Duration::from_millis(250);

pub struct OldPods<'a> {
    context: &'a RunContext,
    inputs: Inputs<'a>,
    pods: PodWatch,
    held: Vec<&'a Step>,
    deadline: Instant,
    next_diagnosis: Instant,
    /// What the last diagnosis found.
    troubles: Vec<(ObjectId, String)>,
}

impl<'a> OldPods<'a> {
    /// Takes those out of `steps` that have to wait. Where Pods cannot be listed, the plan waits for workloads instead.
    pub async fn using(context: &'a RunContext, inputs: Inputs<'a>, steps: &mut Vec<&'a Step>) -> Result<Self, Fault> {
        let candidates = steps.iter().filter(|step| context.settings.pods_run && old_pods::may_hold(inputs, step));
        let namespaces = BTreeSet::from_iter(candidates.map(|step| step.target.id.namespace.as_deref()));
        let queries = namespaces.into_iter().map(|namespace| Query::new(&Resource::pods(), namespace)).collect();
        let pods = PodWatch::open(&context.cluster, queries).await;
        if let Some(error) = pods.hidden.values().find(|error| !error.is_forbidden()) {
            return Err(context.fault(error.clone(), "list Pods, to see what they still use"));
        }
        let held = std::mem::take(steps);
        let deadline = context.deadline();
        let mut this =
            Self { context, inputs, pods, held, deadline, next_diagnosis: Instant::now(), troubles: Vec::new() };
        *steps = this.take_unused(&this.users());
        Ok(this)
    }

    /// The steps that may go next. `None` when none is left.
    pub async fn await_unused(&mut self) -> Result<Option<Vec<&'a Step>>, Fault> {
        while !self.held.is_empty() {
            let users = self.users();
            let unused = self.take_unused(&users);
            if !unused.is_empty() {
                return Ok(Some(unused));
            }
            let is_late = Instant::now() >= self.deadline;
            if is_late || Instant::now() >= self.next_diagnosis {
                let mut rollouts = self.rollouts(&users).await;
                rollouts.diagnose().await;
                if is_late || rollouts.has_failed() {
                    self.context.emit(Event::Waiting(Vec::new()));
                    let Problems(mut problems) = rollouts.verdict().await;
                    problems.extend(users.iter().map(|(id, pods)| self.problem(id, pods)));
                    return Err(Problems(problems).into());
                }
                self.troubles = rollouts.summaries();
                self.next_diagnosis = Instant::now() + DIAGNOSIS_INTERVAL;
            }
            let held = users.iter().map(|(id, pods)| (id.clone(), self.describe(pods)));
            self.context.emit(Event::Waiting(self.troubles.iter().cloned().chain(held).collect()));
            self.await_change().await?;
        }
        Ok(None)
    }

    /// The workloads that have yet to replace these Pods, as they are now. They tell why that takes so long.
    async fn rollouts(&self, users: &BTreeMap<ObjectId, Vec<Live>>) -> Readiness<'a> {
        let staying = users.values().flatten().filter(|pod| !pod.is_terminating());
        let owners = BTreeSet::from_iter(staying.flat_map(controller::workloads_of));
        let mut reads = Vec::new();
        for Found { target, live } in owners.iter().filter_map(|id| self.inputs.observed.labelled.get(id)) {
            if live.is_member(&self.inputs.observed.label) && reads.len() < diagnose::MOST {
                reads.push(async move {
                    let now = self.context.cluster.best_effort().get(target).await.ok()??;
                    Some(Tracked::new(target.clone(), now, Expectation::default()).updated_from(Some(live)))
                });
            }
        }
        Readiness::new(self.context, join_all(reads).await.into_iter().flatten().collect()).await
    }

    async fn await_change(&mut self) -> Result<(), Fault> {
        let hidden = self.pods.hidden.len();
        let _ = timeout_at(self.deadline.min(Instant::now() + PAUSE * 4), self.pods.next()).await;
        let _ = timeout(PAUSE, self.pods.follow()).await;
        match self.pods.hidden.values().last() {
            Some(error) if self.pods.hidden.len() > hidden => {
                Err(self.context.fault(error.clone(), "watch the old Pods"))
            }
            _ => Ok(()),
        }
    }

    /// The old Pods that use each held object.
    fn users(&self) -> BTreeMap<ObjectId, Vec<Live>> {
        let held = self.held.iter().filter(|step| old_pods::may_hold(self.inputs, step));
        old_pods::users(self.inputs, held.map(|step| &step.target.id).collect(), self.pods.all().map(|pod| &pod.live))
    }

    fn take_unused(&mut self, users: &BTreeMap<ObjectId, Vec<Live>>) -> Vec<&'a Step> {
        // An account is of no use without its roles.
        let holds_account = users.keys().any(|id| id.kind == SERVICE_ACCOUNT);
        let is_held = |id: &ObjectId| {
            users.contains_key(id) || holds_account && id.kind != SERVICE_ACCOUNT && rbac::grants_access(&id.kind)
        };
        self.held.extract_if(.., |step| !is_held(&step.target.id)).collect()
    }

    fn describe(&self, pods: &[Live]) -> String {
        let name = |pod: &Live| match grace_left(pod, self.context.cluster.now()) {
            Some(left) => format!("{} ({left} left of its grace period)", pod.id.name),
            None => pod.id.name.clone(),
        };
        format!("still used by {}: {}", count(pods.len(), "old Pod"), some_of(&Vec::from_iter(pods.iter().map(name))))
    }

    fn problem(&self, id: &ObjectId, pods: &[Live]) -> Problem {
        let message = format!("{id} is not pruned, since it is {}", self.describe(pods));
        let hint = if pods.iter().all(Live::is_terminating) {
            "it stays a member; run again when they have gone, or raise --timeout"
        } else {
            "it stays a member; run again when they have been replaced or have finished, and until then with --no-prune"
        };
        Problem::new(Code::NotReady, message).object(id).hint(hint)
    }
}
