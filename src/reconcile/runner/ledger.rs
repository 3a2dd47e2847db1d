//! Folds the writes of all passes into one change for each object: from how it was found to how it was left.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::send::{Answer, Effect};
use crate::diff;
use crate::model::{Action, Change, Checked, Delta, Live, ObjectId, Outcome, Secrets};
use crate::reconcile::{Operation, Write};

/// When a write was sent: its pass, and its step within its task.
pub type Moment = (usize, usize);

#[derive(Default)]
pub struct Ledger(BTreeMap<ObjectId, Account>);

struct Account {
    before: Live,
    after: Option<Live>,
    action: Action,
    moment: Moment,
    writes: usize,
    checked: bool,
    /// `Failed` or `Skipped`, if a write was.
    shortfall: Option<Outcome>,
    notes: Vec<String>,
}

impl Ledger {
    pub fn has(&self, id: &ObjectId) -> bool {
        self.0.contains_key(id)
    }

    pub fn has_created(&self, id: &ObjectId) -> bool {
        self.0.get(id).is_some_and(|account| account.action == Action::Create)
    }

    pub fn record(&mut self, moment: Moment, write: &Write, answer: &Answer) {
        let (effect, shortfall) = match answer {
            Answer::Made(effect) => (Some(effect), None),
            Answer::Failed(_) => (None, Some(Outcome::Failed)),
            Answer::Skipped => (None, Some(Outcome::Skipped)),
            Answer::Vanished | Answer::Conflict => return,
        };
        let account = self.0.entry(write.object.id.clone()).or_insert_with(|| Account {
            before: write.object.clone(),
            after: None,
            action: if write.operation == Operation::Create { Action::Create } else { Action::Update },
            moment,
            writes: 0,
            checked: effect.is_none_or(|effect| effect.checked),
            shortfall: None,
            notes: Vec::new(),
        });
        if write.operation == Operation::Delete {
            (account.action, account.moment) = (Action::Destroy, moment);
        }
        account.writes += 1;
        account.shortfall = account.shortfall.or(shortfall);
        account.notes.extend(notes(write, effect, account.checked));
        account.after = effect.and_then(|effect| effect.after.clone()).or_else(|| write.intended().ok());
    }

    /// The changes, in the order in which they began.
    pub fn into_changes(self, dry_run: bool, verbose: bool) -> Vec<Change> {
        let moments: Vec<_> = self.0.values().map(|it| it.moment).collect::<BTreeSet<_>>().into_iter().collect();
        let change = |(id, account): (ObjectId, Account)| {
            let delta = (verbose || account.action == Action::Update).then(|| account.delta());
            // The server dropped all that was new in it.
            let was_void = account.writes == 1 && delta.as_ref().is_some_and(|delta| delta.patch.is_empty());
            (!was_void).then(|| Change {
                state: None,
                action: account.action,
                id,
                api_version: account.before.gvk.api_version(),
                phase: moments.partition_point(|moment| *moment <= account.moment),
                checked: if account.checked { Checked::Server } else { Checked::None },
                outcome: account.shortfall.unwrap_or(if dry_run { Outcome::Planned } else { Outcome::Done }),
                notes: account.notes,
                edits: Vec::new(),
                delta,
            })
        };
        let mut changes: Vec<_> = self.0.into_iter().filter_map(change).collect();
        changes.sort_by_key(|change| change.phase);
        changes
    }
}

impl Account {
    fn delta(&self) -> Delta {
        let mut before = if self.action == Action::Create { Value::Null } else { self.before.body() };
        let mut after = self.after.as_ref().filter(|_| self.action != Action::Destroy).map_or(Value::Null, Live::body);
        // Sections that stayed the same must not turn up as context: a spec can hold credentials.
        if let (Value::Object(before), Value::Object(after)) = (&mut before, &mut after) {
            before.retain(|section, old| after.get(section) != Some(old) || after.remove(section).is_none());
        }
        diff::delta(before, after, &Secrets::default())
    }
}

fn notes(write: &Write, effect: Option<&Effect>, shown_as_checked: bool) -> Vec<String> {
    let is_exception = shown_as_checked && effect.is_some_and(|effect| !effect.checked);
    let caveat = if is_exception { " (not checked by the server)" } else { "" };
    let ending = effect.and_then(|effect| match (&effect.after, write.operation == Operation::Delete) {
        (Some(after), true) => {
            Some(format!("it stays until its finalizers clear: {}", after.meta.finalizers.join(", ")))
        }
        (None, false) => Some("nothing holds it any longer, so it is gone".into()),
        _ => None,
    });
    write.reasons.iter().map(|reason| format!("{reason}{caveat}")).chain(ending).collect()
}
