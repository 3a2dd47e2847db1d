//! Prints a report in the chosen format.

use super::{Format, Report, Ui, document, markdown, text};
use kubeplan::history::RunResult;
use kubeplan::model::{Change, Summary};
use kubeplan::ops::{Comparison, RollbackOutcome};

impl Report {
    /// Markdown includes the warnings and errors so far.
    pub fn print(&self, ui: &Ui) {
        match ui.format {
            Format::Text => ui.print(&text::report(self)),
            Format::Json => match &self.runs {
                None => ui.set_document(run(self)),
                Some(runs) => ui.set_document(document::Runs {
                    totals: self.totals(),
                    runs: runs.iter().map(environment_run).collect(),
                }),
            },
            Format::Markdown => ui.print(&markdown::report(self, ui)),
        }
    }

    /// Prints the report of a Stack. `runs` has the handle of each of its runs.
    pub fn print_stack<'a>(&self, ui: &Ui, runs: impl IntoIterator<Item = &'a Ui> + Clone) {
        if ui.format != Format::Json {
            return self.print(ui);
        }
        for (report, ui) in self.runs.iter().flatten().zip(runs.clone()) {
            report.print(ui);
        }
        ui.set_stack_document(self.stack.as_deref().unwrap_or_default(), self.totals(), runs);
    }

    fn totals(&self) -> document::Totals<'_> {
        document::Totals { dry_run: self.dry_run, summary: self.summary(), comparison: self.compared() }
    }

    fn compared(&self) -> Option<document::Comparison<'_>> {
        let Comparison { other_changes, unknown, untouched_unknown, .. } = &self.comparison;
        self.base.is_some().then_some(document::Comparison { other_changes, unknown, untouched_unknown })
    }

    pub(super) fn document(&self) -> document::Plan<'_> {
        document::Plan {
            set: self.set.as_ref(),
            cluster: self.cluster(),
            dry_run: self.dry_run,
            summary: self.summary(),
            changes: self.changes.iter().map(change).collect(),
        }
    }

    /// `None` if the run failed before it knew.
    pub(super) fn cluster(&self) -> Option<document::Cluster<'_>> {
        (!self.server.is_empty()).then(|| document::Cluster { context: &self.context, server: &self.server })
    }
}

fn run(report: &Report) -> document::Run<'_> {
    document::Run {
        plan: report.document(),
        revision: report.revision,
        rollback: report.rollback.as_ref().map(rollback),
        comparison: report.compared(),
        brings_back: report.brings_back.as_ref(),
        made_up: Vec::from_iter(report.made_up.iter().map(|(release, made_up)| document::MadeUp {
            release,
            kept: made_up.kept.iter().map(Into::into).collect(),
            renewed: made_up.renewed.iter().map(Into::into).collect(),
        })),
        result: report.in_stack.as_ref().map(|_| report.result),
    }
}

fn environment_run(report: &Report) -> document::EnvironmentRun<'_> {
    document::EnvironmentRun { environment: report.environment.as_deref(), failed: report.refused, run: run(report) }
}

fn rollback(rollback: &RollbackOutcome) -> document::Rollback<'_> {
    let kept =
        rollback.kept.iter().map(|(id, reason)| document::Kept { object: id.into(), reason: reason.to_string() });
    document::Rollback {
        to: rollback.to.as_ref().map(|to| to.revision.number),
        result: rollback.succeeded.map(|succeeded| if succeeded { RunResult::Succeeded } else { RunResult::Failed }),
        kept: kept.collect(),
        jobs: &rollback.jobs,
        run: rollback.run.as_ref().map(|run| document::Undo {
            revision: run.revision,
            summary: Summary::new(&run.changes, run.unchanged, run.pending),
            changes: run.changes.iter().map(change).collect(),
        }),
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
