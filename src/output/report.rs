//! What a command planned or did.

use crate::model::{Action, Change, KindNames, Outcome, SetId};

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// `None` for a reconcile, and for a run that failed before it knew.
    pub set: Option<SetId>,
    pub context: String,
    pub server: String,
    pub dry_run: bool,
    /// The plan has errors, so `changes` may be incomplete and none of them is made.
    pub refused: bool,
    pub changes: Vec<Change>,
    pub unchanged: usize,
    pub names: KindNames,
    /// Remarks that are neither changes nor problems, for the text and Markdown forms.
    pub findings: Vec<String>,
}

impl Report {
    pub fn count(&self, action: Action) -> usize {
        self.changes.iter().filter(|change| change.action == action).count()
    }

    /// `1 to create, 1 to update, 0 to destroy, 12 unchanged`. Replaces and releases show only if there are some.
    pub fn planned(&self) -> String {
        self.tally(|action, count| format!("{count} to {}", action.name()), |_| true)
    }

    /// `1 created, 1 updated, 0 destroyed, 12 unchanged`, counting what was done.
    pub fn done(&self) -> String {
        self.tally(|action, count| format!("{count} {}", action.past()), |change| change.outcome == Outcome::Done)
    }

    pub fn with_outcome(&self, outcome: Outcome) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |change| change.outcome == outcome)
    }

    fn tally(&self, phrase: impl Fn(Action, usize) -> String, counts: impl Fn(&Change) -> bool) -> String {
        let actions = [Action::Create, Action::Update, Action::Replace, Action::Destroy, Action::Release];
        let parts = actions.into_iter().filter_map(|action| {
            let count = self.changes.iter().filter(|change| change.action == action && counts(change)).count();
            (count > 0 || !matches!(action, Action::Replace | Action::Release)).then(|| phrase(action, count))
        });
        parts.chain([format!("{} unchanged", self.unchanged)]).collect::<Vec<_>>().join(", ")
    }
}
