//! Reports as a pull request comment.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::brief::{self, StepDiff};
use super::repeats::{self, Repeated};
use super::{Format, Report, Ui, highlights, printable, text};
use kubeplan::history::Revision;
use kubeplan::model::words::some_of;
use kubeplan::model::{Action, Change, KindNames, Location, Outcome, Problem};
use kubeplan::ops::RollbackOutcome;

/// GitHub's limit is 65,536 characters. Counting bytes is stricter, and the rest is room for a job's own lines.
const LIMIT: usize = 65_000;
/// What each list may take, so that no list can crowd out the others.
const PROBLEMS_LIMIT: usize = 5_000;
const ROLLBACK_LIMIT: usize = 3_000;
const LOGS_LIMIT: usize = 10_000;
const EFFECTS_LIMIT: usize = 10_000;
const LOSSES_LIMIT: usize = 20_000;
/// Room for the closing remark about what was left out.
const RESERVE: usize = 300;

pub fn report(report: &Report, ui: &Ui) -> String {
    let (warnings, errors) = ui.problems();
    render(report, &warnings, &errors)
}

fn render(report: &Report, warnings: &[Problem], errors: &[Problem]) -> String {
    with_title(&title(report, errors), report, warnings, errors)
}

/// A run of the past. Its findings say what is known of it.
pub fn revision(report: &Report, revision: &Revision) -> String {
    with_title(&format!("Revision {}: {}", revision.number, revision.result.name()), report, &[], &[])
}

fn with_title(title: &str, report: &Report, warnings: &[Problem], errors: &[Problem]) -> String {
    let mut out = format!("### {title}\n\n");
    if !report.server.is_empty() {
        let subject =
            report.set.as_ref().map_or("Context".into(), |set| format!("Set {} in context", code(&set.to_string())));
        let _ = writeln!(out, "{subject} {} ({})\n", code(&report.context), code(&report.server));
    }
    if let Some(name) = &report.stack {
        let base = report.base.as_ref().map(|base| format!(", compared with {}", code(base))).unwrap_or_default();
        let _ = writeln!(out, "Stack {}{base}\n", code(name));
    } else if let Some(base) = &report.base {
        let subject =
            report.set.as_ref().map_or("All environments".into(), |set| format!("Set {}", code(&set.to_string())));
        let _ = writeln!(out, "{subject}, compared with {}\n", code(base));
    }
    let preface = report.preface.iter().map(|line| code(shortened(line)));
    out += &list("> [!IMPORTANT]\n", "> - ", preface, PROBLEMS_LIMIT);
    out += &list("", "", report.every_run().iter().filter_map(rollback_after_failure), ROLLBACK_LIMIT * 2);
    out += &list("> [!CAUTION]\n> **Errors**\n", "> - ", repeats::group(errors).iter().map(problem), PROBLEMS_LIMIT);
    out += &logs(errors);
    let lines = |texts: &[String]| Vec::from_iter(texts.iter().map(|text| code(shortened(text)))).into_iter();
    out += &list("**Versions**\n\n", "- ", lines(&highlights::versions(report)), ROLLBACK_LIMIT);
    out += &effects(report);
    out += &list("> [!CAUTION]\n> **Objects that are deleted**\n", "> - ", losses(report).into_iter(), LOSSES_LIMIT);
    out += &list("**Other changes**\n\n", "- ", lines(&report.comparison.other_changes), ROLLBACK_LIMIT);
    let unknown = lines(&report.comparison.unknown);
    out += &list("> [!WARNING]\n> **Unknown: this cannot be compared**\n", "> - ", unknown, ROLLBACK_LIMIT);
    out += &list("> [!WARNING]\n", "> - ", repeats::group(warnings).iter().map(problem), PROBLEMS_LIMIT);
    let findings = report.remarks().into_iter().map(|remark| code(shortened(&remark)));
    out += &list("**Findings**\n\n", "- ", findings, PROBLEMS_LIMIT * 2);
    let room = LIMIT.saturating_sub(out.len() + RESERVE);
    out + &changes(report, room)
}

