//! What the files of a helmfile say. helmfile does not tell which values came from a command or from the environment,
//! so those are known by the words that no file has.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::state::State;
use crate::foreign::values;
use crate::model::json;
use crate::model::secret_texts::is_distinctive;

/// A variable with one of these in its name says what is deployed, or where.
const PUBLIC_NAMES: &str =
    "TAG VERSION IMAGE SHA COMMIT BUILD REVISION BRANCH ENV ENVIRONMENT NAMESPACE CLUSTER REGION DOMAIN HOSTNAME";
/// And one with these may hold a login all the same.
const ADDRESS_NAMES: &str = "URL URI DSN AUTH";
const TEMPLATE_ENDS: [&str; 5] = [".yaml", ".yml", ".json", ".gotmpl", ".tpl"];
const LARGEST_FILE: u64 = 4 << 20;

static ACTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}").expect("the pattern is valid"));
/// With the name of its variable, if that is written there.
static OUTSIDE_CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"[\s(|{](?:exec|envExec|expandenv|(?:env|requiredEnv)(?:\s+["`](\w+)["`])?)[\s)|}]"#)
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct Written {
    words: HashSet<String>,
    /// A template runs a command, or reads a variable that may be a secret under any name.
    pub reads_outside: bool,
}

impl Written {
    /// Reads what `-f` names, and every file that those name in turn.
    pub fn read(path: &Path, environment: &str, states: &[State]) -> Self {
        let mut written = Self::default();
        written.add_words(environment);
        let mut open = named_files(path, "*");
        open.push(path.into());
        for state in states {
            open.push(state.file.clone());
            let settings = ["bases", "environments", "values"].map(|key| &state.document[key]);
            for leaf in settings.into_iter().flat_map(values::leaves) {
                open.extend(named_files(&state.folder, json::text(leaf.value)));
            }
            for spec in state.releases() {
                written.add_words(&format!("{} {}", spec.name(), spec.namespace().unwrap_or_default()));
                let entries = ["values", "jsonPatches", "strategicMergePatches"].map(|key| &spec.fields[key]);
                open.extend(entries.into_iter().flat_map(json::items).flat_map(|entry| spec.files(entry)));
            }
        }
        let folders = BTreeSet::from_iter(states.iter().map(|state| &*state.folder));
        let mut seen = BTreeSet::new();
        while let Some(file) = open.pop() {
            let Ok(real) = file.canonicalize() else { continue };
            if !seen.insert(real) || !file.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE) {
                continue;
            }
            let text = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
            written.add(&text, |name| std::env::var(name).ok());
            // Only helmfile's own files and its templates can make it read another.
            if ["{{", "releases:", "helmfiles:", "bases:", "environments:"].iter().any(|sign| text.contains(sign)) {
                for name in names_in(&text) {
                    for folder in folders.iter().copied().chain(file.parent()) {
                        open.extend(named_files(folder, &name));
                    }
                }
            }
        }
        written
    }

    /// Whether the files have each of its words, so that a template may have put it together from them.
    pub fn has(&self, text: &str) -> bool {
        words(text).all(|word| self.words.contains(word))
    }

    fn add(&mut self, text: &str, variable: impl Fn(&str) -> Option<String>) {
        self.add_words(text);
        self.add_words(&text.replace("\\n", " "));
        for call in ACTION.find_iter(text).flat_map(|action| OUTSIDE_CALL.captures_iter(action.as_str())) {
            let Some(name) = call.get(1).map(|name| name.as_str()) else {
                self.reads_outside = true;
                continue;
            };
            // Those are masked by their values.
            if values::names_secret(name) {
                continue;
            }
            let value = variable(name).unwrap_or_default();
            let has_any = |names: &str| name.split('_').any(|part| names.split(' ').any(|it| it == part));
            if has_any(PUBLIC_NAMES) && !has_any(ADDRESS_NAMES) || !is_distinctive(&value) {
                self.add_words(&value);
            } else {
                self.reads_outside = true;
            }
        }
    }

    fn add_words(&mut self, text: &str) {
        self.words.extend(words(text).map(String::from));
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// What may be the name of a file, with a `*` for each part that a template fills in. What a command reads is left out.
fn names_in(text: &str) -> BTreeSet<String> {
    let actions = ACTION.find_iter(text).map(|action| action.as_str()).filter(|action| !OUTSIDE_CALL.is_match(action));
    let all = format!("{} {}", ACTION.replace_all(text, "*"), String::from_iter(actions));
    let names = all.split(|c: char| c.is_whitespace() || "\"'`[]{}(),".contains(c));
    let is_precise = |name: &&str| !name.contains('*') || TEMPLATE_ENDS.iter().any(|end| name.ends_with(end));
    names.filter(|name| name.contains('.')).filter(is_precise).map(String::from).collect()
}

fn named_files(folder: &Path, name: &str) -> Vec<PathBuf> {
    if !name.contains('*') {
        return vec![folder.join(name)];
    }
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(name.replace("**", "*"));
    glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_and_a_variable_that_may_be_a_secret_count_as_outside() {
        for (text, expected) in [
            (r#"a: {{ exec "pass" (list "db") }}"#, true),
            (r#"a: {{envExec (dict) "pass" (list) | trim}}"#, true),
            (r#"a: {{ requiredEnv "DATABASE" }}"#, true),
            (r#"a: {{ env "CLUSTER_DSN" }}"#, true),
            (r#"a: {{ "IMAGE_TAG" | env }}"#, true),
            (r#"a: {{ env (printf "%s_DB" .Values.name) }}"#, true),
            (r#"a: {{ requiredEnv "IMAGE_TAG" | quote }}"#, false),
            (r#"a: {{ .Values.env }} {{ $env }} {{ get "exec" . }}"#, false),
            ("livenessProbe: { exec : {} }", false),
        ] {
            let mut written = Written::default();
            written.add(text, |_| Some("v1-outside".into()));
            assert_eq!(written.reads_outside, expected, "{text}");
            assert_eq!(written.has("a.v1-outside"), text.contains("requiredEnv \"IMAGE_TAG"), "{text}");
        }
    }
}
