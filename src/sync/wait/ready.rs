//! Waits for members to be ready.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;

use super::diagnose;
use super::follow::{Follower, Seen, WaitEvent};
use crate::health::{self, Expectation, Health};
use crate::kinds::workload;
use crate::model::words::some_of;
use crate::model::{Code, Gvk, Live, ObjectId, Problem, Problems, Target};
use crate::sync::{Event, Fault, RunContext};

const DIAGNOSIS_INTERVAL: Duration = Duration::from_secs(4);

pub struct Tracked {
    pub target: Target,
    pub health: Health,
    /// What lies behind a health that is not ready: a Pod, a container, an Event.
    pub causes: Vec<String>,
    live: Live,
    expectation: Expectation,
}

impl Tracked {
    pub fn new(target: Target, live: Live, expectation: Expectation) -> Self {
        Self { target, live, health: Health::Ready, causes: Vec::new(), expectation }
    }

    pub fn reason(&self) -> Option<&str> {
        match &self.health {
            Health::Ready => None,
            Health::Pending(reason) | Health::Failed(reason) => Some(reason),
        }
    }

    fn assess(&mut self, context: &RunContext) {
        self.health =
            match health::health(&self.target.id.kind, &self.live.body(), self.expectation, context.cluster.now()) {
                Health::Pending(reason) => Health::Pending(context.secrets.scrub(&reason)),
                Health::Failed(reason) => Health::Failed(context.secrets.scrub(&reason)),
                Health::Ready => {
                    self.causes.clear();
                    Health::Ready
                }
            };
    }

    fn see(&mut self, seen: Seen, context: &RunContext) {
        let (state, is_gone) = match seen {
            Seen::Present(live) => (Some(live), false),
            Seen::Gone(last) => (last, true),
        };
        if let Some(live) = state {
            self.live = live;
            self.assess(context);
        }
        if is_gone && matches!(self.health, Health::Pending(_)) {
            self.health = Health::Failed("it was deleted, or left the set, before it was seen to be ready".into());
        }
    }

    async fn diagnose(&mut self, context: &RunContext) {
        let diagnosis = diagnose::diagnose(context, &self.live).await;
        self.causes = diagnosis.causes;
        self.expectation.binds_late |= diagnosis.binds_late;
        // Some verdicts change with time alone.
        if !self.has_failed() {
            self.assess(context);
        }
        if diagnosis.pods_can_never_start && !self.has_failed() {
            self.health = Health::Failed("its Pods can never start".into());
        }
    }

    fn is_waiting(&self) -> bool {
        self.health != Health::Ready
    }

    fn has_failed(&self) -> bool {
        matches!(self.health, Health::Failed(_))
    }

    fn details(&self) -> Vec<&str> {
        self.reason().into_iter().chain(self.causes.iter().map(String::as_str)).collect()
    }
}

pub struct Readiness<'a> {
    context: &'a RunContext,
    tracked: BTreeMap<ObjectId, Tracked>,
}

