//! Flux's substitution of `${VARIABLE}` in the objects that kustomize has built.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::vault::Vault;
use crate::foreign::values::map_texts;
use crate::model::limits::Budget;
use crate::model::{Glob, json};
use crate::template;

const SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";
const DEEPEST: usize = 20;
/// The longer ones first. Flux takes all that have `=`, `-`, `+` or `?` for a default.
const OPERATORS: [&str; 18] =
    [":=", ":-", ":+", ":?", "=", ":", "^^", "^", ",,", ",", "##", "#", "%%", "%", "//", "/#", "/%", "/"];

#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// They are sealed.
    pub values: BTreeMap<String, String>,
    /// A ConfigMap or a Secret of theirs is not in Git, so one that has no value here may have one in the cluster.
    pub are_incomplete: bool,
}

struct Substitution<'a> {
    variables: &'a Variables,
    vault: &'a Vault,
    placeholders: &'a mut BTreeSet<String>,
}

impl Variables {
    /// What each placeholder starts with.
    pub const UNSET: &str = "unset-";

    /// The names of those that get a placeholder are added to `placeholders`.
    pub fn substitute(
        &self,
        object: &Value,
        vault: &Vault,
        placeholders: &mut BTreeSet<String>,
    ) -> Result<Value, String> {
        let is_disabled = ["annotations", "labels"].iter().any(|map| object["metadata"][map][SUBSTITUTE] == "disabled");
        if is_disabled || self.values.is_empty() && !self.are_incomplete {
            return Ok(object.clone());
        }
        let mut substitution = Substitution { variables: self, vault, placeholders };
        let mut error = None;
        let mut result = map_texts(object, &mut |text| {
            substitution.scalar(text).unwrap_or_else(|found| {
                error.get_or_insert(found);
                Value::Null
            })
        });
        if object["kind"] == "Secret" {
            for value in result.get_mut("data").map(json::children_mut).unwrap_or_default() {
                if json::text(value).starts_with(Self::UNSET) {
                    *value = template::placeholder(json::text(value)).into();
                }
            }
        }
        error.map_or(Ok(result), Err)
    }

    /// It says what it stands for, and is valid as a name.
    pub fn placeholder(name: &str) -> String {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        format!("{}{}", Self::UNSET, Vec::from_iter(words).join("-").to_lowercase())
    }
}

impl Substitution<'_> {
    /// Flux substitutes in the object's YAML, where a text has quotes only if it needs them. So `"${N}"` becomes a number.
    fn scalar(&mut self, text: &str) -> Result<Value, String> {
        let vault = self.vault;
        let opened = vault.open_text(text);
        if !opened.contains("${") && !opened.contains("$$") {
            return Ok(text.into());
        }
        // What sops has encrypted may have variables too.
        let is_secret = opened.matches('$').count() > text.matches('$').count();
        let mut result = self.text(&mut if is_secret { &opened } else { text }, "", Some("$$"), 0)?;
        if is_secret {
            result = vault.seal_text(&vault.open_text(&result));
        }
        let plain = vault.open_text(&result);
        if needs_quotes(&opened) {
            return Ok(result.into());
        }
        let parsed = template::documents("", format!("value: {plain}").into(), &Budget::default())
            .map_err(|_| "a variable has a value with which the object is no longer YAML")?;
        Ok(match parsed.first().map_or(Value::Null, |document| document["value"].clone()) {
            value if value == plain => result.into(),
            value if plain == result => value,
            value => vault.seal(value),
        })
    }

    /// Consumes `rest` up to one of the `ends`. The `escape` stands for its second character.
    fn text(&mut self, rest: &mut &str, ends: &str, escape: Option<&str>, depth: usize) -> Result<String, String> {
        let mut out = String::new();
        while let Some(next) = rest.chars().next().filter(|next| !ends.contains(*next)) {
            if escape.is_some_and(|escape| rest.starts_with(escape)) {
                out += &rest[1..2];
                *rest = &rest[2..];
            } else if take(rest, "${") {
                out += &self.expansion(rest, depth + 1)?;
            } else {
                out.push(next);
                *rest = &rest[next.len_utf8()..];
            }
        }
        Ok(out)
    }

    /// `rest` starts after its `${`.
    fn expansion(&mut self, rest: &mut &str, depth: usize) -> Result<String, String> {
        let invalid = || "it has a `${` that starts no variable; write `$${` to keep one".to_owned();
        let is_length = take(rest, "#");
        let (name, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
        *rest = after;
        if name.is_empty() || depth > DEEPEST {
            return Err(invalid());
        }
        let operator = OPERATORS.into_iter().find(|operator| take(rest, operator)).unwrap_or_default();
        let ends = if operator.starts_with('/') {
            "/}"
        } else if operator == ":" {
            ":}"
        } else {
            "}"
        };
        let escape = operator.starts_with('/').then_some("\\/");
        let first = if operator.is_empty() { String::new() } else { self.text(rest, ends, escape, depth)? };
        let has_second = ends != "}" && take(rest, &ends[..1]);
        let second = if has_second { Some(self.text(rest, "}", escape, depth)?) } else { None };
        if !take(rest, "}") || operator.starts_with('/') && !has_second {
            return Err(invalid());
        }
        let value = self.variables.values.get(name);
        if matches!(operator, ":=" | ":-" | ":+" | ":?" | "=") {
            return Ok(value.filter(|value| !value.is_empty()).cloned().unwrap_or(first));
        }
        let value = match value {
            None if self.variables.are_incomplete => {
                self.placeholders.insert(format!("${{{name}}}"));
                Variables::placeholder(name)
            }
            value => value.cloned().unwrap_or_default(),
        };
        if operator.is_empty() && !is_length {
            return Ok(value);
        }
        let texts = [&value, &first, second.as_deref().unwrap_or_default()];
        let [value, first, last] = texts.map(|text| self.vault.open_text(text));
        let result = if is_length {
            value.len().to_string()
        } else {
            apply(&value, operator, &first, second.as_ref().map(|_| &*last))
        };
        Ok(if texts.into_iter().any(Vault::is_sealed) { self.vault.seal_text(&result) } else { result })
    }
}

