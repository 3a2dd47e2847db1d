//! Keeps a state current, with one watch for each source that the controller wants.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, AbortHandle, BoxStream, SelectAll};
use tokio::time::{Instant, timeout_at};

use super::{Runner, query};
use crate::cluster::WatchEvent;
use crate::model::{ApiError, Live, Problem};
use crate::reconcile::{Controller, ObservedState, Source};

/// A burst of events ends after this much quiet, or else after `LONGEST_BURST`.
const QUIET_PERIOD: Duration = Duration::from_millis(100);
const LONGEST_BURST: Duration = Duration::from_secs(2);
/// One silent kind holds up the others for no longer than this.
const LONGEST_FIRST_LIST: Duration = Duration::from_secs(30);
/// A watch that lasted this long was healthy, and its failure starts the backoff afresh.
const HEALTHY_AFTER: Duration = Duration::from_secs(30);

pub struct SourceWatches<'a> {
    runner: &'a Runner,
    pub state: ObservedState,
    wanted: BTreeSet<Source>,
    watches: BTreeMap<Source, SourceWatch>,
    events: SelectAll<BoxStream<'static, (Source, Result<WatchEvent, ApiError>)>>,
    /// A kind has gone from the server since the last discovery.
    discovery_is_stale: bool,
}

struct SourceWatch {
    status: WatchStatus,
    backoff: Backoff,
    /// Its first attempt was refused for lack of permission.
    forbidden: bool,
}

enum WatchStatus {
    Open { since: Instant, handle: AbortHandle },
    Broken { retry_at: Instant },
}

impl Drop for WatchStatus {
    fn drop(&mut self) {
        if let Self::Open { handle, .. } = self {
            handle.abort();
        }
    }
}

impl<'a> SourceWatches<'a> {
    pub fn new(runner: &'a Runner, state: ObservedState) -> Self {
        Self {
            runner,
            state,
            wanted: BTreeSet::new(),
            watches: BTreeMap::new(),
            events: SelectAll::new(),
            discovery_is_stale: false,
        }
    }

    pub fn is_forbidden(&self, source: &Source) -> bool {
        self.watches.get(source).is_some_and(|watch| watch.forbidden)
    }

    /// Opens and closes watches until every source that the controller wants is read, or has failed.
    pub async fn catch_up(&mut self, controller: &dyn Controller) {
        let list_timeout = self.runner.timeout.min(LONGEST_FIRST_LIST);
        while self.update_watches(controller).await {
            let deadline = Instant::now() + list_timeout;
            while let Some(source) = self.watches.keys().find(|source| !self.state.has_read(source)).cloned() {
                if self.next_event(Some(deadline)).await.is_none() {
                    let waited = humantime::format_duration(list_timeout);
                    let silence = ApiError::Unreachable(format!("no list has come in {waited}"));
                    self.state.record(&source, Err(source.concerning(silence.problem(format!("watch {source}")))));
                }
            }
        }
    }

    /// Returns at the end of a burst of changes, or at `deadline`, or when a broken watch is due.
    pub async fn wait(&mut self, deadline: Option<Instant>) {
        let deadline = self.watches.values().filter_map(SourceWatch::retry_at).chain(deadline).min();
        loop {
            match self.next_event(deadline).await {
                None => return,
                Some(true) => break,
                Some(false) => {}
            }
        }
        let latest = Instant::now() + LONGEST_BURST;
        let mut quiet_at = Instant::now() + QUIET_PERIOD;
        while let Some(changed) = self.next_event(Some(quiet_at.min(latest))).await {
            if changed {
                quiet_at = Instant::now() + QUIET_PERIOD;
            }
        }
    }

    /// Closes the watches that are no longer wanted, and opens those that are due. Returns whether there were any.
    async fn update_watches(&mut self, controller: &dyn Controller) -> bool {
        self.wanted = controller.sources(&self.state).into_iter().collect();
        let is_widest =
            |source: &&Source| **source == source.whole_kind() || !self.wanted.contains(&source.whole_kind());
        let watched: BTreeSet<_> = self.wanted.iter().filter(is_widest).cloned().collect();
        self.watches.retain(|source, _| watched.contains(source));
        self.state.forget(|source| !watched.contains(source));

        let is_due = |watch: &SourceWatch| watch.retry_at().is_some_and(|time| time <= Instant::now());
        let due: Vec<_> = watched.into_iter().filter(|source| self.watches.get(source).is_none_or(is_due)).collect();
        let needs_discovery =
            |source: &Source| self.discovery_is_stale || self.state.discovery.find(&source.gvk).is_none();
        if due.iter().any(needs_discovery)
            && let Ok(discovery) = self.runner.cluster.best_effort().discover().await
        {
            // A server that is starting lists only some of its kinds, so none is forgotten: its watch just fails.
            let old = std::mem::replace(&mut self.state.discovery, discovery).resources.into_iter();
            let unlisted: Vec<_> = old.filter(|resource| self.state.discovery.find(&resource.gvk).is_none()).collect();
            self.state.discovery.resources.extend(unlisted);
            self.discovery_is_stale = false;
        }
        for source in &due {
            self.open(source);
        }
        !due.is_empty()
    }