impl<'a> Readiness<'a> {
    /// Judges each object by its known state.
    pub async fn new(context: &'a RunContext, objects: Vec<Tracked>) -> Self {
        let mut promises: HashMap<Gvk, bool> = HashMap::new();
        let mut tracked = BTreeMap::new();
        for mut one in objects {
            let resource = one.target.resource.clone();
            if !one.target.id.kind.is_built_in() {
                one.expectation.reports_status = match promises.get(&resource.gvk) {
                    Some(known) => *known,
                    None => diagnose::promises_status(context, &resource).await,
                };
                promises.insert(resource.gvk.clone(), one.expectation.reports_status);
            }
            one.expectation.binds_late = diagnose::binds_late(context, &one.live).await;
            one.assess(context);
            tracked.insert(one.target.id.clone(), one);
        }
        Self { context, tracked }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Tracked> {
        self.tracked.values()
    }

    pub fn health(&self, id: &ObjectId) -> Option<&Health> {
        self.tracked.get(id).map(|one| &one.health)
    }

    /// Each object that is not ready, and why.
    pub fn summaries(&self) -> Vec<(ObjectId, String)> {
        self.objects()
            .filter(|one| one.is_waiting())
            .map(|one| (one.target.id.clone(), one.details().join("; ")))
            .collect()
    }

    /// Looks behind the objects that are not ready, failed ones first.
    pub async fn diagnose(&mut self) {
        let mut waiting: Vec<_> = self.tracked.values_mut().filter(|one| one.is_waiting()).collect();
        waiting.sort_by_key(|one| !one.has_failed());
        let mut diagnoses = Vec::new();
        for one in waiting.into_iter().take(diagnose::MOST) {
            diagnoses.push(one.diagnose(self.context));
        }
        join_all(diagnoses).await;
    }

    /// Ends when all are ready, when one has failed for good, or at the deadline. An object that was seen ready stays so.
    pub async fn wait(&mut self, mut report: impl FnMut(&Self)) -> Result<(), Fault> {
        let context = self.context;
        self.skip_what_needs_pods();
        let mut follower = self.follower();
        let (deadline, mut next_diagnosis) = (context.deadline(), Instant::now());
        let mut waiting = self.objects().filter(|one| one.is_waiting()).count();
        // The known state of a Job is its last word; anything else that looks failed gets a fresh look first.
        let mut failed = self.objects().any(|one| one.has_failed() && one.target.id.kind.is_job());
        while waiting > 0 && !failed {
            if follower.is_due_to_report() {
                report(self);
            }
            match follower.next(deadline).await.map_err(|error| context.fault(error, "watch for readiness"))? {
                WaitEvent::Saw(states) => {
                    for (id, seen) in states {
                        if let Some(one) = self.tracked.get_mut(&id).filter(|one| one.is_waiting()) {
                            one.see(seen, context);
                            waiting -= usize::from(!one.is_waiting());
                            failed |= one.has_failed();
                        }
                    }
                }
                WaitEvent::Tick if Instant::now() >= next_diagnosis => {
                    self.diagnose().await;
                    next_diagnosis = Instant::now() + DIAGNOSIS_INTERVAL;
                    waiting = self.objects().filter(|one| one.is_waiting()).count();
                    failed = self.objects().any(Tracked::has_failed);
                }
                WaitEvent::Tick => {}
                WaitEvent::Deadline => break,
            }
        }
        self.diagnose().await;
        Ok(Problems(self.problems()).or(())?)
    }

    fn follower(&self) -> Follower {
        let RunContext { cluster, set, .. } = self.context;
        let may_vanish = |one: &&Tracked| workload::deletes_itself(&one.target.id.kind, &one.live.body());
        let (self_deleting, others): (Vec<_>, Vec<_>) =
            self.objects().filter(|one| one.is_waiting()).partition(may_vanish);
        let mut follower = Follower::default();
        follower.follow(cluster, others.iter().map(|one| &one.target), |query| query.labels(set.selector()));
        for one in self_deleting {
            follower.follow_from(cluster, &one.target, &one.live);
        }
        follower
    }

    fn skip_what_needs_pods(&mut self) {
        if self.context.settings.pods_run {
            return;
        }
        let needs_pods = |one: &&mut Tracked| {
            matches!(one.health, Health::Pending(_)) && !health::needs_no_pod(&one.target.id.kind, &one.live.body())
        };
        let mut skipped = Vec::new();
        for one in self.tracked.values_mut().filter(needs_pods) {
            one.health = Health::Ready;
            one.causes = vec!["not awaited: no Pod runs in the sandbox".into()];
            skipped.push(one.target.id.clone());
        }
        if !skipped.is_empty() {
            let names = some_of(&skipped);
            self.context.emit(Event::Note(format!("not waiting for {names}: no Pod runs in the sandbox")));
        }
    }

    /// The failures, or if there are none, all that is still not ready.
    fn problems(&self) -> Vec<Problem> {
        let any_failed = self.objects().any(Tracked::has_failed);
        let problem = |one: &Tracked| {
            let (id, details) = (&one.target.id, one.details().join("\n"));
            if any_failed {
                let problem = Problem::new(Code::ObjectFailed, format!("{id} failed: {details}"));
                problem.object(id).hint("fix the cause and run again; nothing is rolled back")
            } else {
                let message = format!("{id} is not ready after {}: {details}", self.context.timeout());
                Problem::new(Code::NotReady, message)
                    .object(id)
                    .hint("fix the cause, or raise --timeout, and run again")
            }
        };
        self.objects().filter(|one| if any_failed { one.has_failed() } else { one.is_waiting() }).map(problem).collect()
    }
}
