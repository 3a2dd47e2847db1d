//! The reports of `reconcile`: the changes as `sync` shows them, and the controller's findings.

use std::fmt::Write;

use owo_colors::OwoColorize;
use serde_json::Value;

use super::{Format, Report, Ui, printable, text};
use crate::model::{Outcome, json};
use crate::reconcile::{Finding, Round};

/// Prints a round in the chosen format. `report` names the cluster.
pub fn print(ui: &Ui, report: Report, round: Round) {
    let Round { changes, unchanged, findings, warnings, errors, recovered } = round;
    let report = Report { changes, unchanged, ..report };
    let failed = !errors.is_empty();
    if ui.format == Format::Text {
        ui.print(&body(&report, &findings));
    }
    warnings.into_iter().for_each(|problem| ui.warn(problem));
    errors.into_iter().for_each(|problem| ui.error(problem));
    if recovered {
        ui.note("the errors above have cleared");
    }
    match ui.format {
        Format::Text => ui.print(&summary(&report, failed)),
        Format::Json => {
            let mut document = report.json();
            json::set(&mut document, &["findings"], findings.iter().map(finding_json).collect());
            ui.set_document(document);
        }
        Format::Markdown => Report { findings: findings.iter().flat_map(finding_lines).collect(), ..report }.print(ui),
    }
}

/// The line that names the cluster, which text has once, before the first round.
pub fn print_heading(ui: &Ui, report: &Report) {
    if ui.format == Format::Text {
        ui.print(&format!("{}\n", printable(&text::heading(report)).dimmed()));
    }
}

fn body(report: &Report, findings: &[Finding]) -> String {
    let mut out: String = report.changes.iter().map(|change| text::change(change, report.dry_run)).collect();
    for finding in findings {
        out.extend(finding.object.iter().map(|id| format!("{}: ", text::object(id))));
        let _ = writeln!(out, "{}", printable(&finding.headline));
        out.extend(finding.details.iter().map(|detail| format!("    {}\n", printable(detail))));
    }
    out
}

fn summary(report: &Report, failed: bool) -> String {
    match (report.changes.is_empty(), report.dry_run) {
        (true, _) if failed => String::new(),
        (true, _) => "No changes.\n".into(),
        (false, true) => format!("{} {}.\n", "Plan:".bold(), report.planned()),
        (false, false) => text::outcome(report, report.changes.iter().all(|change| change.outcome == Outcome::Done)),
    }
}

fn finding_lines(finding: &Finding) -> impl Iterator<Item = String> {
    let subject = finding.object.as_ref().map(|id| format!("{id}: ")).unwrap_or_default();
    std::iter::once(subject + &finding.headline).chain(finding.details.iter().map(|detail| format!("  {detail}")))
}

fn finding_json(finding: &Finding) -> Value {
    let mut value = finding.data.clone();
    json::set(&mut value, &["type"], finding.topic.into());
    if let Some(id) = &finding.object {
        json::set(&mut value, &["kind"], id.kind.kind.as_str().into());
        json::set(&mut value, &["namespace"], id.namespace.as_deref().into());
        json::set(&mut value, &["name"], id.name.as_str().into());
    }
    value
}
