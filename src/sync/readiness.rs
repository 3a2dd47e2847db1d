//! Waits for members to be ready.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;

use super::follow::{Follower, Seen, WaitEvent};
use super::{Context, Event, Fault, explain};
use crate::health::{self, Expectation, Health};
use crate::model::{Code, Gvk, Live, ObjectId, Problem, Problems, Target};

const INQUIRY_INTERVAL: Duration = Duration::from_secs(4);

pub struct Tracked {
    pub target: Target,
    pub health: Health,
    /// What lies behind a health that is not ready: a Pod, a container, an Event.
    pub causes: Vec<String>,
    live: Live,
    expectation: Expectation,
}

impl Tracked {
    /// With `runs`, it is ready only once it has run to a successful end.
    pub fn new(target: Target, live: Live, runs: bool) -> Self {
        Self {
            target,
            live,
            health: Health::Ready,
            causes: Vec::new(),
            expectation: Expectation { runs, ..Expectation::default() },
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match &self.health {
            Health::Ready => None,
            Health::Pending(reason) | Health::Failed(reason) => Some(reason),
        }
    }

    fn assess(&mut self, context: Context) {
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

    fn see(&mut self, seen: Seen, context: Context) {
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
    context: Context<'a>,
    tracked: BTreeMap<ObjectId, Tracked>,
}

impl<'a> Readiness<'a> {
    /// Judges each object by its known state.
    pub async fn new(context: Context<'a>, objects: Vec<Tracked>) -> Self {
        let mut promises: HashMap<Gvk, bool> = HashMap::new();
        let mut tracked = BTreeMap::new();
        for mut one in objects {
            let resource = one.target.resource.clone();
            if !one.target.id.kind.is_built_in() {
                one.expectation.reports_status = match promises.get(&resource.gvk) {
                    Some(known) => *known,
                    None => explain::promises_status(context, &resource).await,
                };
                promises.insert(resource.gvk.clone(), one.expectation.reports_status);
            }
            one.expectation.binds_late = explain::binds_late(context, &one.live).await;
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
    pub async fn inquire(&mut self) {
        let context = self.context;
        let mut waiting: Vec<_> = self.tracked.values_mut().filter(|one| one.is_waiting()).collect();
        waiting.sort_by_key(|one| !one.has_failed());
        let inquiries = waiting.into_iter().take(explain::MOST).map(async |one| {
            let diagnosis = explain::diagnose(context, &one.live).await;
            one.causes = diagnosis.causes;
            one.expectation.binds_late |= diagnosis.binds_late;
            // Some verdicts ripen with time alone.
            if !one.has_failed() {
                one.assess(context);
            }
            if diagnosis.hopeless && !one.has_failed() {
                one.health = Health::Failed("its Pods can never start".into());
            }
        });
        join_all(inquiries).await;
    }

    /// Ends when all are ready, when one has failed for good, or at the deadline. An object that was seen ready stays so.
    pub async fn wait(&mut self, mut report: impl FnMut(&Self)) -> Result<(), Fault> {
        let context = self.context;
        self.skip_what_needs_pods();
        let mut follower = self.follower();
        let (deadline, mut inquiry) = (context.deadline(), Instant::now());
        let mut waiting = self.objects().filter(|one| one.is_waiting()).count();
        // The known state of a Job is its last word; anything else that looks failed gets a fresh look first.
        let mut failed = self.objects().any(|one| one.has_failed() && one.target.id.kind.is_job());
        while waiting > 0 && !failed {
            if follower.is_due_to_report() {
                report(self);
            }
            match follower.next(deadline).await.map_err(|error| context.fault(error, "watch for readiness"))? {
                WaitEvent::Saw(sightings) => {
                    for (id, seen) in sightings {
                        if let Some(one) = self.tracked.get_mut(&id).filter(|one| one.is_waiting()) {
                            one.see(seen, context);
                            waiting -= usize::from(!one.is_waiting());
                            failed |= one.has_failed();
                        }
                    }
                }
                WaitEvent::Tick if Instant::now() >= inquiry => {
                    self.inquire().await;
                    inquiry = Instant::now() + INQUIRY_INTERVAL;
                    waiting = self.objects().filter(|one| one.is_waiting()).count();
                    failed = self.objects().any(Tracked::has_failed);
                }
                WaitEvent::Tick => {}
                WaitEvent::Deadline => break,
            }
        }
        self.inquire().await;
        Ok(Problems(self.problems()).or(())?)
    }

    fn follower(&self) -> Follower {
        let Context { cluster, set, .. } = self.context;
        let may_vanish =
            |one: &&Tracked| one.target.id.kind.is_job() && one.live.body()["spec"]["ttlSecondsAfterFinished"].is_i64();
        let (fleeting, lasting): (Vec<_>, Vec<_>) = self.objects().filter(|one| one.is_waiting()).partition(may_vanish);
        let mut follower = Follower::default();
        follower.follow(cluster, lasting.iter().map(|one| &one.target), |query| query.labels(set.selector()));
        fleeting.iter().for_each(|one| follower.follow_from(cluster, &one.target, &one.live));
        follower
    }

    fn skip_what_needs_pods(&mut self) {
        if self.context.settings.pods_run {
            return;
        }
        let hopeless = |one: &&mut Tracked| {
            matches!(one.health, Health::Pending(_)) && !health::needs_no_pod(&one.target.id.kind, &one.live.body())
        };
        let mut skipped = Vec::new();
        for one in self.tracked.values_mut().filter(hopeless) {
            one.health = Health::Ready;
            one.causes = vec!["not awaited: no Pod runs in the sandbox".into()];
            skipped.push(one.target.id.clone());
        }
        if !skipped.is_empty() {
            let names = crate::plan::cascade::some_of(&skipped);
            (self.context.emit)(Event::Note(format!("not waiting for {names}: no Pod runs in the sandbox")));
        }
    }

    /// The failures, or if there are none, all that is still not ready.
    fn problems(&self) -> Vec<Problem> {
        let any_failed = self.objects().any(Tracked::has_failed);
        let problem = |one: &Tracked| {
            let (id, details) = (&one.target.id, one.details().join("\n"));
            if any_failed {
                Problem::new(Code::Rejected, format!("{id} failed: {details}"))
                    .hint("fix the cause and run again; nothing is rolled back")
            } else {
                Problem::new(Code::Rejected, format!("{id} is not ready after {}: {details}", self.context.timeout()))
                    .hint("fix the cause, or raise --timeout, and run again")
            }
        };
        self.objects().filter(|one| if any_failed { one.has_failed() } else { one.is_waiting() }).map(problem).collect()
    }
}
