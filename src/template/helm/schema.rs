//! A chart's `values.schema.json`, and what Helm says when values do not fit it.

use std::path::Path;

use serde_json::Value;

use super::contents;
use super::package::Files;
use crate::model::limits::Budget;
use crate::model::{Code, Problem, Scalar};

/// The lines of Helm's error that say what does not fit. `None` for any other error.
pub fn complaints(stderr: &str) -> Option<&str> {
    Some(stderr.split_once("meet the specifications of the schema")?.1)
}

/// Whether nothing is wrong but the values at these JSON pointers.
pub fn are_all_about(complaints: &str, pointers: &[String]) -> bool {
    let lines = Vec::from_iter(complaints.lines().filter(|line| line.trim_start().starts_with("- ")));
    let indent = |line: &str| line.len() - line.trim_start().len();
    // A subchart's paths start at its own values.
    let is_about = |line: &&str| pointer(line).is_some_and(|own| pointers.iter().any(|it| it.ends_with(&own)));
    let mut rest = &lines[..];
    while let [first, others @ ..] = rest {
        let inner = &others[..others.iter().take_while(|line| indent(line) > indent(first)).count()];
        let is_choice = first.contains("'anyOf'") || first.contains("'oneOf'");
        if is_about(first) || is_choice && inner.iter().any(is_about) {
            rest = &others[inner.len()..];
        } else if inner.is_empty() {
            return false;
        } else {
            rest = others;
        }
    }
    !lines.is_empty()
}

/// From `- at '/a/b': …`, or from the `- a.b: …` of Helm before 3.18. `None` for the values as a whole.
fn pointer(line: &str) -> Option<String> {
    let line = line.trim_start().strip_prefix("- ")?;
    match line.strip_prefix("at '") {
        Some(rest) => Some(rest.split_once("':")?.0.to_owned()).filter(|pointer| !pointer.is_empty()),
        None => Some(format!("/{}", line.split_once(": ")?.0.replace('.', "/"))),
    }
}

/// Whether Helm would read another file, or a URL, to check the values.
pub fn refers_elsewhere(files: &Files) -> bool {
    let is_foreign = |Scalar { field, text, .. }: &Scalar| field.contains("$ref") && !text.starts_with('#');
    schemas(files).any(|(_, schema)| Scalar::all_in(&schema).iter().any(is_foreign))
}

fn schemas(files: &Files) -> impl Iterator<Item = (&String, Value)> {
    let found = files.iter().filter(|(name, _)| name.ends_with("values.schema.json"));
    found.map(|(name, bytes)| (name, serde_json::from_slice(bytes).unwrap_or_default()))
}

/// Helm would read any file of this machine that a `$ref` names.
pub fn refuse_other_files(files: &Files) -> Result<(), Problem> {
    for (name, schema) in schemas(files) {
        for Scalar { field, text, .. } in Scalar::all_in(&schema) {
            let is_reference =
                ["$ref", "$id", "$schema"].iter().any(|key| field.trim_end_matches(['"', ']']).ends_with(key));
            let is_path = text.to_lowercase().starts_with("file:") || field.contains("$ref") && !text.contains(':');
            if is_reference && is_path && !text.starts_with('#') && text.contains('/') {
                let problem = Problem::new(Code::UnreadableFile, format!("its {name} refers to another file"));
                return Err(problem.hint("put that into its `definitions`"));
            }
        }
    }
    Ok(())
}

/// The same for a chart that another program hands to Helm.
pub fn refuse_other_files_in(chart: &Path, budget: &Budget) -> Result<(), Problem> {
    refuse_other_files(&contents::read(chart, None, budget)?.files).map_err(|problem| problem.about(chart.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_complaints_about_placeholders_are_excused() {
        for (lines, expected) in [
            ("- at '/db/key': minLength: got 24, want 32", true),
            ("- db.key: String length must be greater than or equal to 32", true),
            ("db:\n- at '/key': minLength", true),
            ("- at '/db/key': minLength\n- at '/replicas': got string, want integer", false),
            ("- at '/db': validation failed\n  - at '/db/key': minLength", true),
            ("- at '/db': validation failed\n  - at '/db/key': minLength\n  - at '/db/port': maximum", false),
            ("- at '/db': 'anyOf' failed\n  - at '/db/key': minLength\n  - at '/db': missing property 'ref'", true),
            ("- at '': missing property 'image'", false),
            ("- at '/monkey': minLength", false),
            ("", false),
        ] {
            assert_eq!(are_all_about(lines, &["/db/key".into()]), expected, "{lines}");
        }
    }
}
