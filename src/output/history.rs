//! The revisions of a set.

use serde_json::{Map, Value};

use super::{Format, Report, Ui, document, markdown, table, text};
use kubeplan::history::{Revision, RunResult};
use kubeplan::model::words::count;

pub fn print_revisions(ui: &Ui, report: &Report, revisions: &[&Revision]) {
    if ui.format == Format::Json {
        return ui.set_document(history_document(report, revisions));
    }
    let row = |revision: &&Revision| {
        let message = revision.message.as_deref().and_then(|text| text.lines().find(|line| !line.trim().is_empty()));
        let about: Vec<_> = purpose(revision).into_iter().chain(message.map(String::from)).collect();
        [
            revision.number.to_string(),
            revision.time.to_string(),
            revision.result.name().into(),
            revision.user.clone().unwrap_or_default(),
            commit(revision, 8).unwrap_or_default(),
            changes(revision),
            about.join(": "),
        ]
    };
    let titles = ["Revision", "Time", "Result", "User", "Commit", "Changes", "Message"];
    table::print(ui, titles, &Vec::from_iter(revisions.iter().map(row)));
}

/// `report` has the changes of `revision`.
pub fn print_revision(ui: &Ui, mut report: Report, revision: &Revision, variables: &Map<String, Value>) {
    let by = revision.user.as_ref().map(|user| format!(" by {user}")).unwrap_or_default();
    let purpose = purpose(revision).map(|text| format!(" ({text})")).unwrap_or_default();
    let facts = &mut report.findings;
    facts.push(format!("Revision {}{purpose}{by} at {}: {}", revision.number, revision.time, revision.result.name()));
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
            let shown = document::Shown { variables, changes: report.document().changes };
            ui.set_document(document::History { shown: Some(shown), ..history_document(&report, &[revision]) });
        }
    }
}

fn history_document<'a>(report: &'a Report, revisions: &[&'a Revision]) -> document::History<'a> {
    let row = |revision: &&'a Revision| document::Revision {
        revision: revision.number,
        time: revision.time,
        user: revision.user.as_deref(),
        commit: revision.commit.as_deref(),
        dirty: revision.dirty,
        environment: revision.environment.as_deref(),
        charts: &revision.charts,
        message: revision.message.as_deref(),
        result: revision.result,
        summary: revision.summary,
        rollback: revision.is_rollback.then_some(document::Target { to: revision.rollback_to }),
    };
    let revisions = revisions.iter().map(row).collect();
    document::History { set: report.set.as_ref(), cluster: report.cluster(), revisions, shown: None }
}

fn purpose(revision: &Revision) -> Option<String> {
    match revision.rollback_to {
        Some(number) => Some(format!("rollback to {number}")),
        None => revision.is_rollback.then(|| "rollback after a failure".into()),
    }
}

fn commit(revision: &Revision, digits: usize) -> Option<String> {
    let commit: String = revision.commit.as_ref()?.chars().take(digits).collect();
    Some(if revision.dirty { commit + "-dirty" } else { commit })
}

fn changes(Revision { summary, .. }: &Revision) -> String {
    let actions = summary.by_action().into_iter().filter(|(_, number)| *number > 0);
    let mut parts: Vec<_> = actions.map(|(action, number)| count(number, action.name())).collect();
    parts.extend((summary.hooks > 0).then(|| count(summary.hooks, "hook")));
    parts.extend((summary.pending > 0).then(|| format!("{} pending", summary.pending)));
    parts.join(", ")
}
