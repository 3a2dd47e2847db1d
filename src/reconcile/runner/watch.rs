//! Settles a controller again whenever something changes, and reports only what is new.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::settle::LastWrites;
use super::source_watches::{Backoff, SourceWatches};
use super::{Round, Runner};
use crate::model::{Change, Discovery, Note, ObjectId, Outcome, Problem};
use crate::reconcile::decision::FindingKey;
use crate::reconcile::{Controller, Finding, ObservedState};

/// Timers run on the machine's uptime, which drifts from the calendar.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

impl Runner {
    /// Runs until the cluster handle is stopped. Returns false if it could not start, or if its last step failed.
    pub async fn watch(&self, controller: &dyn Controller, mut report: impl FnMut(Round)) -> bool {
        let mut reported = Reported::default();
        let mut report_new = |round: Round| {
            let succeeded = round.errors.is_empty();
            if let Some(round) = reported.only_new(round) {
                report(round);
            }
            succeeded
        };
        let discovery = match self.discover().await {
            Ok(discovery) => discovery,
            Err(round) => return report_new(*round),
        };
        if let Some(first_step) = controller.before_watch()
            && !report_new(self.once_with(&*first_step, discovery.clone()).await)
        {
            return false;
        }
        let followed = self.follow(controller, discovery.clone(), &mut report_new).await;
        let Some(last_step) = controller.after_watch() else { return followed };
        let uncancellable = Self { cluster: self.cluster.uncancellable(), ..self.clone() };
        report_new(uncancellable.once_with(&*last_step, discovery).await) && followed
    }

    /// An essential source that cannot be read at the start ends the watch, unless the controller's first step ran.
    async fn follow(
        &self,
        controller: &dyn Controller,
        discovery: Discovery,
        report_new: &mut impl FnMut(Round) -> bool,
    ) -> bool {
        let mut started = controller.before_watch().is_some();
        let state = ObservedState::for_watch(discovery);
        let essential = controller.sources(&state);
        let mut watches = SourceWatches::new(self, state);
        let mut last_writes = LastWrites::new();
        let mut backoff = Backoff::default();
        while self.cluster.unless_stopped(watches.catch_up(controller)).await.is_ok() {
            let settled = if self.dry_run {
                self.settle(controller, &mut watches.state.clone(), &mut LastWrites::new()).await
            } else {
                self.settle(controller, &mut watches.state, &mut last_writes).await
            };
            report_new(settled.round);
            // A user who may list but not watch is found out only after the first round.
            if essential.iter().any(|it| watches.is_forbidden(it) || !started && watches.state.list(it).is_err()) {
                return false;
            }
            started = true;
            if !settled.unfinished {
                backoff = Backoff::default();
            }
            let retry = settled.unfinished.then(|| backoff.next());
            let pause = settled.wake_at.map(|time| self.time_until(time)).into_iter().chain(retry).min();
            let _ = self.cluster.unless_stopped(watches.wait(pause.map(|pause| Instant::now() + pause))).await;
        }
        true
    }

    /// A little over, since a deadline counts as passed only after its moment.
    fn time_until(&self, time: Timestamp) -> Duration {
        let remaining = Duration::try_from(time.duration_since(self.cluster.now())).unwrap_or_default();
        remaining.min(LONGEST_SLEEP) + Duration::from_millis(10)
    }
}

/// What the rounds so far have reported, and is still so.
#[derive(Default)]
struct Reported {
    has_first_round: bool,
    /// The changes that were not made, and so come up again.
    pending: HashSet<(ObjectId, Vec<Note>)>,
    findings: BTreeMap<FindingKey, Finding>,
    warnings: HashSet<Problem>,
    errors: HashSet<Problem>,
}

impl Reported {
    /// The part of a round that has not been reported yet, if there is any. The first round is always reported.
    fn only_new(&mut self, mut round: Round) -> Option<Round> {
        let key = |change: &Change| (change.id.clone(), change.notes.clone());
        let pending = round.changes.iter().filter(|change| change.outcome != Outcome::Done).map(key).collect();
        let before = std::mem::replace(&mut self.pending, pending);
        round.changes.retain(|change| change.outcome == Outcome::Done || !before.contains(&key(change)));

        let mut findings: BTreeMap<_, _> = round.findings.iter().map(|it| (it.key(), it.clone())).collect();
        round.findings.retain(|finding| self.findings.get(&finding.key()) != Some(finding));
        // A finding that is absent because of an outage has not ceased to hold.
        if round.errors.is_empty() {
            self.findings.clear();
        }
        self.findings.append(&mut findings);

        round.recovered = round.errors.is_empty() && !self.errors.is_empty();
        for (problems, reported) in [(&mut round.warnings, &mut self.warnings), (&mut round.errors, &mut self.errors)] {
            let before = std::mem::replace(reported, problems.iter().cloned().collect());
            problems.retain(|problem| !before.contains(problem));
        }
        let size = round.changes.len() + round.findings.len() + round.warnings.len() + round.errors.len();
        let is_first = !self.has_first_round;
        self.has_first_round = true;
        (is_first || size > 0 || round.recovered).then_some(round)
    }
}
