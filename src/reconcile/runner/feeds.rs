//! Keeps a state current, with one watch for each source that the controller wants.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, AbortHandle, BoxStream, SelectAll};
use tokio::time::{Instant, timeout_at};

use super::{Backoff, Runner, read};
use crate::cluster::Changed;
use crate::model::{ApiError, Live, Problem};
use crate::reconcile::{Controller, Source, State};

/// A burst of events ends after this much quiet, or else after `LONGEST_BURST`.
const QUIET: Duration = Duration::from_millis(100);
const LONGEST_BURST: Duration = Duration::from_secs(2);
/// One silent kind holds up the others for no longer than this.
const LONGEST_FIRST_LIST: Duration = Duration::from_secs(30);
/// A watch that lasted this long was sound, and its failure starts the backoff afresh.
const SOUND: Duration = Duration::from_secs(30);

pub struct Feeds<'a> {
    runner: &'a Runner,
    pub state: State,
    wanted: BTreeSet<Source>,
    feeds: BTreeMap<Source, Feed>,
    events: SelectAll<BoxStream<'static, (Source, Changed)>>,
    /// A kind has gone from the server since the last discovery.
    discovery_is_stale: bool,
}

struct Feed {
    link: Link,
    backoff: Backoff,
    /// Its first attempt was refused for lack of rights.
    forbidden: bool,
}

enum Link {
    Open { since: Instant, handle: AbortHandle },
    Broken { retry_at: Instant },
}

impl Drop for Link {
    fn drop(&mut self) {
        if let Self::Open { handle, .. } = self {
            handle.abort();
        }
    }
}

impl<'a> Feeds<'a> {
    pub fn new(runner: &'a Runner, state: State) -> Self {
        let (wanted, feeds, events) = Default::default();
        Self { runner, state, wanted, feeds, events, discovery_is_stale: false }
    }

    pub fn is_forbidden(&self, source: &Source) -> bool {
        self.feeds.get(source).is_some_and(|feed| feed.forbidden)
    }

    /// Opens and closes watches until every source that the controller wants is read, or has failed.
    pub async fn catch_up(&mut self, controller: &dyn Controller) {
        let patience = self.runner.timeout.min(LONGEST_FIRST_LIST);
        while self.align(controller).await {
            let deadline = Instant::now() + patience;
            while let Some(source) = self.feeds.keys().find(|source| !self.state.has_read(source)).cloned() {
                if self.next_event(Some(deadline)).await.is_none() {
                    let waited = humantime::format_duration(patience);
                    let silence = ApiError::Unreachable(format!("no list has come in {waited}"));
                    self.state.record(&source, Err(silence.problem(format!("watch {source}"))));
                }
            }
        }
    }

    /// Returns once there has been news and then quiet, or at `deadline`, or when a broken watch is due.
    pub async fn wait(&mut self, deadline: Option<Instant>) {
        let deadline = self.feeds.values().filter_map(Feed::retry_at).chain(deadline).min();
        loop {
            match self.next_event(deadline).await {
                None => return,
                Some(true) => break,
                Some(false) => {}
            }
        }
        let (latest, mut quiet_at) = (Instant::now() + LONGEST_BURST, Instant::now() + QUIET);
        while let Some(is_news) = self.next_event(Some(quiet_at.min(latest))).await {
            if is_news {
                quiet_at = Instant::now() + QUIET;
            }
        }
    }

    /// Closes the watches that are no longer wanted, and opens those that are due. Returns whether there were any.
    async fn align(&mut self, controller: &dyn Controller) -> bool {
        self.wanted = controller.sources(&self.state).into_iter().collect();
        let is_widest = |source: &&Source| **source == source.widened() || !self.wanted.contains(&source.widened());
        let watched: BTreeSet<_> = self.wanted.iter().filter(is_widest).cloned().collect();
        self.feeds.retain(|source, _| watched.contains(source));
        self.state.forget(|source| !watched.contains(source));

        let is_due = |feed: &Feed| feed.retry_at().is_some_and(|time| time <= Instant::now());
        let due: Vec<_> = watched.into_iter().filter(|source| self.feeds.get(source).is_none_or(is_due)).collect();
        let is_doubtful = |source: &Source| self.discovery_is_stale || self.state.discovery.find(&source.gvk).is_none();
        if due.iter().any(is_doubtful)
            && let Ok(discovery) = self.runner.cluster.best_effort().discover().await
        {
            // A server that is starting lists only some of its kinds, so none is forgotten: its watch just fails.
            let old = std::mem::replace(&mut self.state.discovery, discovery).resources.into_iter();
            let unlisted: Vec<_> = old.filter(|resource| self.state.discovery.find(&resource.gvk).is_none()).collect();
            self.state.discovery.resources.extend(unlisted);
            self.discovery_is_stale = false;
        }
        due.iter().for_each(|source| self.open(source));
        !due.is_empty()
    }

    fn open(&mut self, source: &Source) {
        let mut backoff = self.feeds.get(source).map(|feed| feed.backoff).unwrap_or_default();
        let link = match read::query(source, &self.state.discovery) {
            Ok(query) => {
                let (changes, handle) = stream::abortable(self.runner.cluster.changes(&query));
                let source = source.clone();
                self.events.push(changes.map(move |change| (source.clone(), change)).boxed());
                Link::Open { since: Instant::now(), handle }
            }
            Err(problem) => {
                self.state.record(source, Err(problem));
                Link::Broken { retry_at: Instant::now() + backoff.next() }
            }
        };
        self.feeds.insert(source.clone(), Feed { link, backoff, forbidden: false });
    }

    /// Takes in one event, and returns whether it was news; `None` at the deadline.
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
            Changed::Applied(object) => self.state.update(&source, &object) && self.matters(&source, &object),
            Changed::Deleted(object) => self.state.remove(&object) && self.matters(&source, &object),
            Changed::All(objects) => {
                self.state.record(&source, Ok(objects));
                true
            }
            Changed::Failed(error) => {
                self.break_off(&source, &error);
                true
            }
        })
    }

    /// A kind's metadata is watched only for the sake of the objects that are wanted by name.
    fn matters(&self, source: &Source, object: &Live) -> bool {
        let named = Source::one(object.gvk.clone(), object.id.namespace.as_deref(), &object.id.name).metadata();
        !source.metadata_only || self.wanted.contains(&named)
    }

    /// kube's watcher would resume in silence. A new one starts with a list, which shows when the state is good again.
    fn break_off(&mut self, source: &Source, error: &ApiError) {
        let Some(feed) = self.feeds.get_mut(source) else { return };
        let was_sound = matches!(feed.link, Link::Open { since, .. } if since.elapsed() > SOUND);
        feed.forbidden = error.is_forbidden() && feed.backoff.failures == 0 && !was_sound;
        if was_sound {
            feed.backoff = Backoff::default();
        }
        feed.link = Link::Broken { retry_at: Instant::now() + feed.backoff.next() };
        self.discovery_is_stale |= error.is_not_found();
        self.state.record(source, Err(unwatched(source, error)));
    }
}

impl Feed {
    fn retry_at(&self) -> Option<Instant> {
        match self.link {
            Link::Broken { retry_at } => Some(retry_at),
            Link::Open { .. } => None,
        }
    }
}

fn unwatched(source: &Source, error: &ApiError) -> Problem {
    let problem = error.problem(format!("watch {source}"));
    match error {
        ApiError::Unreachable(_) => problem.hint("the watch is opened again once the server answers"),
        _ => problem,
    }
}
