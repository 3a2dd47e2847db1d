//! Folds the writes of all passes into one change for each object: from how it was found to how it was left.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Runner;
use crate::diff;
use crate::model::{Action, Change, Checked, Delta, Live, Note, ObjectId, Outcome, Problem, Secrets};
use crate::reconcile::{Operation, Write, credentials};

/// When a write was sent: its pass, and its step within its task.
pub type WriteOrder = (usize, usize);

#[derive(Default)]
pub struct WriteHistory(BTreeMap<ObjectId, ObjectHistory>);

/// The writes to one object.
struct ObjectHistory {
    before: Live,
    after: Option<Live>,
    action: Action,
    order: WriteOrder,
    writes: usize,
    checked: Checked,
    /// `Failed` or `Skipped`, if a write was.
    failure: Option<Outcome>,
    notes: Vec<String>,
}

impl WriteHistory {
    pub fn has(&self, id: &ObjectId) -> bool {
        self.0.contains_key(id)
    }

    pub fn has_created(&self, id: &ObjectId) -> bool {
        self.0.get(id).is_some_and(|history| history.action == Action::Create)
    }

    pub fn record(&mut self, order: WriteOrder, write: &Write, answer: &Answer) {
        let (made, failure) = match answer {
            Answer::Made(made) => (Some(made), None),
            Answer::Failed(_) => (None, Some(Outcome::Failed)),
            Answer::Skipped => (None, Some(Outcome::Skipped)),
            Answer::Vanished | Answer::Conflict => return,
        };
        let history = self.0.entry(write.object.id.clone()).or_insert_with(|| ObjectHistory {
            before: write.object.clone(),
            after: None,
            action: if write.operation == Operation::Create { Action::Create } else { Action::Update },
            order,
            writes: 0,
            checked: made.map_or(Checked::Server, |made| made.checked),
            failure: None,
            notes: Vec::new(),
        });
        if write.operation == Operation::Delete {
            history.action = Action::Destroy;
            history.order = order;
        }
        history.writes += 1;
        history.failure = history.failure.or(failure);
        history.notes.extend(notes(write, made, history.checked));
        history.after = made.and_then(|made| made.after.clone()).or_else(|| write.intended().ok());
    }

    /// The changes, in the order in which they began.
    pub fn into_changes(self, runner: &Runner) -> Vec<Change> {
        let orders: Vec<_> = self.0.values().map(|it| it.order).collect::<BTreeSet<_>>().into_iter().collect();
        let change = |(id, history): (ObjectId, ObjectHistory)| {
            let delta = (runner.verbose || history.action == Action::Update).then(|| history.delta());
            // The server dropped all that was new in it.
            if history.writes == 1 && delta.as_ref().is_some_and(|delta| delta.patch.is_empty()) {
                return None;
            }
            Some(Change {
                phase: orders.partition_point(|order| *order <= history.order),
                checked: history.checked,
                outcome: history.failure.unwrap_or(if runner.dry_run { Outcome::Planned } else { Outcome::Done }),
                notes: history.notes.iter().map(|note| Note::Controller(credentials::hide_in_text(note))).collect(),
                delta,
                ..Change::of(history.action, id, history.before.gvk.api_version())
            })
        };
        let mut changes: Vec<_> = self.0.into_iter().filter_map(change).collect();
        changes.sort_by_key(|change| change.phase);
        changes
    }
}

impl ObjectHistory {
    fn delta(&self) -> Delta {
        let mut before = if self.action == Action::Create { Value::Null } else { self.before.body() };
        let mut after = match &self.after {
            Some(after) if self.action != Action::Destroy => after.body(),
            _ => Value::Null,
        };
        // Sections that stayed the same must not turn up as context: a spec can hold credentials.
        if let (Value::Object(before), Value::Object(after)) = (&mut before, &mut after) {
            before.retain(|section, old| {
                let is_same = after.get(section) == Some(old);
                if is_same {
                    after.remove(section);
                }
                !is_same
            });
        }
        credentials::hide(&mut before);
        credentials::hide(&mut after);
        diff::delta(before, after, &Secrets::default())
    }
}

fn notes(write: &Write, made: Option<&MadeWrite>, shown_as: Checked) -> Vec<String> {
    let is_exception = shown_as == Checked::Server && made.is_some_and(|made| made.checked != Checked::Server);
    let caveat = if is_exception { " (not checked by the server)" } else { "" };
    let ending = made.and_then(|made| match (&made.after, write.operation == Operation::Delete) {
        (Some(after), true) => {
            Some(format!("it stays until its finalizers clear: {}", after.meta.finalizers.join(", ")))
        }
        (None, false) => Some("nothing holds it any longer, so it is gone".into()),
        _ => None,
    });
    write.reasons.iter().map(|reason| format!("{reason}{caveat}")).chain(ending).collect()
}

/// What became of one write.
pub enum Answer {
    Made(MadeWrite),
    /// The object had gone already.
    Vanished,
    /// The object is no longer as it was read.
    Conflict,
    Failed(Problem),
    /// It was not sent: the run was stopped, or an earlier write of its task failed.
    Skipped,
}

pub struct MadeWrite {
    /// `None` if nothing is left of the object.
    pub after: Option<Live>,
    /// Whether the server accepted the write, if only as a dry run.
    pub checked: Checked,
    pub warning: Option<Problem>,
}
