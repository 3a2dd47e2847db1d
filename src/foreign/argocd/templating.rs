//! The two template styles of an ApplicationSet. Helm evaluates the Go templates, since it has the same functions.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::foreign::unit::Unrendered;
use crate::foreign::values::map_texts;
use crate::model::limits::Budget;
use crate::model::parallel::Memo;
use crate::model::{Secrets, digest, json};
use crate::template::temp_folder::{TempFolder, unusable};
use crate::template::{documents, program};

/// One of Argo CD's own functions, and what prints the results.
const FUNCTIONS: &str = r#"
{{- define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}
texts:
{{- range .Values.jobs }}
- "{{ include .name .parameters | b64enc }}"
{{- end }}
"#;

static ACTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\{\{(.*?)\}\}").expect("the pattern is valid"));

#[derive(Clone, Copy)]
pub struct Style {
    pub is_go: bool,
    refuses_missing_keys: bool,
}

impl Style {
    pub fn of(spec: &Value) -> Self {
        let refuses_missing_keys = json::items(&spec["goTemplateOptions"]).iter().any(|it| it == "missingkey=error");
        Self { is_go: spec["goTemplate"] == true, refuses_missing_keys }
    }

    /// The template once for each map of parameters.
    pub fn render(self, template: &Value, all: &[Value]) -> Result<Vec<Value>, Unrendered> {
        if !self.is_go {
            return Ok(all
                .iter()
                .map(|parameters| map_texts(template, &mut |text| replace(text, parameters)))
                .collect());
        }
        let mut names = BTreeMap::new();
        map_texts(template, &mut |text| {
            if text.contains("{{") {
                let number = names.len();
                names.entry(text.to_owned()).or_insert(number);
            }
            Value::Null
        });
        let texts = if names.is_empty() || all.is_empty() { Vec::new() } else { run_helm(&names, all)? };
        if self.refuses_missing_keys && texts.iter().any(|text| text.contains("<no value>")) {
            return Err(Unrendered::mistake("its template names a parameter that the generator does not give"));
        }
        let text_of = |index: usize, text: &str| texts.get(index * names.len() + names.get(text)?).map(String::as_str);
        Ok((0..all.len())
            .map(|index| map_texts(template, &mut |text| text_of(index, text).unwrap_or(text).into()))
            .collect())
    }
}

/// A tag that names no parameter stays.
fn replace(text: &str, parameters: &Value) -> Value {
    let value = |found: &Captures| parameters[found[1].trim()].as_str().unwrap_or(&found[0]).to_owned();
    ACTION.replace_all(text, value).into_owned().into()
}

/// For each map of parameters, what each text gives, in the order of their numbers.
fn run_helm(texts: &BTreeMap<String, usize>, all: &[Value]) -> Result<Vec<String>, Unrendered> {
    static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([\s(|{])(normalize|slugify(?: +(\d{1,4}))?(?: +(true|false))?)\b").expect("the pattern is valid")
    });
    // Both sides of a preview mostly ask the same.
    static RESULTS: LazyLock<Memo<String, Result<Vec<String>, Unrendered>>> = LazyLock::new(Memo::default);
    let mut template = FUNCTIONS.to_owned();
    let mut slugs = BTreeMap::new();
    for (text, number) in texts {
        let mut call = |found: &Captures| {
            if found[2].starts_with("slugify") {
                let size = found.get(3).map_or("50", |size| size.as_str());
                slugs.insert(found[2].to_owned(), slugify(size, found.get(4).is_none_or(|it| it.as_str() == "true")));
            }
            format!(r#"{}include "{}""#, &found[1], &found[2])
        };
        let text =
            ACTION.replace_all(text, |action: &Captures| FUNCTION.replace_all(&action[0], &mut call).into_owned());
        template += &define(number, &text);
    }
    template.extend(slugs.iter().map(|(name, body)| define(name, body)));
    let job = |parameters, number: usize| json!({"name": number.to_string(), "parameters": parameters});
    let jobs = all.iter().flat_map(|parameters| (0..texts.len()).map(move |number| job(parameters, number)));
    let values = json::encode(&json!({"jobs": Value::from_iter(jobs)})) + "\n";
    RESULTS.get_or_make(digest::of_json(&json!([template, values])), || {
        let folder = TempFolder::new()?;
        let write = || {
            fs::create_dir(folder.path().join("templates"))?;
            fs::write(folder.path().join("Chart.yaml"), "apiVersion: v2\nname: application-set\nversion: 0.0.0\n")?;
            fs::write(folder.path().join("templates/template.yaml"), &template)
        };
        write().map_err(unusable)?;
        let arguments = ["template".into(), "--values=-".into(), folder.path().into()];
        let output = program::run("helm", &arguments, &values, &Secrets::default()).map_err(|failure| {
            // Helm may well lack a function, or be stricter about a key that is missing.
            Unrendered { problems: failure.explain("helm", "evaluate its Go template").into(), is_mistake: false }
        })?;
        let document = documents("<its Go template>", output, &Budget::default())?.pop().unwrap_or_default();
        let decoded =
            |text| String::from_utf8_lossy(&STANDARD.decode(json::text(text)).unwrap_or_default()).into_owned();
        Ok(json::items(&document["texts"]).iter().map(decoded).collect())
    })
}

fn define(name: impl std::fmt::Display, body: &str) -> String {
    format!(r#"{{{{- define "{name}" }}}}{body}{{{{ end }}}}"#)
}

fn slugify(size: &str, keeps_words: bool) -> String {
    let cut = if keeps_words { r#"regexReplaceAll "-[^-]*$" (trunc (int (add1 SIZE)) $slug) """# } else { "$slug" };
    let text = r#"{{ $slug := regexReplaceAll "[^a-z0-9_]+" (lower .) "-" | trimAll "-_" }}
        {{- if gt (len $slug) SIZE }}{{ CUT | trunc SIZE | trimAll "-" }}{{ else }}{{ $slug }}{{ end }}"#;
    text.replace("CUT", cut).replace("SIZE", size)
}
