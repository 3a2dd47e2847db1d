//! An error or a warning, as a compiler would print it.

use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::printable;
use kubeplan::model::{Location, Problem};

const NARROWEST: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Error,
}

/// `others` are the objects of which the same is true.
pub fn render(severity: Severity, problem: &Problem, others: &[String], width: usize) -> String {
    let level = if severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(printable_lines(&problem.message)));
    if let Some(location) = &problem.location {
        let file = printable(&location.file);
        group = match quote(location) {
            Some((line, span)) => {
                let snippet = Snippet::source(line).line_start(location.line).path(file);
                group.element(snippet.annotation(AnnotationKind::Primary.span(span)))
            }
            None => group.element(Origin::path(file).line(location.line).char_column(location.column)),
        };
        for include in location.includes() {
            group = group.element(Level::NOTE.message(printable(&format!("included from {include}")).into_owned()));
        }
    }
    if let Some(logs) = &problem.logs {
        let lines: String = logs.lines.iter().map(|line| format!("\n| {line}")).collect();
        group = group.element(Level::NOTE.message(printable_lines(&(logs.title() + &lines))));
    }
    if !others.is_empty() {
        let note = format!("the same goes for {}", others.join(", "));
        group = group.element(Level::NOTE.message(printable(&note).into_owned()));
    }
    let group = group.elements(problem.hint.iter().map(|hint| Level::HELP.message(printable_lines(hint))));
    let gap = if problem.location.is_some() { "\n\n" } else { "\n" };
    Renderer::styled().term_width(width.max(NARROWEST)).render(&[group]) + gap
}

/// The printable source line, and the bytes of it to underline.
fn quote(location: &Location) -> Option<(String, std::ops::Range<usize>)> {
    let excerpt = location.excerpt.as_ref()?;
    let mut characters = excerpt.text.chars();
    let mut take = |count| printable(&characters.by_ref().take(count).collect::<String>()).into_owned();
    let before = take(location.column.saturating_sub(1));
    let marked = take(excerpt.width);
    let after = take(usize::MAX);
    let span = before.len()..before.len() + marked.len();
    Some(([before, marked, after].concat(), span))
}

fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// The workflow command that shows the problem beside its line in a pull request.
pub fn annotation(severity: Severity, problem: &Problem) -> String {
    let escape = |text: &str| printable_lines(text).replace('%', "%25").replace('\n', "%0A").replace("##[", "## [");
    let place = problem.location.as_ref().filter(|location| !location.file.starts_with('<')).map(|location| {
        let file = escape(&in_workspace(&location.file)).replace(':', "%3A").replace(',', "%2C");
        format!(" file={file},line={},col={}", location.line, location.column)
    });
    let command = if severity == Severity::Error { "error" } else { "warning" };
    let hint = problem.hint.as_ref().map(|hint| format!("\nhelp: {hint}")).unwrap_or_default();
    format!("::{command}{}::{}\n", place.unwrap_or_default(), escape(&format!("{}{hint}", problem.message)))
}

/// GitHub wants a path from the root of the checkout, wherever the step runs.
fn in_workspace(file: &str) -> String {
    let relative = || {
        let workspace = Path::new(&std::env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok()?;
        Some(Path::new(file).canonicalize().ok()?.strip_prefix(workspace).ok()?.to_string_lossy().into_owned())
    };
    relative().unwrap_or_else(|| file.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::workflow::disarm;
    use kubeplan::model::{Code, Excerpt};

    fn located(message: &str, file: &str, text: &str, column: usize, width: usize) -> Problem {
        let excerpt = Some(Excerpt { text: text.into(), width });
        Problem::new(Code::Usage, message).at(Location { excerpt, ..Location::new(file, 7, column) })
    }

    #[test]
    fn any_text_renders_at_any_width_and_steers_no_terminal() {
        let pieces = ["a", " ", "\t", "é", "界", "😀", "\u{301}", "\u{1b}]0;x", "\u{202e}", "\r", "\0", "          "];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String = (0..random.usize(..120)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let problem = located(&text, &text, &text, random.usize(..200), random.usize(..200)).hint(&text);
            let rendered = render(Severity::Error, &problem, &[], random.usize(..150));
            assert!(!rendered.contains("\u{1b}]") && !rendered.contains(['\r', '\0', '\u{202e}']), "{rendered:?}");
        }
    }

    #[test]
    fn foreign_text_starts_no_workflow_command() {
        let problem =
            located("100%\n::add-mask::x\n ##[error]y", "a,b:c.yaml", "::z", 1, 1).hint("h\n::stop-commands::t");
        let text = anstream::adapter::strip_str(&disarm(&render(Severity::Error, &problem, &[], 80))).to_string();
        assert!(text.contains("::add-mask::x"), "{text}");
        assert!(text.lines().all(|line| !line.trim_start().starts_with("::") && !line.contains("##[")), "{text}");
        assert_eq!(
            annotation(Severity::Error, &problem),
            "::error file=a%2Cb%3Ac.yaml,line=7,col=1::100%25%0A::add-mask::x%0A ## [error]y%0Ahelp: h%0A::stop-commands::t\n"
        );
    }
}
