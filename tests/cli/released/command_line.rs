//! Commands, flags, their values and their defaults.

use std::sync::LazyLock;

use regex::Regex;

use super::release::{Facts, Release, TODAY};
use crate::support::{Test, help_entries};

#[test]
fn every_command_and_flag_is_still_offered() {
    let t = Test::offline();
    for release in Release::all() {
        release.assert_still_true("command-line.txt", |binary| {
            let mut facts = Facts::new();
            read_help(&t, binary, "kubeplan", &mut facts);
            facts
        });
    }
}

#[test]
fn what_the_help_leaves_out_is_still_accepted() {
    let t = Test::offline();
    for release in Release::all() {
        let lines = release.read("inputs/unlisted.txt");
        for binary in release.to_record.as_deref().into_iter().chain([TODAY]) {
            for line in lines.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
                // Arguments are parsed in order, so the help appears only if all before it are accepted.
                t.program(binary, &format!("{line} --help")).run().succeeds();
            }
        }
    }
}

/// Adds the facts of a command and of all beneath it.
fn read_help(t: &Test, binary: &str, command: &str, facts: &mut Facts) {
    let help_by =
        |flag| t.program(binary, &format!("{} {flag}", command.trim_start_matches("kubeplan"))).run().succeeds().stdout;
    // Where -h shows every flag, --help may have another layout.
    let help =
        Some(help_by("-h")).filter(|help| !help.contains("--help shows all")).unwrap_or_else(|| help_by("--help"));
    facts.insert(command.into());
    let mut position = 0;
    for (heading, entry) in help_entries(&help) {
        if heading == "Commands:" {
            let name = entry.split(' ').next().unwrap();
            if name != "help" {
                read_help(t, binary, &format!("{command} {name}"), facts);
            }
        } else if heading == "Arguments:" {
            position += 1;
            let argument = format!("{command} argument {position}");
            if entry.starts_with('[') {
                facts.insert(format!("{argument} is optional"));
            }
            read_values(&argument, &entry, facts);
        } else if entry.starts_with('-') {
            read_flag(command, &entry, facts);
        }
    }
}

fn read_flag(command: &str, entry: &str, facts: &mut Facts) {
    static FLAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:(?<short>-\w), )?(?<long>--?[\w-]+)(?<value> <| ?\[=?<)?").unwrap());
    let parts = FLAG.captures(entry).unwrap();
    let flag = format!("{command} {}", &parts["long"]);
    if let Some(short) = parts.name("short") {
        facts.insert(format!("{flag} is also {}", short.as_str()));
    }
    let value = parts.name("value").map(|value| value.as_str());
    if value != Some(" <") {
        facts.insert(format!("{flag} stands alone"));
    }
    if value.is_some() {
        read_values(&flag, entry, facts);
    }
}

fn read_values(subject: &str, entry: &str, facts: &mut Facts) {
    let note = |label: &str| Some(entry.split_once(label)?.1.split_once(']')?.0);
    facts.insert(format!("{subject} takes a value"));
    // A default of several words is a description, which may be reworded.
    if let Some(default) = note("[default: ").filter(|default| !default.contains(' ')) {
        facts.insert(format!("{subject} defaults to {default}"));
    }
    if let Some(values) = note("[possible values: ") {
        for value in values.split(", ") {
            facts.insert(format!("{subject} may be {value}"));
        }
    }
}