fn losses(report: &Report) -> Vec<String> {
    let mut losses = Vec::new();
    let name = |id| code(&report.names.object(id));
    for run in report.every_run() {
        for change in &run.changes {
            let action = change.action.name();
            let object = name(&change.id) + &in_which_run(run);
            if change.is_loss() {
                losses.push(format!("**{}** {object}", action.to_uppercase()));
            }
            for id in change.also_deleted() {
                losses.push(format!("**DELETED** {}, with the {action} of {object}", name(id)));
            }
        }
    }
    losses
}

fn rollback_after_failure(report: &Report) -> Option<String> {
    let Some(RollbackOutcome { run: Some(run), succeeded, .. }) = &report.rollback else { return None };
    let run = Report::default().with_set(run);
    let title = if *succeeded == Some(true) { "Rolled back" } else { "The rollback failed too" };
    let done =
        run.with_outcome(Outcome::Done).map(|it| format!("{} {}", it.action.past(), code(&run.names.object(&it.id))));
    let text =
        format!("**{title}{}:** {}\n\n{}", in_which_run(report), run.done(), list("", "- ", done, ROLLBACK_LIMIT));
    Some(text.trim_end().to_owned() + "\n")
}

/// Empty unless it is one of several.
fn in_which_run(run: &Report) -> String {
    run.label().map(|label| format!(" in {}", code(&label))).unwrap_or_default()
}

/// As much of a list of names as one line may take.
fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(PROBLEMS_LIMIT)]
}

fn title(report: &Report, errors: &[Problem]) -> String {
    let failed = !errors.is_empty();
    let executed = report.changes.iter().any(|change| change.outcome != Outcome::Planned) && !report.refused;
    match (executed, failed) {
        (true, true) => format!("Stopped: {}", report.done()),
        (true, false) => format!("Done: {}", report.done()),
        // The set's Namespace may have been created before the plan was made again.
        (false, true) if report.refused => "Failed: the plan is refused".into(),
        (false, true) => "Failed: nothing is changed".into(),
        (false, false) if report.has_no_changes() => {
            format!("No changes: {} unchanged", report.unchanged)
        }
        (false, false) => format!("Plan: {}", report.planned()),
    }
}

