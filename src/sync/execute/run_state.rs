//! What a run has done so far.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::{Change, Live, Note, ObjectId, Outcome};
use crate::plan::{Inventory, JobRecord, Plan, Step};

#[derive(Default)]
pub struct RunState(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    changes: BTreeMap<ObjectId, Change>,
    /// What the server answered to each apply.
    written: HashMap<ObjectId, Live>,
    /// What has become known of Jobs since the plan was made.
    jobs: Vec<(ObjectId, JobRecord)>,
}

impl RunState {
    /// `unfinished` says how far the step got. It stands until the step is done.
    pub fn record(&self, step: &Step, outcome: Outcome, unfinished: Option<Note>) {
        let changes = &mut self.entries().changes;
        let change = changes.entry(step.target.id.clone()).or_insert_with(|| step.change.clone());
        change.outcome = outcome;
        if unfinished.is_some() || outcome == Outcome::Done {
            change.unfinished = unfinished;
        }
    }

    pub fn is_done(&self, id: &ObjectId) -> bool {
        self.entries().changes.get(id).is_some_and(|change| change.outcome == Outcome::Done)
    }

    /// A new plan has a step for this object, so it is to be done again.
    pub fn reopen(&self, id: &ObjectId) {
        self.entries().changes.remove(id);
    }

    pub fn wrote(&self, live: Live) {
        self.entries().written.insert(live.id.clone(), live);
    }

    pub fn written(&self, id: &ObjectId) -> Option<Live> {
        self.entries().written.get(id).cloned()
    }

    pub fn record_job(&self, id: &ObjectId, record: JobRecord) {
        self.entries().jobs.push((id.clone(), record));
    }

    pub fn has_job_records(&self) -> bool {
        !self.entries().jobs.is_empty()
    }

    pub fn with_job_records(&self, inventory: &Inventory) -> Inventory {
        let mut inventory = inventory.clone();
        for (id, record) in &self.entries().jobs {
            inventory.record_job(id, record.clone());
        }
        inventory
    }

    /// Every change of the plan with its outcome, after those that were made under an earlier plan.
    pub fn changes(&self, plan: &Plan) -> Vec<Change> {
        let mut recorded = self.entries().changes.clone();
        let outcome = |step: &Step| {
            recorded
                .remove(&step.target.id)
                .unwrap_or_else(|| Change { outcome: Outcome::Skipped, ..step.change.clone() })
        };
        let planned: Vec<_> = plan.steps().map(outcome).collect();
        recorded.into_values().chain(planned).collect()
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
