//! What a command planned or did, and its JSON form.

use serde_json::{Value, json};

use super::{Format, Ui, markdown, text};
use crate::model::{Action, Change, Outcome, SetId};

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
    /// Remarks that are neither changes nor problems, for the text and Markdown forms.
    pub findings: Vec<String>,
}

impl Report {
    /// Prints the whole report in the chosen format. Markdown includes the warnings and errors so far.
    pub fn print(&self, ui: &Ui) {
        match ui.format {
            Format::Text => ui.print(&text::report(self)),
            Format::Json => ui.set_document(self.json()),
            Format::Markdown => ui.print(&markdown::report(self, ui)),
        }
    }

    pub fn json(&self) -> Value {
        json!({
            "set": self.set,
            "cluster": self.cluster_json(),
            "dryRun": self.dry_run,
            "summary": {
                "create": self.count(Action::Create),
                "update": self.count(Action::Update),
                "replace": self.count(Action::Replace),
                "destroy": self.count(Action::Destroy),
                "release": self.count(Action::Release),
                "unchanged": self.unchanged,
            },
            "changes": self.changes.iter().map(change_json).collect::<Vec<_>>(),
        })
    }

    pub fn cluster_json(&self) -> Option<Value> {
        (!self.server.is_empty()).then(|| json!({"context": self.context, "server": self.server}))
    }

    pub fn count(&self, action: Action) -> usize {
        self.changes.iter().filter(|change| change.action == action).count()
    }

    /// `1 to create, 1 to update, 0 to destroy, 12 unchanged`. Replaces and releases show only if there are some.
    pub fn planned(&self) -> String {
        self.tally(|action, count| format!("{count} to {}", action.name()), |_| true)
    }

    /// `1 created, 1 updated, 0 destroyed, 12 unchanged`, counting what was done.
    pub fn done(&self) -> String {
        self.tally(|action, count| format!("{count} {}", text::past(action)), |change| change.outcome == Outcome::Done)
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

fn change_json(change: &Change) -> Value {
    json!({
        "action": change.action,
        "apiVersion": change.api_version,
        "kind": change.id.kind.kind,
        "namespace": change.id.namespace,
        "name": change.id.name,
        "phase": change.phase,
        "checked": change.checked,
        "result": change.outcome,
        "notes": change.notes.iter().chain(&change.state).collect::<Vec<_>>(),
        "editedBy": change.edits,
        "diff": change.delta.as_ref().map(text::plain_diff).unwrap_or_default(),
        "patch": change.delta.as_ref().map_or(json!([]), |delta| json!(delta.patch)),
    })
}
