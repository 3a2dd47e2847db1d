//! The values of a chart. Helm reads the files itself, unless one has to be decrypted or substituted first, or
//! Helm would misread it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::loader::Loader;
use crate::model::limits::Budget;
use crate::model::{Code, Extent, Problem, json};
use crate::template::expr::{Item, substitute};
use crate::template::field::Field;
use crate::template::files::{self, FileEntry};
use crate::template::helm::may_drop_last_line;
use crate::template::known_fields;
use crate::template::masked::{Marked, Masked};
use crate::template::read::{Parsed, Quoting};

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{\{\s*vars\s*[.\[]").expect("the pattern is valid"));

pub struct Values {
    /// Those that Helm reads.
    pub files: Vec<PathBuf>,
    /// What goes over them, by way of Helm's standard input.
    pub inline: Value,
    /// The redacted copy of `inline`, if that holds a secret.
    pub masked: Option<Masked>,
}

impl Loader<'_> {
    /// `masked` is the redacted copy of the whole include.
    pub(super) fn values(&mut self, helm: Field, masked: Option<&Masked>, item: Option<&Item>) -> Values {
        let mut files = Vec::new();
        for field in helm.items_at("valuesFiles") {
            let Some(entry) = FileEntry::read(field, known_fields::VALUES_FILE) else { continue };
            let Some(path) = entry.path.text().and_then(|written| entry.resolve(written, self.allowed)) else {
                continue;
            };
            let Some(parsed) = entry.path.or_report(self.reading.parse(&path, Quoting::Nothing)) else { continue };
            let parsed = self.module.locate(parsed, entry.path.location());
            self.warnings.extend(parsed.warnings.iter().filter(|it| it.code == Code::EmptyTemplate).cloned());
            if !entry.substitutes {
                self.warnings.extend(forgotten_substitute(&parsed));
            }
            files.push((Path::new(".").join(path), parsed, entry.substitutes));
        }
        let mut all = Marked::public(json!({}));
        let mut keys = masked.map(|it| it.keys.clone()).unwrap_or_default();
        if files.iter().any(|(path, parsed, substitutes)| *substitutes || !helm_can_read(path, parsed, self.budget())) {
            for (_, mut parsed, substitutes) in files.drain(..) {
                self.errors.extend(parsed.errors.drain(..));
                // Helm 3 reads only the first document of a file, and Helm 4 merges them all.
                if parsed.documents.len() > 1 && matches!(self.gathered.shared.major_version(), Ok(3)) {
                    parsed.documents.truncate(1);
                }
                for mut document in std::mem::take(&mut parsed.documents) {
                    let mut masked = None;
                    if substitutes {
                        masked = substitute(self.scope, &mut document, item, &parsed.file, self.errors).masked;
                    }
                    // This reports a document that is no map.
                    Field::new("valuesFiles", &document, &parsed.file, self.errors).entries();
                    overlay(&mut all, Marked::of(&document, masked.as_ref(), &parsed));
                    keys.extend(masked.into_iter().flat_map(|masked| masked.keys));
                }
            }
        }
        if let Some(values) = helm.get("values").filter(|values| !values.entries().is_empty()) {
            let value = values.node.to_value();
            let redacted = masked.map_or_else(|| value.clone(), |masked| masked.value["helm"]["values"].clone());
            overlay(&mut all, Marked { value, redacted });
        }
        self.scope.remember_secrets_in(&all);
        let masked =
            Some(Masked { value: all.redacted, keys }).filter(|masked| masked.covers(&all.value, &masked.value));
        Values { files: files.into_iter().map(|(path, ..)| path).collect(), inline: all.value, masked }
    }
}

fn helm_can_read(path: &Path, parsed: &Parsed, budget: &Budget) -> bool {
    // Parsing has added the last line break, so only the file tells whether there is one.
    parsed.encrypted.is_none() && files::read(path, budget).is_ok_and(|bytes| !may_drop_last_line(&bytes))
}

fn forgotten_substitute(parsed: &Parsed) -> Option<Problem> {
    let at = VARIABLE.find(&parsed.file.text)?.start();
    let problem = Problem::new(Code::AmbiguousInput, "an expression in this values file stays text");
    let hint = "to have it evaluated, write the entry of `valuesFiles` as `{path: PATH, substitute: true}`";
    Some(problem.at(parsed.file.locate(Extent::new(at, at))).hint(hint))
}

fn overlay(all: &mut Marked, over: Marked) {
    if over.value.is_object() {
        json::overlay(&mut all.value, over.value);
        json::overlay(&mut all.redacted, over.redacted);
    }
}
