//! The reports of `reconcile`: the changes as `sync` shows them, and the controller's findings.

use std::fmt::Write;

use owo_colors::OwoColorize;

use super::{Format, Report, Ui, document, printable, text};
use kubeplan::model::{Outcome, Problem};
use kubeplan::reconcile::{Finding, Round, credentials};

/// Prints a round in the chosen format. `report` names the cluster.
pub fn print(ui: &Ui, report: Report, round: Round) {
    let Round { changes, unchanged, findings, warnings, errors, recovered } = round;
    let report = Report { changes, unchanged, ..report };
    let summary = if report.changes.is_empty() && !errors.is_empty() { String::new() } else { summary(&report) };
    if ui.format == Format::Text {
        ui.print(&body(&report, &findings));
    }
    let masked = |problem: Problem| Problem { message: credentials::hide_in_text(&problem.message), ..problem };
    ui.warn_all(warnings.into_iter().map(masked));
    ui.error_all(errors.into_iter().map(masked));
    if recovered {
        ui.note("the errors above have cleared");
    }
    match ui.format {
        Format::Text => ui.print(&summary),
        Format::Json => {
            let findings = findings.iter().map(finding_document).collect();
            ui.set_document(document::Reconcile { plan: report.document(), findings });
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
    let mut out: String = report.changes.iter().map(|change| text::change(change, report)).collect();
    for finding in findings {
        out.extend(finding.object.iter().map(|id| format!("{}: ", text::object(id, &report.names))));
        let _ = writeln!(out, "{}", printable(&finding.headline));
        out.extend(finding.details.iter().map(|detail| format!("    {}\n", printable(detail))));
    }
    out
}

fn summary(report: &Report) -> String {
    if report.changes.is_empty() {
        "No changes.\n".into()
    } else if report.dry_run {
        format!("{} {}.\n", "Plan:".bold(), report.planned())
    } else if report.changes.iter().all(|change| change.outcome == Outcome::Done) {
        text::done(report)
    } else {
        text::stopped(report)
    }
}

fn finding_lines(finding: &Finding) -> impl Iterator<Item = String> {
    let subject = finding.object.as_ref().map(|id| format!("{id}: ")).unwrap_or_default();
    std::iter::once(subject + &finding.headline).chain(finding.details.iter().map(|detail| format!("  {detail}")))
}

fn finding_document(finding: &Finding) -> document::Finding<'_> {
    document::Finding { data: &finding.data, r#type: finding.topic, object: finding.object.as_ref().map(Into::into) }
}
