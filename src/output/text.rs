//! Reports as coloured lines.

use std::fmt::Write;

use owo_colors::{OwoColorize, Style};

use super::brief::{self, Shared, StepDiff};
use super::{Report, highlights, printable};
use kubeplan::model::{Action, Change, Checked, EffectType, Hunk, KindNames, Line, ObjectId, Outcome, Sign, words};
use kubeplan::ops::SetResult;

pub const SEE_SHARED: &str = "has a shared change";

/// The cluster, every change with its diff, and the summary line.
pub fn report(report: &Report) -> String {
    let heading = heading(report);
    let preface = String::from_iter(opening(report).iter().map(|line| format!("{}\n", printable(line).bold())));
    let mut out = format!("{}\n{preface}{}{}", printable(&heading).dimmed(), steps(report), lines(&report.remarks()));
    if report.refused {
        return format!("{out}{} The plan has errors, so none of it is executed.\n", "Refused.".red().bold());
    }
    if report.has_no_changes() {
        out += "No changes.\n";
    }
    format!("{out}{} {}.\n", "Plan:".bold(), report.planned())
}

fn opening(report: &Report) -> Vec<String> {
    let mut lines = [report.preface.clone(), highlights::versions(report)].concat();
    lines.extend(highlights::effects(report).into_iter().chain(highlights::losses(report)));
    lines.extend(report.comparison.other_changes.clone());
    lines.extend(report.comparison.unknown.iter().map(|what| format!("Unknown: {what}")));
    lines
}

/// A run of the past. Its findings say what is known of it.
pub fn revision(report: &Report, succeeded: bool) -> String {
    let end = match report.with_outcome(Outcome::Planned).next() {
        _ if succeeded => done(report),
        Some(_) => format!("{} {}. How far it came is unknown.\n", "Plan:".bold(), report.planned()),
        None => stopped(report),
    };
    format!("{}\n{}{}{end}", printable(&heading(report)).dimmed(), lines(&report.findings), steps(report))
}

fn lines(texts: &[String]) -> String {
    texts.iter().map(|text| format!("{}\n", printable(text))).collect()
}

fn steps(report: &Report) -> String {
    let layout = brief::layout(report);
    let mut out = String::new();
    for (index, (change, diff)) in report.changes.iter().zip(&layout.steps).enumerate() {
        out.extend(report.sections.get(&index).map(|set| format!("{}\n", format!("Set {set}:").underline())));
        if !diff.is_counted {
            out += &step(change, diff, report);
        }
    }
    out.extend(layout.adoptions.iter().map(|line| format!("* {}\n", printable(line))));
    for shared in &layout.shared {
        let _ =
            writeln!(out, "* {} {}", shared_title(shared).yellow(), printable(&shared_objects(shared, &report.names)));
        out += &styled_diff(&shared.hunks);
    }
    out
}

/// The end of the rollback of a run that has failed.
pub fn rolled_back(report: &Report, succeeded: bool) -> String {
    if succeeded {
        return format!("{} {}.\n", "Rolled back:".yellow().bold(), report.done());
    }
    format!("{}{}\n", stopped(report), "The rollback failed too.".red().bold())
}

/// The end of a real run that succeeded.
pub fn done(report: &Report) -> String {
    format!("{} {}.\n", "Done:".green().bold(), report.done())
}

/// The end of a real run that fell short: each change that was and was not made, and then the totals.
pub fn stopped(report: &Report) -> String {
    let mut out = String::new();
    for (outcome, title) in [(Outcome::Done, "Done:"), (Outcome::Failed, "Failed:"), (Outcome::Skipped, "Not done:")] {
        if report.with_outcome(outcome).next().is_some() {
            let _ = writeln!(out, "{}", title.bold());
        }
        for change in report.with_outcome(outcome) {
            let how_far = change.unfinished.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
            let verb = change.hook.map_or(change.action.name().into(), |event| format!("{event} hook"));
            let object = object(&change.id, &report.names);
            let _ = writeln!(out, "  {} {object}{}", verb.style(colour(change)), printable(&how_far));
        }
    }
    let rest = [(Outcome::Failed, "failed"), (Outcome::Skipped, "not done")]
        .map(|(outcome, words)| (report.with_outcome(outcome).count(), words));
    let rest: String =
        rest.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("; {count} {words}")).collect();
    out + &format!("{} {}{rest}.\n", "Stopped:".red().bold(), report.done())
}

/// The end of a Stack's rollout. If it fell short: the sets that are done, have failed, and were not started.
pub fn rolled_out(report: &Report, succeeded: bool) -> String {
    if succeeded {
        return done(report);
    }
    let mut out = String::new();
    for (result, title) in
        [(SetResult::Done, "Done:"), (SetResult::NotStarted, "Not started:"), (SetResult::Failed, "Failed:")]
    {
        let names =
            Vec::from_iter(report.every_run().iter().filter(|run| run.result == result).filter_map(Report::label));
        if !names.is_empty() {
            let _ = writeln!(out, "{} {}", title.bold(), printable(&names.join(", ")));
        }
    }
    out + &format!("{} {}.\n", "Stopped:".red().bold(), report.done())
}

pub fn heading(report: &Report) -> String {
    let Report { context, server, .. } = report;
    if let Some(name) = &report.stack {
        let base = report.base.as_ref().map(|base| format!(", compared with {base}")).unwrap_or_default();
        return format!("Stack {name}{base}");
    }
    match (&report.set, &report.base) {
        (Some(set), Some(base)) => format!("Set {set}, compared with {base}"),
        (None, Some(base)) => format!("All environments, compared with {base}"),
        (Some(set), None) => format!("Set {set} in context {context} ({server})"),
        (None, None) => format!("Context {context} ({server})"),
    }
}

