//! The revisions of a set.

use std::cmp::Reverse;

use serde_json::{Map, Value};

use super::rollback::{commit, first_line};
use super::{Format, Report, Ui, document, markdown, table, text};
use kubeplan::history::{History, Revision, RunResult, Standing};
use kubeplan::model::words::count;

pub struct Listed {
    /// In a Stack, the set's own.
    pub ui: Ui,
    pub report: Report,
    /// `None` if it cannot be read.
    pub history: Option<History>,
}

/// Those of a Stack are one table, with the revisions of each run together.
pub fn print_revisions(ui: &Ui, sets: &[Listed]) {
    let mut rows = Vec::new();
    for Listed { ui, report, history } in sets {
        let revisions = history.iter().flat_map(|history| history.revisions().map(|it| (it, standing(history, it))));
        if ui.format == Format::Json {
            ui.set_document(history_document(report, revisions));
        } else {
            rows.extend(revisions.map(|(revision, standing)| (report, revision, cells(revision, standing))));
        }
    }
    let titles = ["Revision", "Time", "Result", "Good", "User", "Commit", "Changes", "Message"];
    if ui.format == Format::Json {
        return;
    }
    if sets.iter().all(|set| set.report.in_stack.is_none()) {
        return table::print(ui, titles, &Vec::from_iter(rows.into_iter().map(|(.., cells)| cells)));
    }
    rows.sort_by_key(|(_, revision, _)| Reverse((&revision.run, revision.time)));
    let with_run = |(report, revision, cells): (&Report, &Revision, _)| {
        after([revision.run.clone().unwrap_or_default(), report.label().unwrap_or_default()], cells)
    };
    table::print(ui, after(["Run", "Set"], titles), &Vec::from_iter(rows.into_iter().map(with_run)));
}

pub fn finish_stack(ui: &Ui, name: &str, sets: &[Listed]) {
    ui.release(sets.iter().map(|set| &set.ui));
    if ui.format == Format::Json {
        ui.set_stack_document(name, Map::new(), sets.iter().map(|set| &set.ui));
    }
}

fn after<T>([a, b]: [T; 2], [c, d, e, f, g, h, i, j]: [T; 8]) -> [T; 10] {
    [a, b, c, d, e, f, g, h, i, j]
}

fn standing(history: &History, revision: &Revision) -> Standing {
    history.timeline().standing(revision)
}

fn cells(revision: &Revision, standing: Standing) -> [String; 8] {
    let about: Vec<_> = purpose(revision).into_iter().chain(first_line(revision).map(String::from)).collect();
    let good = match standing {
        Standing::Good => "yes",
        Standing::RolledBack => "rolled back",
        Standing::NeverReady => "not ready",
        Standing::Unproven => "no",
    };
    [
        revision.number.to_string(),
        revision.time.to_string(),
        revision.result.name().into(),
        good.into(),
        revision.user.clone().unwrap_or_default(),
        commit(revision, 8).unwrap_or_default(),
        changes(revision),
        about.join(": "),
    ]
}

/// `report` has the changes of the revision.
pub fn print_revision(ui: &Ui, mut report: Report, history: &History, number: u32, variables: &Map<String, Value>) {
    let Ok(revision) = history.find(number) else { return };
    let by = revision.user.as_ref().map(|user| format!(" by {user}")).unwrap_or_default();
    let purpose = purpose(revision).map(|text| format!(" ({text})")).unwrap_or_default();
    let facts = &mut report.findings;
    facts.push(format!("Revision {}{purpose}{by} at {}: {}", revision.number, revision.time, revision.result.name()));
    facts.extend(
        revision.errors.iter().map(|error| format!("Error ({}): {}", error.code, error.message.replace('\n', " "))),
    );
    facts.extend(revision.message.iter().flat_map(|text| text.lines()).map(|line| format!("Message: {line}")));
    facts.extend(commit(revision, usize::MAX).map(|commit| format!("Commit: {commit}")));
    facts.extend(revision.environment.iter().map(|name| format!("Environment: {name}")));
    for chart in &revision.charts {
        facts.push(format!("Release {}: {} {}", chart.release, chart.chart.name, chart.chart.version));
    }
    facts.extend(variables.iter().map(|(name, value)| format!("Variable {name}: {value}")));
    match ui.format {
        Format::Text => ui.print(&text::revision(&report, revision.result == RunResult::Succeeded)),
        Format::Markdown => ui.print(&markdown::revision(&report, revision)),
        Format::Json => {
            let shown = Some(document::Shown { variables, changes: report.document().changes });
            let listed = history_document(&report, [(revision, standing(history, revision))]);
            ui.set_document(document::History { shown, ..listed });
        }
    }
}

fn history_document<'a>(
    report: &'a Report,
    revisions: impl IntoIterator<Item = (&'a Revision, Standing)>,
) -> document::History<'a> {
    let row = |(revision, standing): (&'a Revision, _)| document::Revision {
        revision: revision.number,
        run: revision.run.as_deref(),
        time: revision.time,
        user: revision.user.as_deref(),
        commit: revision.commit.as_deref(),
        dirty: revision.dirty,
        environment: revision.environment.as_deref(),
        charts: &revision.charts,
        message: revision.message.as_deref(),
        result: revision.result,
        good: standing == Standing::Good,
        errors: &revision.errors,
        summary: revision.summary,
        rollback: revision.is_rollback.then_some(document::Target { to: revision.rollback_to }),
    };
    let revisions = revisions.into_iter().map(row).collect();
    document::History { set: report.set.as_ref(), cluster: report.cluster(), revisions, shown: None }
}

fn purpose(revision: &Revision) -> Option<String> {
    match revision.rollback_to {
        Some(number) => Some(format!("rollback to {number}")),
        None => revision.is_rollback.then(|| "rollback after a failure".into()),
    }
}

fn changes(Revision { summary, .. }: &Revision) -> String {
    let actions = summary.by_action().into_iter().filter(|(_, number)| *number > 0);
    let mut parts: Vec<_> = actions.map(|(action, number)| count(number, action.name())).collect();
    parts.extend((summary.hooks > 0).then(|| count(summary.hooks, "hook")));
    parts.extend((summary.pending > 0).then(|| format!("{} pending", summary.pending)));
    parts.join(", ")
}
