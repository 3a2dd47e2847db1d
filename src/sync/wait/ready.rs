//! Waits for members to be ready.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::OnceLock;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;

use super::diagnose;
use super::follow::{Follower, WaitEvent};
use super::log_streams::LogStreams;
use super::pods::PodWatch;
use super::tracked::Tracked;
use crate::health::{self, Expectation, Health};
use crate::kinds::{crd, storage, workload};
use crate::model::words::some_of;
use crate::model::{Code, Gvk, ObjectId, Problem, Problems, Query, Resource, Secrets, Target};
use crate::sync::{Event, Fault, RunContext};

pub(super) const DIAGNOSIS_INTERVAL: Duration = Duration::from_secs(4);

pub struct Readiness<'a> {
    pub(super) context: &'a RunContext,
    pub(super) tracked: BTreeMap<ObjectId, Tracked>,
    pub(super) pods: PodWatch,
    log_secrets: OnceLock<Secrets>,
}

impl<'a> Readiness<'a> {
    /// Judges each object by its known state.
    pub async fn new(context: &'a RunContext, mut objects: Vec<Tracked>) -> Self {
        let queries = if context.settings.pods_run { pod_queries(&objects) } else { Vec::new() };
        let (pods, ()) =
            tokio::join!(PodWatch::open(&context.cluster, queries), read_expectations(context, &mut objects));
        let mut tracked = BTreeMap::new();
        for mut one in objects {
            one.assess(context, &pods);
            tracked.insert(one.target.id.clone(), one);
        }
        Self { context, tracked, pods, log_secrets: OnceLock::new() }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Tracked> {
        self.tracked.values()
    }

    pub fn health(&self, id: &ObjectId) -> Option<&Health> {
        self.tracked.get(id).map(|one| &one.health)
    }

    /// Each object that is not ready, and why.
    pub fn summaries(&self) -> Vec<(ObjectId, String)> {
        self.objects().filter(|one| one.is_waiting()).map(|one| (one.target.id.clone(), one.details("; "))).collect()
    }

    /// Looks behind the objects that are not ready, failed ones first.
    pub async fn diagnose(&mut self) {
        let mut waiting: Vec<_> = self.tracked.values_mut().filter(|one| one.is_waiting()).collect();
        waiting.sort_by_cached_key(|one| !one.has_failed() && !one.needs_diagnosis());
        let mut diagnoses = Vec::new();
        for one in waiting.into_iter().take(diagnose::MOST) {
            diagnoses.push(one.diagnose(self.context, &self.pods));
        }
        join_all(diagnoses).await;
    }

    /// Ends when all are ready, when one has failed for good, or at the deadline. An object that was seen ready stays
    /// so, unless one of its Pods restarts.
    pub async fn wait(&mut self, mut report: impl FnMut(&Self)) -> Result<(), Fault> {
        let context = self.context;
        self.skip_what_needs_pods();
        let mut follower = self.follower(Tracked::is_waiting);
        let streams = self.stream_logs();
        let deadline = context.deadline();
        let mut next_diagnosis = Instant::now();
        let mut waiting = self.objects().filter(|one| one.is_waiting()).count();
        // A failed Job stays failed. Anything else that looks failed is read again first.
        let mut failed = self.objects().any(|one| one.has_failed() && one.target.id.kind.is_job());
        while waiting > 0 && !failed {
            if follower.is_due_to_report() {
                report(self);
            }
            match self.next(&mut follower, deadline).await? {
                WaitEvent::Saw(states) => {
                    for (id, seen) in states {
                        if let Some(one) = self.tracked.get_mut(&id).filter(|one| one.is_waiting()) {
                            one.see(seen, context, &self.pods);
                            waiting -= usize::from(!one.is_waiting());
                            failed |= one.has_failed();
                        }
                    }
                }
                WaitEvent::PodsChanged(workloads) => {
                    for id in workloads {
                        let Some(one) = self.tracked.get_mut(&id) else { continue };
                        waiting -= usize::from(one.is_waiting());
                        one.assess_pods(context, &self.pods);
                        waiting += usize::from(one.is_waiting());
                    }
                }
                WaitEvent::Tick => {
                    for one in self.tracked.values_mut().filter(|one| one.is_waiting()) {
                        one.assess_pods(context, &self.pods);
                    }
                    if Instant::now() >= next_diagnosis || self.objects().any(Tracked::needs_diagnosis) {
                        self.diagnose().await;
                        self.read_logs(|one| one.is_waiting() && one.may_lose_logs()).await;
                        next_diagnosis = Instant::now() + DIAGNOSIS_INTERVAL;
                        failed = self.has_failed();
                    }
                    waiting = self.objects().filter(|one| one.is_waiting()).count();
                }
                WaitEvent::Deadline => break,
            }
        }
        let problems = self.verdict().await;
        if let Some(streams) = streams {
            streams.finish().await;
        }
        self.say_what_is_not_awaited();
        self.say_what_is_hidden()?;
        Ok(problems.or(())?)
    }

    pub(super) async fn next(&mut self, follower: &mut Follower, deadline: Instant) -> Result<WaitEvent, Fault> {
        let event = tokio::select! {
            biased;
            event = follower.next(deadline) => event,
            workloads = self.pods.next() => Ok(WaitEvent::PodsChanged(workloads)),
        };
        event.map_err(|error| self.context.fault(error, "watch for readiness"))
    }

    /// A workload's own status still says whether it is ready, so a user who may not see Pods only gets a warning.
    pub(super) fn say_what_is_hidden(&self) -> Result<(), Fault> {
        for error in self.pods.hidden.values() {
            if !error.is_forbidden() {
                return Err(self.context.fault(error.clone(), "watch Pods"));
            }
            let problem = Problem::new(Code::Unchecked, "restarts go unseen, since you may not list Pods");
            self.context.emit(Event::Warning(
                problem.hint("grant `list` and `watch` on them, so that a crash loop is noticed"),
            ));
        }
        Ok(())
    }

    pub fn has_failed(&self) -> bool {
        self.objects().any(Tracked::has_failed)
    }

    /// The errors of a wait that ends now: the failures, or if there are none, all that is still not ready.
    pub async fn verdict(&mut self) -> Problems {
        self.skip_what_needs_pods();
        self.diagnose().await;
        let any_failed = self.has_failed();
        let is_culprit = |one: &Tracked| if any_failed { one.has_failed() } else { one.is_waiting() };
        self.read_logs(is_culprit).await;
        Problems(self.objects().filter(|one| is_culprit(one)).map(|one| one.problem(self.context)).collect())
    }

    pub(super) fn follower(&self, is_followed: impl Fn(&Tracked) -> bool) -> Follower {
        let RunContext { cluster, set, .. } = self.context;
        let may_vanish = |one: &&Tracked| workload::deletes_itself(&one.target.id.kind, &one.live.body());
        let (self_deleting, others): (Vec<_>, Vec<_>) =
            self.objects().filter(|one| is_followed(one)).partition(may_vanish);
        let mut follower = Follower::default();
        follower.follow(cluster, others.iter().map(|one| &one.target), |query| query.labels(set.selector()));
        for one in self_deleting {
            follower.follow_from(cluster, &one.target, &one.live);
        }
        follower
    }

    fn stream_logs(&self) -> Option<LogStreams> {
        let awaited =
            self.objects().filter(|one| one.is_waiting() && (one.target.id.kind.is_job() || one.expectation.runs));
        let awaited: Vec<_> = awaited.map(|one| &one.live).collect();
        (self.context.settings.logs && !awaited.is_empty()).then(|| LogStreams::start(self.context, &awaited))
    }

    pub(super) async fn read_logs(&mut self, is_wanted: impl Fn(&Tracked) -> bool) {
        let mut reads = Vec::new();
        for one in self.tracked.values_mut().filter(|one| is_wanted(one)).take(diagnose::MOST) {
            reads.push(
                one.read_logs(self.context, self.log_secrets.get_or_init(|| self.context.secrets.line_by_line())),
            );
        }
        join_all(reads).await;
    }

    fn skip_what_needs_pods(&mut self) {
        if self.context.settings.pods_run {
            return;
        }
        for one in self.tracked.values_mut().filter(|one| matches!(one.health, Health::Pending(_))) {
            if !health::needs_no_pod(&one.target.id.kind, &one.live.body()) {
                one.overrule(Health::NotAwaited("no Pod runs in the sandbox".into()));
            }
        }
    }

    fn say_what_is_not_awaited(&self) {
        let mut by_reason: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for one in self.objects() {
            if let Health::NotAwaited(reason) = &one.health {
                by_reason.entry(reason).or_default().push(&one.target.id);
            }
        }
        for (reason, ids) in by_reason {
            self.context.emit(Event::Note(format!("not waiting for {}: {reason}", some_of(&ids))));
        }
    }
}

/// One for each namespace that has workloads.
fn pod_queries(objects: &[Tracked]) -> Vec<Query> {
    let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
    for one in objects.iter().filter(|one| one.has_long_running_pods()) {
        by_namespace.entry(one.target.id.namespace.as_deref()).or_default().push(&one.live);
    }
    let mut queries = Vec::new();
    for (namespace, workloads) in by_namespace {
        let own =
            if let [only] = workloads[..] { diagnose::selected(&Resource::pods(), only, &only.body()) } else { None };
        queries.push(own.unwrap_or_else(|| Query::new(&Resource::pods(), namespace)));
    }
    queries
}

/// What an object's CRD or StorageClass says of its readiness. Each of those is read once for a wait.
async fn read_expectations(context: &RunContext, objects: &mut [Tracked]) {
    let (by_kind, late) = tokio::join!(expectations_by_kind(context, objects), late_classes(context, objects));
    for one in objects {
        let expectation = &mut one.expectation;
        if let Some(of_kind) = by_kind.get(&one.target.resource.gvk) {
            expectation.reports_status = of_kind.reports_status;
            expectation.reports_ready = of_kind.reports_ready;
        }
        expectation.binds_late = storage::awaited_class(&one.live).is_some_and(|class| late.contains(&class));
    }
}

/// What each custom kind will report. Without permission to read a CRD, its status subresource is the clue.
async fn expectations_by_kind(context: &RunContext, objects: &[Tracked]) -> HashMap<Gvk, Expectation> {
    let custom = objects.iter().filter(|one| !one.target.id.kind.is_built_in());
    let mut reads = Vec::new();
    for resource in BTreeSet::from_iter(custom.map(|one| &one.target.resource)) {
        reads.push(async move {
            let found = context.cluster.get(&Target::new(&Resource::crds(), None, &resource.crd_name())).await;
            let version = &resource.gvk.version;
            let definition = found.ok().flatten().map(|found| found.body());
            let status = definition.as_ref().map_or(resource.has_status, |it| crd::promises_status(it, version));
            let reports_ready = status && definition.is_some_and(|it| crd::prints_ready(&it, version));
            (resource.gvk.clone(), Expectation { reports_status: status, reports_ready, ..Expectation::default() })
        });
    }
    join_all(reads).await.into_iter().collect()
}

/// The StorageClasses of these PVCs that bind one only when a Pod uses it.
async fn late_classes(context: &RunContext, objects: &[Tracked]) -> HashSet<String> {
    let mut reads = Vec::new();
    for name in BTreeSet::from_iter(objects.iter().filter_map(|one| storage::awaited_class(&one.live))) {
        reads.push(async move {
            let class = context.cluster.get(&Target::new(&Resource::storage_classes(), None, &name)).await.ok()??;
            (class.body()["volumeBindingMode"] == "WaitForFirstConsumer").then_some(name)
        });
    }
    join_all(reads).await.into_iter().flatten().collect()
}