fn take(rest: &mut &str, start: &str) -> bool {
    rest.strip_prefix(start).map(|after| *rest = after).is_some()
}

fn apply(value: &str, operator: &str, first: &str, second: Option<&str>) -> String {
    let (initial, others) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    let cuts = || value.char_indices().map(|(at, _)| at).chain([value.len()]);
    let pattern = Glob::new(first);
    let is_prefix = |at: &usize| pattern.matches(&value[..*at]);
    let is_suffix = |at: &usize| pattern.matches(&value[*at..]);
    let new = second.unwrap_or_default();
    match operator {
        "^^" => value.to_uppercase(),
        ",," => value.to_lowercase(),
        "^" => initial.to_uppercase() + others,
        "," => initial.to_lowercase() + others,
        "#" => value[cuts().find(is_prefix).unwrap_or(0)..].into(),
        "##" => value[cuts().rfind(is_prefix).unwrap_or(0)..].into(),
        "%" => value[..cuts().rfind(is_suffix).unwrap_or(value.len())].into(),
        "%%" => value[..cuts().find(is_suffix).unwrap_or(value.len())].into(),
        "/" => value.replacen(first, new, 1),
        "//" => value.replace(first, new),
        "/#" => value.strip_prefix(first).map_or(value.into(), |rest| format!("{new}{rest}")),
        "/%" => value.strip_suffix(first).map_or(value.into(), |rest| format!("{rest}{new}")),
        _ => substring(value, first, second).unwrap_or(value.into()),
    }
}

/// `None` if one of the two is no number.
fn substring(value: &str, position: &str, length: Option<&str>) -> Option<String> {
    let position = position.parse::<isize>().ok()?;
    let start = usize::try_from(position).unwrap_or(value.len().saturating_add_signed(position));
    let length = length.map_or(Some(usize::MAX), |length| length.parse().ok())?;
    Some(value.chars().skip(start).take(length).collect())
}

/// Whether YAML cannot have this text as a plain scalar.
fn needs_quotes(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."].iter().any(|start| text.starts_with(start))
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
        || text.contains(char::is_control)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn substituted(text: &str, vault: &Vault) -> Result<Value, String> {
        let secret = vault.seal_text("hunter2");
        let values = [("A", "hello.World.tar"), ("E", ""), ("N", "3"), ("Q", "\""), ("R", "a\r---\rb"), ("S", &secret)];
        let values = values.map(|(name, value)| (name.into(), value.into())).into();
        Variables { values, are_incomplete: false }.substitute(&json!(text), vault, &mut BTreeSet::new())
    }

    /// The texts are what `flux envsubst` prints.
    #[test]
    fn each_form_gives_what_flux_gives() {
        for (text, expected) in [
            ("$A $$A $${A} $$$ $", json!("$A $A ${A} $$ $")),
            ("${A^} ${A^^} ${A,,}", json!("Hello.World.tar HELLO.WORLD.TAR hello.world.tar")),
            ("${#A} ${A:6} ${A:2:${N}} ${A:(-3)}", json!("15 World.tar llo hello.World.tar")),
            ("${E:-d} ${E=d} ${E:+d} ${U:=${N}} ${U:-a $$x} ${U:-{a}}", json!("d d d 3 a $$x {a}")),
            ("${A#*.} ${A##*.} ${A%.*} ${A%%.*}", json!("World.tar tar hello.World hello")),
            (
                "${A//l/L} ${A/#he/X} ${A/%tar/X} ${A/./\\/}",
                json!("heLLo.WorLd.tar Xllo.World.tar hello.World.X hello/World.tar"),
            ),
            ("${N}", json!(3)),
            ("${Q}${N}${Q}", json!("3")),
            ("a: ${N}", json!("a: 3")),
            ("${N}\n", json!("3\n")),
            ("${U}", json!(null)),
        ] {
            assert_eq!(substituted(text, &Vault::default()), Ok(expected), "{text}");
        }
        for text in ["${}", "${A", "${a.b}", "${{ x }}", "${E-d}", "${A/l}", &"${U:-".repeat(10_000)] {
            assert!(substituted(text, &Vault::default()).is_err(), "{text}");
        }
    }

    #[test]
    fn a_value_that_starts_another_document_ends_there() {
        assert_eq!(substituted("${R}", &Vault::default()), Ok(json!("a")));
    }

    #[test]
    fn whatever_is_made_of_a_secret_is_one() {
        let vault = Vault::default();
        for (text, shown, opened) in [
            ("a-${S}", "a-(secret)", json!("a-hunter2")),
            ("a${S:0:1}", "a(secret)", json!("ah")),
            ("${#S}", "(secret)", json!(7)),
            ("${A/hello/${S}}", "(secret)", json!("hunter2.World.tar")),
        ] {
            let sealed = substituted(text, &vault).unwrap();
            assert_eq!((&*Vault::masked(json::text(&sealed)), vault.open(&sealed)), (shown, opened));
        }
    }
}
