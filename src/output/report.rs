//! What a command planned or did.

use crate::model::{Action, Change, KindNames, Outcome, SetId, words};

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// `None` for a reconcile, and for a run that failed before it knew.
    pub set: Option<SetId>,
    pub context: String,
    pub server: String,
    pub dry_run: bool,
    pub detail: Detail,
    /// The plan has errors, so `changes` may be incomplete and none of them is made.
    pub refused: bool,
    pub changes: Vec<Change>,
    pub unchanged: usize,
    pub names: KindNames,
    /// Remarks that are neither changes nor problems, for the text and Markdown forms.
    pub findings: Vec<String>,
}

/// How much of its diffs a report shows to people.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Detail {
    Summary,
    /// A change to labels or annotations that objects share is shown once, and a CRD's schemas are summed up.
    Brief,
    #[default]
    Full,
}

impl Report {
    /// Hooks aside.
    pub fn count(&self, action: Action) -> usize {
        self.changes.iter().filter(|change| change.action == action && change.hook.is_none()).count()
    }

    pub fn hooks(&self) -> usize {
        self.changes.iter().filter(|change| change.hook.is_some()).count()
    }

    /// `1 to create, 1 to update, 0 to destroy, 12 unchanged`. Replaces, releases and hooks show only if there are some.
    pub fn planned(&self) -> String {
        self.tally(|action| format!("to {}", action.name()), "to run", |_| true)
    }

    /// `1 created, 1 updated, 0 destroyed, 12 unchanged`, counting what was done.
    pub fn done(&self) -> String {
        self.tally(|action| action.past().into(), "run", |change| change.outcome == Outcome::Done)
    }

    pub fn with_outcome(&self, outcome: Outcome) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |change| change.outcome == outcome)
    }

    fn tally(&self, verb: impl Fn(Action) -> String, run: &str, counts: impl Fn(&Change) -> bool) -> String {
        let (hooks, others): (Vec<_>, Vec<_>) =
            self.changes.iter().filter(|it| counts(it)).partition(|it| it.hook.is_some());
        let mut parts = Vec::new();
        for action in [Action::Create, Action::Update, Action::Replace, Action::Destroy, Action::Release] {
            let count = others.iter().filter(|change| change.action == action).count();
            if count > 0 || !matches!(action, Action::Replace | Action::Release) {
                parts.push(format!("{count} {}", verb(action)));
            }
        }
        if !hooks.is_empty() {
            parts.push(format!("{} {run}", words::count(hooks.len(), "hook")));
        }
        parts.push(format!("{} unchanged", self.unchanged));
        parts.join(", ")
    }
}
