//! What a run has done so far.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;

use crate::model::{Change, Found, Live, Note, ObjectId, Outcome};
use crate::plan::scope::RunProgress;
use crate::plan::{Inventory, JobRecord, Plan, ReleaseKey, ReleaseRecord, Step, StepKey};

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

    pub fn record_wait(&self) {
        self.0.lock().has_waited = true;
    }

    pub fn has_waited(&self) -> bool {
        self.0.lock().has_waited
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
