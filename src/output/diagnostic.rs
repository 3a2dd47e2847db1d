//! An error or a warning, as a compiler would print it.

use owo_colors::OwoColorize;

use super::printable;
use crate::model::{Problem, Secrets};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Error,
}

/// The problem as it may be shown.
pub fn masked(mut problem: Problem, secrets: &Secrets) -> Problem {
    problem.message = secrets.hide_variables(&problem.message);
    problem.hint = problem.hint.map(|hint| secrets.hide_variables(&hint));
    problem
}

pub fn render(severity: Severity, problem: &Problem) -> String {
    let label = match severity {
        Severity::Warning => "warning".yellow().bold().to_string(),
        Severity::Error => "error".red().bold().to_string(),
    };
    let lines: Vec<_> = problem.message.lines().map(printable).collect();
    let mut out = format!("{label}: {}\n", lines.join("\n  "));
    out.extend(problem.location.iter().map(|location| format!("  --> {}\n", printable(&location.to_string()))));
    out.extend(problem.hint.iter().map(|hint| format!("  help: {}\n", printable(hint))));
    out
}
