//! A plan under way: how each of its writes is retried, and what it has done so far.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use crate::model::{ApiError, Change, Found, Live, Note, ObjectId, Outcome, Rejection};
use crate::plan::scope::RunProgress;
use crate::plan::{Grace, Inputs, Inventory, JobRecord, Plan, ReleaseKey, ReleaseRecord, Step, StepKey};
use crate::sync::{Event, Readiness, RunContext};

/// How long the server's caches get to catch up with a CRD, a ServiceAccount or a quota.
pub const GRACE: Duration = Duration::from_secs(8);
pub const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// How often a write is tried while controllers keep changing its object.
pub const CONFLICT_RETRIES: usize = 20;

#[derive(Clone, Copy)]
pub struct Execution<'a> {
    /// Once the run holds the lock, its writes stop when that is lost.
    pub context: &'a RunContext,
    /// It outlasts the lock, which goes with the set's own Namespace.
    pub unfenced: &'a RunContext,
    pub inputs: Inputs<'a>,
    pub plan: &'a Plan,
    pub state: &'a RunState,
}

impl<'a> Execution<'a> {
    pub fn complete(&self, step: &Step) {
        self.state.record(step, Outcome::Done, None);
        self.context.emit(Event::Done(step.change.action, step.target.id.clone()));
    }

    pub fn report_wait(&self, readiness: &Readiness) {
        self.state.record_wait();
        self.context.emit(Event::Waiting(readiness.summaries()));
    }

    /// Repeats a write while its refusal may be the plan's own doing: a webhook of ours that is not serving yet, or a
    /// cache that is behind.
    pub async fn retry_write<T, F>(&self, id: &ObjectId, grace: Grace, write: impl Fn() -> F) -> Result<T, ApiError>
    where
        F: Future<Output = Result<T, ApiError>>,
    {
        let began = Instant::now();
        let timeout = self.context.settings.timeout;
        let mut pause = Duration::from_millis(25);
        loop {
            let error = match write().await {
                Err(error) if error.status().is_some() && !error.is_conflict() => error,
                result => return result,
            };
            let retry_timeout = if self.our_dead_webhook(&error).is_some() {
                timeout
            } else if error.rejection() == Rejection::RemovedVersion {
                Duration::ZERO
            } else if grace == Grace::ForCaches || error.rejection() == Rejection::NamespaceNotReady {
                GRACE.min(timeout)
            } else {
                Duration::ZERO
            };
            if began.elapsed() >= retry_timeout {
                return Err(error);
            }
            self.context.emit_retry(id, &error);
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// The configuration of the webhook that caused `error` by not answering, if it belongs to the set.
    pub fn our_dead_webhook(&self, error: &ApiError) -> Option<&'a ObjectId> {
        self.plan.webhooks.get(error.dead_webhook()?)
    }

    pub fn is_set_namespace(&self, id: &ObjectId) -> bool {
        id.kind.is_namespace() && id.name == self.context.set.namespace
    }
}

/// What a run has done so far.
#[derive(Default)]
pub struct RunState(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    changes: BTreeMap<StepKey, Change>,
    /// What the server answered to each apply, by the name that the plan has for the object.
    written: HashMap<ObjectId, Found>,
    /// What has become known of Jobs since the plan was made.
    jobs: Vec<(ObjectId, JobRecord)>,
    releases: Vec<(ReleaseKey, ReleaseRecord)>,
    has_waited: bool,
    has_outside_cause: bool,
}

impl RunState {
    /// `unfinished` says how far the step got. It stands until the step is done.
    pub fn record(&self, step: &Step, outcome: Outcome, unfinished: Option<Note>) {
        let changes = &mut self.0.lock().changes;
        let change = changes.entry(step.key()).or_insert_with(|| step.change.clone());
        change.outcome = outcome;
        if unfinished.is_some() || outcome == Outcome::Done {
            change.unfinished = unfinished;
        }
    }

    /// `None` if it has not begun.
    pub fn outcome(&self, step: &Step) -> Option<Outcome> {
        self.0.lock().changes.get(&step.key()).map(|change| change.outcome)
    }

    pub fn is_done(&self, step: &Step) -> bool {
        self.outcome(step) == Some(Outcome::Done)
    }

    /// A new plan has this step, so it is to be done again.
    pub fn reopen(&self, step: &Step) {
        self.0.lock().changes.remove(&step.key());
    }

    pub fn wrote(&self, id: &ObjectId, found: Found) {
        self.0.lock().written.insert(id.clone(), found);
    }

    pub fn written(&self, id: &ObjectId) -> Option<Found> {
        self.0.lock().written.get(id).cloned()
    }

    /// For a caller that deletes it.
    pub fn take_written(&self, id: &ObjectId) -> Option<Found> {
        self.0.lock().written.remove(id)
    }

    pub fn record_releases(&self, records: &[(ReleaseKey, ReleaseRecord)]) {
        self.0.lock().releases.extend_from_slice(records);
    }

    pub fn record_job(&self, id: &ObjectId, record: JobRecord) {
        self.0.lock().jobs.push((id.clone(), record));
    }

    fn record_wait(&self) {
        self.0.lock().has_waited = true;
    }

    pub fn has_waited(&self) -> bool {
        self.0.lock().has_waited
    }

    /// The run fails for a reason other than what it has written, so a rollback would not help.
    pub fn record_outside_cause(&self) {
        self.0.lock().has_outside_cause = true;
    }

    pub fn has_outside_cause(&self) -> bool {
        self.0.lock().has_outside_cause
    }

    pub fn has_changes(&self) -> bool {
        !self.0.lock().changes.is_empty()
    }

    pub fn has_records(&self) -> bool {
        let entries = self.0.lock();
        !entries.jobs.is_empty() || !entries.releases.is_empty()
    }

    pub fn with_job_records(&self, inventory: &Inventory) -> Inventory {
        let mut inventory = inventory.clone();
        for (id, record) in &self.0.lock().jobs {
            inventory.record_job(id, record.clone());
        }
        inventory
    }

    /// `during`, with how far the Jobs and the releases have come.
    pub fn progress(&self, during: &Inventory) -> Inventory {
        let mut inventory = self.with_job_records(during);
        for (key, record) in &self.0.lock().releases {
            inventory.record_release(key, record.clone());
        }
        inventory
    }

    /// Every change of the plan with its outcome, after those that were made under an earlier plan.
    pub fn changes(&self, plan: &Plan) -> Vec<Change> {
        let mut recorded = self.0.lock().changes.clone();
        let outcome = |step: &Step| {
            recorded.remove(&step.key()).unwrap_or_else(|| Change { outcome: Outcome::Skipped, ..step.change.clone() })
        };
        let planned: Vec<_> = plan.steps().map(outcome).collect();
        recorded.into_values().chain(planned).collect()
    }
}

impl RunProgress for RunState {
    fn has_begun(&self, step: &Step) -> bool {
        self.outcome(step).is_some()
    }

    fn answer(&self, id: &ObjectId) -> Option<Live> {
        self.written(id).map(|found| found.live)
    }
}
