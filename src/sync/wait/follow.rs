//! The watches and the clock behind one wait.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{BoxStream, SelectAll};
use tokio::time::{Instant, sleep_until};

use crate::cluster::{Cluster, WatchEvent};
use crate::model::{ApiError, Live, ObjectId, Query, Target};

const TICK: Duration = Duration::from_secs(1);
/// With thousands of objects, a report for each event would take longer than the wait.
const REPORT_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Follower {
    watches: SelectAll<BoxStream<'static, (usize, Result<WatchEvent, ApiError>)>>,
    /// For each watch, the objects that it is for.
    expected: Vec<Vec<ObjectId>>,
    next_tick: Option<Instant>,
    last_report: Option<Instant>,
}

pub enum WaitEvent {
    /// It may include objects that nobody asked about.
    Saw(Vec<(ObjectId, Seen)>),
    /// The workloads of Pods that have changed, for a wait that watches those too.
    PodsChanged(Vec<ObjectId>),
    Tick,
    Deadline,
}

pub enum Seen {
    Present(Live),
    /// With its last state, if that was seen.
    Gone(Option<Live>),
}

impl Follower {
    /// Opens one watch for each kind and namespace, each beginning with a list.
    pub fn follow<'t>(
        &mut self,
        cluster: &Cluster,
        targets: impl Iterator<Item = &'t Target>,
        narrow: impl Fn(Query) -> Query,
    ) {
        let mut groups: BTreeMap<_, Vec<&Target>> = BTreeMap::new();
        for target in targets {
            groups.entry((&target.resource, target.id.namespace.as_deref())).or_default().push(target);
        }
        for ((resource, namespace), targets) in groups {
            let query = if let [only] = targets[..] { Query::only(only) } else { Query::new(resource, namespace) };
            self.open(cluster, narrow(query), None, targets.iter().map(|target| target.id.clone()).collect());
        }
    }

    /// Follows one object from a known state on, missing nothing in between.
    pub fn follow_from(&mut self, cluster: &Cluster, target: &Target, known: &Live) {
        self.open(cluster, Query::only(target), Some(known.meta.resource_version.clone()), vec![target.id.clone()]);
    }

    pub async fn next(&mut self, deadline: Instant) -> Result<WaitEvent, ApiError> {
        let tick = *self.next_tick.get_or_insert_with(|| Instant::now() + TICK);
        let (watch, event) = tokio::select! {
            biased;
            () = sleep_until(deadline) => return Ok(WaitEvent::Deadline),
            () = sleep_until(tick) => {
                self.next_tick = None;
                return Ok(WaitEvent::Tick);
            }
            Some(event) = self.watches.next() => event,
        };
        Ok(WaitEvent::Saw(match event? {
            WatchEvent::Changed(live) => vec![(live.id.clone(), Seen::Present(live))],
            WatchEvent::Deleted(live) => vec![(live.id.clone(), Seen::Gone(Some(live)))],
            WatchEvent::All(objects) => {
                let mut present: HashMap<_, _> = objects.into_iter().map(|live| (live.id.clone(), live)).collect();
                self.expected[watch]
                    .iter()
                    .map(|id| (id.clone(), present.remove(id).map_or(Seen::Gone(None), Seen::Present)))
                    .collect()
            }
        }))
    }

    pub fn is_due_to_report(&mut self) -> bool {
        let due = self.last_report.is_none_or(|last| last.elapsed() >= REPORT_INTERVAL);
        if due {
            self.last_report = Some(Instant::now());
        }
        due
    }

    fn open(&mut self, cluster: &Cluster, query: Query, since: Option<String>, expected: Vec<ObjectId>) {
        let watch = self.expected.len();
        self.expected.push(expected);
        self.watches.push(cluster.watch(query, since).map(move |event| (watch, event)).boxed());
    }
}