    fn open(&mut self, source: &Source) {
        let mut backoff = self.watches.get(source).map(|watch| watch.backoff).unwrap_or_default();
        let status = match query(source, &self.state.discovery) {
            Ok(query) => {
                let (changes, handle) = stream::abortable(self.runner.cluster.watch_until_failure(query));
                let source = source.clone();
                self.events.push(changes.map(move |change| (source.clone(), change)).boxed());
                WatchStatus::Open { since: Instant::now(), handle }
            }
            Err(problem) => {
                self.state.record(source, Err(problem));
                WatchStatus::Broken { retry_at: Instant::now() + backoff.next() }
            }
        };
        self.watches.insert(source.clone(), SourceWatch { status, backoff, forbidden: false });
    }

    /// Takes in one event, and returns whether it changed anything that matters; `None` at the deadline.
    async fn next_event(&mut self, deadline: Option<Instant>) -> Option<bool> {
        let next = async {
            match self.events.next().await {
                Some(event) => event,
                None => std::future::pending().await,
            }
        };
        let (source, change) = match deadline {
            Some(deadline) if deadline <= Instant::now() => return None,
            Some(deadline) => timeout_at(deadline, next).await.ok()?,
            None => next.await,
        };
        Some(match change {
            Ok(WatchEvent::Changed(object)) => self.state.update(&source, &object) && self.matters(&source, &object),
            Ok(WatchEvent::Deleted(object)) => self.state.remove(&object) && self.matters(&source, &object),
            Ok(WatchEvent::All(objects)) => {
                self.state.record(&source, Ok(objects));
                true
            }
            Err(ApiError::Stopped) => false,
            Err(error) => {
                self.mark_broken(&source, &error);
                true
            }
        })
    }

    /// A kind's metadata is watched only for the sake of the objects that are wanted by name.
    fn matters(&self, source: &Source, object: &Live) -> bool {
        let named = Source::one(object.gvk.clone(), object.id.namespace.as_deref(), &object.id.name).metadata();
        !source.metadata_only || self.wanted.contains(&named)
    }

    /// The source counts as unreadable until the list that starts its next watch.
    fn mark_broken(&mut self, source: &Source, error: &ApiError) {
        let Some(watch) = self.watches.get_mut(source) else { return };
        let was_healthy = matches!(watch.status, WatchStatus::Open { since, .. } if since.elapsed() > HEALTHY_AFTER);
        watch.forbidden = error.is_forbidden() && watch.backoff.failures == 0 && !was_healthy;
        if was_healthy {
            watch.backoff = Backoff::default();
        }
        watch.status = WatchStatus::Broken { retry_at: Instant::now() + watch.backoff.next() };
        self.discovery_is_stale |= error.is_not_found();
        self.state.record(source, Err(watch_problem(source, error)));
    }
}

impl SourceWatch {
    fn retry_at(&self) -> Option<Instant> {
        match self.status {
            WatchStatus::Broken { retry_at } => Some(retry_at),
            WatchStatus::Open { .. } => None,
        }
    }
}

fn watch_problem(source: &Source, error: &ApiError) -> Problem {
    let problem = source.concerning(error.problem(format!("watch {source}")));
    match error {
        ApiError::Unreachable(_) => problem.hint("the watch is opened again once the server answers"),
        _ => problem,
    }
}

/// Pauses that double, from a quarter of a second to 16 seconds.
#[derive(Clone, Copy, Default)]
pub struct Backoff {
    pub failures: u32,
}

impl Backoff {
    pub fn next(&mut self) -> Duration {
        self.failures = self.failures.saturating_add(1);
        Duration::from_millis(125 << self.failures.min(7))
    }
}