pub fn shared_title(shared: &Shared) -> String {
    format!("shared by {} objects:", shared.objects.len())
}

pub fn shared_objects(shared: &Shared, names: &KindNames) -> String {
    Vec::from_iter(shared.objects.iter().map(|id| names.object(id))).join(", ")
}

/// One step, its notes and its whole diff.
pub fn change(change: &Change, report: &Report) -> String {
    let hunks = change.delta.as_ref().map(|delta| delta.hunks.clone()).unwrap_or_default();
    step(change, &StepDiff { hunks, ..StepDiff::default() }, report)
}

fn step(change: &Change, diff: &StepDiff, report: &Report) -> String {
    let hook = change.hook.map(|event| format!("running {event} hook"));
    let verb = hook.as_deref().unwrap_or(match change.action {
        Action::Create => "creating",
        Action::Update => "updating",
        Action::Replace => "replacing",
        Action::Destroy => "tearing down",
        Action::Release => "releasing",
    });
    let dry_run = if report.dry_run { " (dry run)" } else { "" };
    let mut out = format!("* {}{dry_run} {}", verb.style(colour(change)), object(&change.id, &report.names));
    let asides = caveat(change).into_iter().chain(diff.has_shared.then_some(SEE_SHARED));
    out.extend(asides.map(|caveat| format!(" {}", format!("({caveat})").dimmed())));
    out.push('\n');
    for remark in remarks(change, &report.names) {
        let _ = writeln!(out, "    {}", format!("# {}", printable(&remark)).yellow());
    }
    for effect in &change.effects {
        let style = if effect.r#type == EffectType::Restart { Style::new().magenta() } else { Style::new().red() };
        let _ =
            writeln!(out, "    {} {}", format!("! {}:", effect.r#type).style(style.bold()), printable(&effect.message));
    }
    out + &styled_diff(&diff.hunks)
}

fn styled_diff(hunks: &[Hunk]) -> String {
    let mut out = String::new();
    for hunk in hunks {
        if !hunk.path.is_empty() {
            let _ = writeln!(out, "    {}", format!("@@ {} @@", printable(&hunk.path)).cyan());
        }
        out.extend(hunk.lines.iter().map(|line| format!("    {}\n", styled_line(line))));
    }
    out
}

pub fn question(losses: usize, report: &Report) -> String {
    let warning = match losses {
        0 => format!("This makes {}", words::count(report.every_change().count(), "change")),
        _ => format!("This deletes {}", words::count(losses, "object")),
    };
    let changing = report.every_run().iter().filter(|run| !run.changes.is_empty());
    let mut contexts = Vec::from_iter(changing.map(|run| run.context.as_str()));
    contexts.dedup();
    let noun = if contexts.len() > 1 { "contexts" } else { "context" };
    format!("{} in {noun} {}. Go ahead? [y/N] ", warning.red().bold(), printable(&contexts.join(", ")).bold())
}

pub fn destroyed(id: &ObjectId, names: &KindNames) -> String {
    format!("* {} {}\n", Action::Destroy.past().red(), object(id, names))
}

/// What the server could not confirm about a change that sends it a body.
pub fn caveat(change: &Change) -> Option<&'static str> {
    match change.checked {
        _ if matches!(change.action, Action::Destroy | Action::Release) => None,
        Checked::Server => None,
        Checked::Schema => Some("only its schema is checked"),
        Checked::None => Some("not checked by the server"),
    }
}

/// The notes of a change, and the drift that it undoes.
pub fn remarks(change: &Change, names: &KindNames) -> impl Iterator<Item = String> {
    let drift = change.drift.iter().map(|edit| {
        let when = edit.time.map(|time| format!(" at {time}")).unwrap_or_default();
        format!("undoes an edit by {}{when}: {}", edit.manager, edit.fields.join(", "))
    });
    let notes = change.notes.iter().chain(&change.unfinished);
    notes.map(|note| names.qualify(&note.to_string(), note.deleted())).chain(drift)
}

/// A diff without colour or indentation.
pub fn plain_diff(hunks: &[Hunk]) -> String {
    let mut out = String::new();
    for hunk in hunks {
        if !hunk.path.is_empty() {
            let _ = writeln!(out, "@@ {} @@", printable(&hunk.path));
        }
        for line in &hunk.lines {
            out.push_str(margin(line.sign));
            out.extend(line.spans.iter().map(|span| printable(&span.text)));
            out.push('\n');
        }
    }
    out
}

pub fn object(id: &ObjectId, names: &KindNames) -> String {
    printable(&names.object(id)).bold().to_string()
}

fn colour(change: &Change) -> Style {
    match change.action {
        _ if change.hook.is_some() => Style::new().cyan(),
        Action::Create => Style::new().green(),
        Action::Update => Style::new().yellow(),
        Action::Replace => Style::new().magenta(),
        Action::Destroy => Style::new().red(),
        Action::Release => Style::new().blue(),
    }
}

fn margin(sign: Sign) -> &'static str {
    match sign {
        Sign::Removed => "-  ",
        Sign::Added => "+  ",
        Sign::Changed => "!  ",
        Sign::Context => "   ",
    }
}

fn styled_line(line: &Line) -> String {
    let style = match line.sign {
        Sign::Removed => Style::new().red(),
        Sign::Added => Style::new().green(),
        Sign::Changed => Style::new().yellow(),
        Sign::Context => Style::new().dimmed(),
    };
    let spans = line.spans.iter().filter(|span| !span.text.is_empty());
    let spans =
        spans.map(|span| printable(&span.text).style(if span.changed { style.reversed() } else { style }).to_string());
    std::iter::once(margin(line.sign).style(style).to_string()).chain(spans).collect()
}
