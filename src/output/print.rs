//! Prints a report in the chosen format.

use super::{Format, Report, Ui, document, markdown, text};
use crate::model::{Action, Change};

impl Report {
    /// Markdown includes the warnings and errors so far.
    pub fn print(&self, ui: &Ui) {
        match ui.format {
            Format::Text => ui.print(&text::report(self)),
            Format::Json => ui.set_document(self.document()),
            Format::Markdown => ui.print(&markdown::report(self, ui)),
        }
    }

    pub(super) fn document(&self) -> document::Plan<'_> {
        document::Plan {
            set: self.set.as_ref(),
            cluster: self.cluster(),
            dry_run: self.dry_run,
            summary: document::Summary {
                create: self.count(Action::Create),
                update: self.count(Action::Update),
                replace: self.count(Action::Replace),
                destroy: self.count(Action::Destroy),
                release: self.count(Action::Release),
                hooks: self.hooks(),
                unchanged: self.unchanged,
            },
            changes: self.changes.iter().map(change).collect(),
        }
    }

    /// `None` if the run failed before it knew.
    pub(super) fn cluster(&self) -> Option<document::Cluster<'_>> {
        (!self.server.is_empty()).then(|| document::Cluster { context: &self.context, server: &self.server })
    }
}

fn change(change: &Change) -> document::Change<'_> {
    document::Change {
        action: change.action,
        hook: change.hook,
        api_version: &change.api_version,
        object: (&change.id).into(),
        phase: change.phase,
        checked: change.checked,
        result: change.outcome,
        notes: change.notes.iter().chain(&change.unfinished).map(ToString::to_string).collect(),
        effects: &change.effects,
        also_deletes: change.also_deleted().collect(),
        edited_by: &change.drift,
        diff: change.delta.as_ref().map(|delta| text::plain_diff(&delta.hunks)).unwrap_or_default(),
        patch: change.delta.as_ref().map_or(&[], |delta| &delta.patch.0),
    }
}
