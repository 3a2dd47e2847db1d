//! The health of a set's members, and the table of sets.

use std::collections::BTreeMap;

use owo_colors::{OwoColorize, Style};

use super::document::{self, Gap, SetRow};
use super::markdown::{self, code};
use super::{Format, Report, Ui, printable, table, text};
use kubeplan::health::Health;
use kubeplan::model::words::count;
use kubeplan::model::{KindNames, Problem};
use kubeplan::ops::status::{Row, RowState};

pub fn print_status(ui: &Ui, report: &Report, members: &[Row], ready: bool) {
    match ui.format {
        Format::Text => ui.print(&(tree(report, members, usize::MAX).join("\n") + "\n")),
        Format::Markdown => {
            let item = |member: &Row| {
                let details: String = member
                    .reason()
                    .into_iter()
                    .chain(member.causes.iter().map(String::as_str))
                    .map(|text| format!("\n  - {}", code(text)))
                    .collect();
                format!("- **{}** {}{details}\n", word(&member.state).0, code(&report.names.object(&member.target.id)))
            };
            ui.print(&format!(
                "### {}\n\n{}\n\n{}",
                tally(members),
                code(&text::heading(report)),
                members.iter().map(item).collect::<String>()
            ));
        }
        Format::Json => ui.set_document(status_document(report, members, ready)),
    }
}

/// The result of a set in a Stack, until it has one.
pub fn set_unknown(ui: &Ui, report: &Report) {
    ui.set_document(status_document(report, &[], false));
}

/// After those of its sets: how many of them are ready, and whether the Stack is.
pub fn print_stack(ui: &Ui, name: &str, runs: &[Ui], ready: usize, is_ready: bool) {
    let tally = format!("{ready} of {} ready.", count(runs.len(), "set"));
    match ui.format {
        Format::Text => ui.print(&format!("{} {tally}\n", format!("Stack {name}:").bold())),
        Format::Markdown => ui.print(&format!("\n**Stack {}:** {tally}\n", code(name))),
        Format::Json => ui.set_stack_document(name, document::StackStatus { ready: is_ready }, runs),
    }
}

/// The members by namespace. If that takes more than `height` lines, the ready ones are left out, and then the last.
pub fn tree(report: &Report, members: &[Row], height: usize) -> Vec<String> {
    let mut lines = branches(members.iter(), &report.names);
    if lines.len() + 2 > height {
        lines = branches(members.iter().filter(|member| !member.is_ready()), &report.names);
        lines.truncate(height.saturating_sub(2));
    }
    lines.insert(0, printable(&text::heading(report)).bold().to_string());
    lines.push(format!("{}.", tally(members)));
    lines
}

/// The other formats show logs with their errors.
pub fn print_logs(ui: &Ui, errors: &[Problem]) {
    if ui.format == Format::Markdown && errors.iter().any(|problem| problem.logs.is_some()) {
        ui.print(&format!("\n{}", markdown::logs(errors)));
    }
}

pub fn print_sets(ui: &Ui, report: &Report, rows: &[SetRow]) {
    if ui.format == Format::Json {
        return ui.set_document(document::List { cluster: report.cluster(), sets: rows });
    }
    let cells = |row: &SetRow| {
        [
            row.set.namespace.clone(),
            row.set.name.clone(),
            row.changed_at.map_or("unknown".into(), |time| time.to_string()),
            row.revision.map(|number| number.to_string()).unwrap_or_default(),
            row.result.map(|result| result.name().into()).unwrap_or_default(),
        ]
    };
    let titles = ["Namespace", "Name", "Last changed", "Revision", "Result"];
    table::print(ui, titles, &Vec::from_iter(rows.iter().map(cells)));
}

fn branches<'a>(members: impl Iterator<Item = &'a Row>, names: &KindNames) -> Vec<String> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for member in members {
        groups.entry(member.target.id.namespace.as_deref()).or_default().push(member);
    }
    let fork = |index: usize, of: usize| if index + 1 == of { ("└─ ", "   ") } else { ("├─ ", "│  ") };
    let mut lines = Vec::new();
    for (index, (namespace, members)) in groups.iter().enumerate() {
        let (branch, trunk) = fork(index, groups.len());
        lines.push(format!(
            "{branch}{}",
            namespace.map_or("cluster-wide".into(), |name| format!("namespace {}", printable(name)))
        ));
        for (index, member) in members.iter().enumerate() {
            let (branch, stem) = fork(index, members.len());
            let (word, style) = word(&member.state);
            let id = &member.target.id;
            let reason = member.reason().map(|reason| format!(": {}", printable(reason))).unwrap_or_default();
            lines.push(format!(
                "{trunk}{branch}{} {}{reason}",
                printable(&format!("{} {}", names.kind(&id.kind), id.name)).bold(),
                word.style(style)
            ));
            let causes = member.causes.iter().enumerate();
            lines.extend(causes.map(|(index, cause)| {
                format!("{trunk}{stem}{}{}", fork(index, member.causes.len()).0, printable(cause))
            }));
        }
    }
    lines
}

fn word(state: &RowState) -> (&'static str, Style) {
    match state {
        RowState::Member(Health::Ready | Health::NotAwaited(_)) => ("ready", Style::new().green()),
        RowState::Member(Health::Pending(_)) => ("pending", Style::new().yellow()),
        RowState::Member(Health::Failing(_) | Health::Failed(_)) => ("failed", Style::new().red()),
        RowState::Missing(_) => ("missing", Style::new().red()),
        RowState::NotInSet(_) => ("not in the set", Style::new().red()),
        RowState::Unknown(_) => ("unknown", Style::new().yellow()),
    }
}

fn tally(rows: &[Row]) -> String {
    format!("{} of {} ready", rows.iter().filter(|row| row.is_ready()).count(), rows.len())
}

fn status_document<'a>(report: &'a Report, rows: &'a [Row], ready: bool) -> document::Status<'a> {
    let mut members = Vec::new();
    let mut missing = Vec::new();
    let mut unknown = Vec::new();
    for row in rows {
        let api_version = row.target.resource.gvk.api_version();
        let object = (&row.target.id).into();
        match &row.state {
            RowState::Member(_) => {
                let health = word(&row.state).0;
                let reason = row.reason();
                members.push(document::Member { api_version, object, health, reason, causes: &row.causes });
            }
            RowState::Missing(reason) => missing.push(Gap { api_version, object, exists: Some(false), reason }),
            RowState::NotInSet(reason) => missing.push(Gap { api_version, object, exists: Some(true), reason }),
            RowState::Unknown(reason) => unknown.push(Gap { api_version, object, exists: None, reason }),
        }
    }
    document::Status { set: report.set.as_ref(), cluster: report.cluster(), ready, members, missing, unknown }
}
