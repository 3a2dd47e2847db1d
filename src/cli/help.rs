//! `-h` shows the everyday flags on one screen, and `--help` all of them by group.

use clap::{Arg, Command};

/// A command that has no more flags than this shows them all.
const FEW: usize = 12;

const EVERYDAY: [&str; 25] = [
    "file",
    "name",
    "env",
    "var",
    "namespace",
    "context",
    "sandbox",
    "timeout",
    "dry-run",
    "exit-code",
    "only",
    "adopt",
    "allow",
    "yes",
    "wait",
    "rollback-on-failure",
    "base",
    "follow",
    "all-envs",
    "no-secrets",
    "to",
    "helm",
    "revision",
    "watch",
    "values",
];

/// The same command line, with the rarer flags hidden.
pub fn everyday(command: Command) -> Command {
    let command = command.mut_subcommands(everyday);
    if command.get_arguments().count() <= FEW {
        return command;
    }
    let show = |flag: Arg| {
        let is_hidden = flag.is_hide_set() || flag.get_long().is_some_and(|name| !EVERYDAY.contains(&name));
        let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
        flag.hide(is_hidden).help_heading(None).help(first_clause(&help).to_owned())
    };
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    command.mut_args(show).after_help(format!("{examples}\n\nThese are the everyday flags. --help shows all of them."))
}

/// A colon after "With --base" starts the clause, and any other ends it.
fn first_clause(help: &str) -> &str {
    let ends: &[char] = if help.starts_with("With ") { &[';'] } else { &[';', ':'] };
    help.split(ends).next().unwrap_or(help)
}
