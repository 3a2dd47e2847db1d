//! Settles a controller again whenever something changes, and reports only what is new.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::feeds::Feeds;
use super::settle::Echoes;
use super::{Backoff, Round, Runner};
use crate::model::{Change, Discovery, ObjectId, Outcome, Problem};
use crate::reconcile::{Controller, Finding, State};

/// Timers run on the machine's uptime, which drifts from the calendar.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

impl Runner {
    /// Runs until the cluster handle is stopped. Returns false if it could not start, or could not part properly.
    pub async fn watch(&self, controller: &dyn Controller, mut report: impl FnMut(Round)) -> bool {
        let mut told = Told::default();
        let mut tell = |round: Round| {
            let succeeded = round.errors.is_empty();
            told.news(round).into_iter().for_each(&mut report);
            succeeded
        };
        let discovery = match self.discover().await {
            Ok(discovery) => discovery,
            Err(round) => return tell(*round),
        };
        let opening = controller.before_watch();
        if let Some(opening) = &opening
            && !tell(self.once_in(&**opening, discovery.clone()).await)
        {
            return false;
        }
        let followed = self.follow(controller, discovery.clone(), opening.is_some(), &mut tell).await;
        let Some(closing) = controller.after_watch() else { return followed };
        let urgent = Self { cluster: self.cluster.uncancellable(), ..self.clone() };
        tell(urgent.once_in(&*closing, discovery).await) && followed
    }

    /// Until it has `started`, an essential source that cannot be read ends the watch.
    async fn follow(
        &self,
        controller: &dyn Controller,
        discovery: Discovery,
        mut started: bool,
        tell: &mut impl FnMut(Round) -> bool,
    ) -> bool {
        let state = State::new(discovery, true);
        let essential = controller.sources(&state);
        let mut feeds = Feeds::new(self, state);
        let (mut echoes, mut backoff) = (Echoes::default(), Backoff::default());
        while self.unless_stopped(feeds.catch_up(controller)).await {
            let settled = if self.dry_run {
                self.settle(controller, &mut feeds.state.clone(), &mut Echoes::default()).await
            } else {
                self.settle(controller, &mut feeds.state, &mut echoes).await
            };
            tell(settled.round);
            // A user who may list but not watch is found out only after the first round.
            if essential.iter().any(|it| feeds.is_forbidden(it) || !started && feeds.state.list(it).is_err()) {
                return false;
            }
            started = true;
            if !settled.unfinished {
                backoff = Backoff::default();
            }
            let retry = settled.unfinished.then(|| backoff.next());
            let pause = settled.wake_at.map(|time| self.time_until(time)).into_iter().chain(retry).min();
            self.unless_stopped(feeds.wait(pause.map(|pause| Instant::now() + pause))).await;
        }
        true
    }

    /// A little over, since a deadline counts as passed only after its moment.
    fn time_until(&self, time: Timestamp) -> Duration {
        let remaining = Duration::try_from(time.duration_since(self.cluster.now())).unwrap_or_default();
        remaining.min(LONGEST_SLEEP) + Duration::from_millis(10)
    }

    async fn unless_stopped(&self, work: impl Future<Output = ()>) -> bool {
        tokio::select! {
            biased;
            () = self.cluster.stopped() => false,
            () = work => true,
        }
    }
}

/// What the rounds so far have reported, and is still so.
#[derive(Default)]
struct Told {
    anything: bool,
    /// The changes that were not made, and so come up again.
    pending: HashSet<(ObjectId, Vec<String>)>,
    findings: BTreeMap<(Option<ObjectId>, &'static str), Finding>,
    warnings: HashSet<Problem>,
    errors: HashSet<Problem>,
}

impl Told {
    /// The part of a round that has not been told yet, if there is any. The first round is always told.
    fn news(&mut self, mut round: Round) -> Option<Round> {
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
        for (problems, told) in [(&mut round.warnings, &mut self.warnings), (&mut round.errors, &mut self.errors)] {
            let before = std::mem::replace(told, problems.iter().cloned().collect());
            problems.retain(|problem| !before.contains(problem));
        }
        let size = round.changes.len() + round.findings.len() + round.warnings.len() + round.errors.len();
        (!std::mem::replace(&mut self.anything, true) || size > 0 || round.recovered).then_some(round)
    }
}