/// The gravest first. Steps with the same effect share a row.
fn effects(report: &Report) -> String {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for run in report.every_run() {
        let place = run.in_stack.as_ref().map(|name| format!(" in {}", name.cluster)).unwrap_or_default();
        for change in &run.changes {
            for effect in &change.effects {
                let row = rows.entry((effect.r#type, effect.certainty, &effect.message)).or_default();
                row.push(report.names.object(&change.id) + &place);
            }
        }
    }
    let mut table = String::new();
    let mut left_out = 0;
    for ((name, _, message), objects) in rows {
        let row =
            format!("| **{name}** | <code>{}</code> | <code>{}</code> |\n", html(&some_of(&objects)), html(message));
        if table.len() + row.len() > EFFECTS_LIMIT {
            left_out += 1;
        } else {
            table += &row;
        }
    }
    if left_out > 0 {
        let _ = writeln!(table, "| | | **and {left_out} more, left out to fit a comment** |");
    }
    if table.is_empty() { table } else { format!("| Effect | Of | What happens |\n|---|---|---|\n{table}\n") }
}

fn problem(repeated: &Repeated) -> String {
    let problem = repeated.first;
    let others = some_of(&repeated.other_objects());
    let others = if others.is_empty() { others } else { format!("; the same goes for {others}") };
    let includes =
        |location: &Location| String::from_iter(location.includes().map(|it| format!(", included from {it}")));
    let place =
        problem.location.as_ref().map(|location| format!("{location}{}: ", includes(location))).unwrap_or_default();
    let hint = problem.hint.as_ref().map(|hint| format!(" ({})", hint.replace('\n', "; "))).unwrap_or_default();
    code(&format!("{place}{}{others}{hint}", problem.message.replace('\n', " ")))
}

/// The logs that come with errors. Where they do not fit, the first lines are left out.
pub fn logs(errors: &[Problem]) -> String {
    let mut out = String::new();
    for logs in errors.iter().filter_map(|problem| problem.logs.as_deref()) {
        let title = code(&logs.title());
        for skipped in 0..logs.lines.len().max(1) {
            let lines: String = logs.lines[skipped..].iter().map(|line| format!("{}\n", printable(line))).collect();
            let block = if lines.is_empty() { lines } else { fenced("text", &lines) + "\n" };
            if out.len() + title.len() + block.len() <= LOGS_LIMIT {
                let _ = write!(out, "{title}\n\n{block}");
                break;
            }
        }
    }
    out
}

fn list(title: &str, bullet: &str, items: impl Iterator<Item = String>, limit: usize) -> String {
    let mut out = String::new();
    let mut left_out = 0;
    for item in items {
        if out.len() + item.len() > limit {
            left_out += 1;
        } else {
            let _ = writeln!(out, "{bullet}{item}");
        }
    }
    if left_out > 0 {
        let _ = writeln!(out, "{bullet}**and {left_out} more, left out to fit a comment**");
    }
    if out.is_empty() { out } else { format!("{title}{out}\n") }
}

/// Every change if they fit. Otherwise the longest diffs are shortened first, and then whole changes are left out.
fn changes(report: &Report, room: usize) -> String {
    let Report { changes, names, .. } = report;
    let layout = brief::layout(report);
    let mut parts = Vec::new();
    for (index, (change, diff)) in changes.iter().zip(&layout.steps).enumerate() {
        parts.extend(report.sections.get(&index).map(|set| Entry::line(format!("<h4>Set {}</h4>", html(set)))));
        parts.extend((!diff.is_counted).then(|| Entry::of(change, diff, names)));
    }
    parts.extend(layout.adoptions.iter().map(|line| Entry::line(html(line))));
    for shared in &layout.shared {
        // Each step says whether it has a share, so the names can be cut.
        let objects = text::shared_objects(shared, names);
        let notes = vec![shortened(&objects).into()];
        let title = text::shared_title(shared).replace(':', "");
        parts.push(Entry { title, notes, diff: text::plain_diff(&shared.hunks), is_update: true });
    }
    let entries = |cap: usize| parts.iter().map(move |entry| entry.render(cap));
    let caps: Vec<usize> = (0..=room).step_by(16).collect();
    let fitting = caps.partition_point(|cap| entries(*cap).map(|entry| entry.len()).sum::<usize>() <= room);
    let cap = caps[fitting.saturating_sub(1)];
    // A reviewer learns least from a plain create, so those are the first to go.
    let mut entries: Vec<_> = entries(cap).enumerate().collect();
    entries.sort_by_key(|(index, _)| !parts[*index].is_update);
    let mut used = 0;
    entries.retain(|(_, entry)| {
        used += entry.len();
        used <= room
    });
    entries.sort();
    let shortened = entries.iter().filter(|(index, _)| parts[*index].diff.len() > cap).count();
    let left_out = parts.len() - entries.len();
    let mut out: String = entries.into_iter().map(|(_, entry)| entry).collect();
    if shortened + left_out > 0 {
        let _ = writeln!(
            out,
            "\n**Shortened to fit a comment:** {shortened} diffs are cut and {left_out} changes are left out. \
             `-o text` and `-o json` show everything."
        );
    }
    out
}

struct Entry {
    title: String,
    notes: Vec<String>,
    diff: String,
    is_update: bool,
}

impl Entry {
    fn line(title: String) -> Self {
        Self { title, notes: Vec::new(), diff: String::new(), is_update: true }
    }

    fn of(change: &Change, diff: &StepDiff, names: &KindNames) -> Self {
        let verb = match change.hook {
            _ if change.is_loss() => format!("<b>{}</b>", change.action.name().to_uppercase()),
            Some(event) => format!("{event} hook"),
            None => change.action.name().into(),
        };
        let outcome = match change.outcome {
            Outcome::Failed => Some("<b>failed</b>"),
            Outcome::Skipped => Some("not done"),
            Outcome::Planned => text::caveat(change),
            Outcome::Done => None,
        };
        let mut title = format!("{verb} <code>{}</code>", html(&names.object(&change.id)));
        for aside in outcome.into_iter().chain(diff.has_shared.then_some(text::SEE_SHARED)) {
            let _ = write!(title, " ({aside})");
        }
        let notes = text::remarks(change, names).collect();
        Self { title, notes, diff: text::plain_diff(&diff.hunks), is_update: change.action == Action::Update }
    }

    /// With at most `cap` bytes of its diff. Only a diff is worth a fold.
    fn render(&self, cap: usize) -> String {
        let Self { title, notes, diff, .. } = self;
        let end = if diff.len() <= cap {
            diff.len()
        } else {
            diff[..diff.floor_char_boundary(cap)].rfind('\n').map_or(0, |at| at + 1)
        };
        let (shown, rest) = diff.split_at(end);
        if shown.is_empty() {
            let notes = String::from_iter(notes.iter().map(|note| format!("<br><code>{}</code>", html(note))));
            return format!("<div>{title}{notes}</div>\n");
        }
        let mut body = String::from_iter(notes.iter().map(|note| format!("- {}\n", code(note))));
        let _ = write!(body, "\n{}", fenced("diff", shown));
        if !rest.is_empty() {
            let _ = writeln!(body, "\n{} more lines are left out.", rest.lines().count());
        }
        format!("<details><summary>{title}</summary>\n\n{}\n</details>\n", body.trim_start())
    }
}

/// Whole lines as a code block that none of them can close.
pub fn fenced(language: &str, lines: &str) -> String {
    let fence = "`".repeat(longest_backticks(lines).max(2) + 1);
    format!("{fence}{language}\n{lines}{fence}\n")
}

/// Any text as a code span, in which nothing is markup, a mention or a link.
pub fn code(text: &str) -> String {
    let text = printable(text);
    let ticks = "`".repeat(longest_backticks(&text) + 1);
    let pad = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// Foreign text within a sentence: a code span in Markdown, and otherwise only made printable.
pub fn inline(format: Format, text: &str) -> String {
    if format == Format::Markdown { code(text) } else { printable(text).into() }
}

fn html(text: &str) -> String {
    let escape = |c: char| if "&<>\"`|*_[]\\".contains(c) { format!("&#{};", u32::from(c)) } else { c.into() };
    printable(text).chars().map(escape).collect()
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use kubeplan::model::{Note, Resource, Secrets, Target};

    fn change(action: Action, name: &str, text: &str) -> Change {
        let target = Target::new(&Resource::config_maps(), Some("shop"), name);
        let delta = kubeplan::diff::delta(json!({"v": "\n"}), json!({"v": text}), &Secrets::default());
        let notes = Vec::from_iter((action == Action::Replace).then(|| Note::Immutable("it is immutable".into())));
        Change { delta: Some(delta), notes, ..Change::new(action, &target) }
    }

    fn comment(changes: Vec<Change>) -> String {
        render(&Report { changes, ..Report::default() }, &[], &[])
    }

    #[test]
    fn markup_in_names_and_values_stays_text() {
        insta::assert_snapshot!(comment(vec![change(
            Action::Replace,
            "a`b|<img src=x>*c*\n# d",
            "```\n</details><script>\n| @all |\n"
        )]));
    }

    #[test]
    fn long_diffs_are_cut_before_short_ones_and_it_says_so() {
        let text = comment(vec![
            change(Action::Update, "long", &"é line\n".repeat(50_000)),
            change(Action::Update, "short", "last line\n"),
        ]);
        assert!((60_000..=65_536).contains(&text.len()), "{}", text.len());
        assert!(
            text.contains("last line")
                && text.contains("more lines are left out")
                && text.contains("1 diffs are cut and 0 changes")
        );
        assert_eq!(text.matches("```").count(), 4);
    }

    #[test]
    fn any_number_of_changes_fits_and_the_destroys_come_first() {
        let many = |action, count| (0..count).map(move |n| change(action, &format!("object-{n}"), "a\nb\n"));
        for destroys in [3, 4000] {
            let text = comment(many(Action::Create, 4000).chain(many(Action::Destroy, destroys)).collect());
            assert!(text.len() <= 65_536 && text.contains("changes are left out"));
            assert!(text.find("**DESTROY** `ConfigMap shop/object-2`").is_some_and(|at| at < 400));
        }
    }
}
