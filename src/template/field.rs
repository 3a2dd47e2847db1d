//! Reads the fields of a header, noting each mistake and going on.

use std::cell::RefCell;
use std::sync::Arc;

use serde_json::Value;

use super::read::{Content, Entry, Node};
use crate::model::words::{did_you_mean, type_name};
use crate::model::{Code, Extent, Location, Origin, Problem, SourceFile};

/// The errors found so far.
#[derive(Debug, Default)]
pub struct Errors(RefCell<Vec<Problem>>);

impl Errors {
    pub fn push(&self, problem: Problem) {
        self.0.borrow_mut().push(problem);
    }

    pub fn extend(&self, problems: impl IntoIterator<Item = Problem>) {
        self.0.borrow_mut().extend(problems);
    }

    /// The value of `result`, or else its problem is noted.
    pub fn or_report<T>(&self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.push(problem)).ok()
    }

    pub fn count(&self) -> usize {
        self.0.borrow().len()
    }

    pub fn take(&self) -> Vec<Problem> {
        self.0.take()
    }
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// Its key, or that of the list it is in.
    pub name: &'a str,
    pub node: &'a Node,
    extent: Extent,
    /// The code of a missing, unknown or mistyped field, here and below.
    code: Code,
    file: &'a Arc<SourceFile>,
    errors: &'a Errors,
}

impl<'a> Field<'a> {
    pub fn new(name: &'a str, node: &'a Node, file: &'a Arc<SourceFile>, errors: &'a Errors) -> Self {
        Self { name, node, extent: node.extent, code: Code::InvalidTemplate, file, errors }
    }

    pub fn with_code(self, code: Code) -> Self {
        Self { code, ..self }
    }

    pub fn location(&self) -> Location {
        self.file.locate(self.extent)
    }

    pub fn report(&self, problem: Problem) {
        self.errors.push(if problem.location.is_some() { problem } else { problem.at(self.location()) });
    }

    /// Reports a mistake in this field, under the code of the part that it is in.
    pub fn refuse(&self, message: impl Into<String>, hint: &str) {
        self.report(Problem::new(self.code, message).hint(hint));
    }

    /// The value of `result`, or else its problem is reported here.
    pub fn or_report<T>(&self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.report(problem)).ok()
    }

    /// The field at `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.get_or_null(key).filter(|field| !field.node.is_null())
    }

    pub fn get_or_null(&self, key: &str) -> Option<Self> {
        self.node.entries().iter().find(|entry| entry.key == key).map(|entry| self.child(entry))
    }

    pub fn require(&self, key: &str) -> Option<Self> {
        let missing = || Problem::new(self.code, format!("`{key}` is missing from `{}`", self.name));
        self.or_report(self.get(key).ok_or_else(missing))
    }

    pub fn text(&self) -> Option<&'a str> {
        if self.as_written().is_some() {
            self.report(self.wrong_type("a string").hint("put it in quotes"));
            return None;
        }
        self.expect("a string", self.node.as_str())
    }

    pub fn text_at(&self, key: &str) -> Option<&'a str> {
        self.get(key)?.text()
    }

    pub fn flag_at(&self, key: &str) -> Option<bool> {
        self.get(key)?.flag()
    }

    pub fn flag(&self) -> Option<bool> {
        let flag = if let Content::Scalar(value) = &self.node.content { value.as_bool() } else { None };
        self.expect("true or false", flag)
    }

    /// A flag, or one in quotes: an expression inside `{…}` needs them.
    pub fn quotable_flag(&self) -> Option<bool> {
        let quoted = if let Content::Scalar(value) = &self.node.content { value.as_str() } else { None };
        quoted.and_then(|text| text.parse().ok()).or_else(|| self.flag())
    }

    pub fn count(&self) -> Option<usize> {
        let count = if let Content::Scalar(value) = &self.node.content { value.as_u64() } else { None };
        self.expect("a whole number, 0 or more", count.and_then(|count| count.try_into().ok()))
    }

    /// What the word in this field stands for.
    pub fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        for (word, choice) in choices {
            if self.node.as_str() == Some(word) {
                return Some(*choice);
            }
        }
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        self.report(Problem::new(self.code, format!("`{}` must be one of {}", self.name, words.join(", "))));
        None
    }

    pub fn items(&self) -> Vec<Self> {
        self.expect("a list", matches!(self.node.content, Content::List(_)).then_some(()));
        self.node.items().iter().map(|node| Self { node, extent: node.extent, ..*self }).collect()
    }

    pub fn items_at(&self, key: &str) -> Vec<Self> {
        self.get(key).map(|list| list.items()).unwrap_or_default()
    }

    /// The entries of a map, in the order in which they were written.
    pub fn entries(&self) -> Vec<Self> {
        self.expect("a map", (matches!(self.node.content, Content::Map(_)) || self.node.is_null()).then_some(()));
        let mut entries: Vec<_> = self.node.entries().iter().map(|entry| self.child(entry)).collect();
        entries.sort_by_key(|entry| entry.extent);
        entries
    }

    pub fn entries_at(&self, key: &str) -> Vec<Self> {
        self.get(key).map(|map| map.entries()).unwrap_or_default()
    }

    /// Reports every field of this map that is not among `known`.
    pub fn only(self, known: &[&str]) -> Self {
        for entry in self.entries().iter().filter(|entry| !known.contains(&entry.name)) {
            let hint = did_you_mean(entry.name, known.iter().copied());
            let hint = hint.unwrap_or_else(|| format!("the fields here are {}", known.join(", ")));
            entry.refuse(format!("unknown field `{}` in `{}`", entry.name, self.name), &hint);
        }
        self
    }

    /// The text of a number or a boolean as it was written, where `1.10` is not yet `1.1`.
    pub fn as_written(&self) -> Option<&'a str> {
        if !matches!(self.node.content, Content::Scalar(Value::Number(_) | Value::Bool(_))) {
            return None;
        }
        // A placeholder stands where its ciphertext was written.
        let written = self.file.text.get(self.node.extent.range())?;
        if written.contains("ENC[") || self.was_computed() { None } else { written.split_whitespace().next_back() }
    }

    /// Whether sops has written it anew, so that `0123` may have become `83`.
    pub fn is_respelled(&self) -> bool {
        self.file.respelled.contains(&self.node.extent)
    }

    /// Whether an expression was written here, rather than the value itself.
    pub fn was_computed(&self) -> bool {
        self.file.text.get(self.node.extent.range()).is_some_and(|text| text.contains("${{"))
    }

    pub fn split(&self) -> (Value, Origin) {
        self.node.clone().split(self.file)
    }

    fn child(&self, entry: &'a Entry) -> Self {
        Self { name: &entry.key, node: &entry.value, extent: entry.extent(), ..*self }
    }

    fn expect<T>(&self, wanted: &str, value: Option<T>) -> Option<T> {
        self.or_report(value.ok_or_else(|| self.wrong_type(wanted)))
    }

    fn wrong_type(&self, wanted: &str) -> Problem {
        Problem::new(self.code, format!("`{}` must be {wanted}, not {}", self.name, type_name(&self.node.to_value())))
    }
}
