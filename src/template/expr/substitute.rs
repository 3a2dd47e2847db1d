//! Walks a document, and replaces its expressions with their values.

use std::collections::HashSet;

use serde_json::Value;

use super::functions;
use super::scan::{self, OPEN, Piece};
use super::scope::{Item, Scope};
use crate::model::{Code, Extent, Problem, Secrets, SourceFile};
use crate::template::field::Errors;
use crate::template::read::{Content, Entry, Node};

/// Replaces the expressions under `node`, and tells whether all of them worked. One that did not leaves a null.
pub fn substitute(scope: &Scope, node: &mut Node, item: Option<&Item>, file: &SourceFile, errors: &Errors) -> bool {
    let before = errors.count();
    Substitution { scope, item, file, errors }.node(node);
    errors.count() == before && !scope.budget.is_exceeded()
}

struct Substitution<'a> {
    scope: &'a Scope<'a>,
    item: Option<&'a Item>,
    file: &'a SourceFile,
    errors: &'a Errors,
}

impl Substitution<'_> {
    fn node(&self, node: &mut Node) {
        let bare = matches!(node.content, Content::Bare(_));
        match &mut node.content {
            Content::List(items) => {
                for item in items {
                    self.node(item);
                }
            }
            Content::Map(entries) => self.entries(entries),
            Content::Bare(text) | Content::Scalar(Value::String(text)) if text.contains(OPEN) => {
                let value = self.scalar(text, node.extent, |source| bare || scan::asks_for_type(source));
                *node = Node::from_value(value.unwrap_or_default(), node.extent);
            }
            _ => {}
        }
    }

    fn entries(&self, entries: &mut [Entry]) {
        let mut renamed = false;
        for entry in entries.iter_mut() {
            if entry.key.contains(OPEN)
                && let Some(Value::String(key)) = self.scalar(&entry.key, entry.extent(), |_| false)
            {
                (entry.key, renamed) = (key, true);
            }
            self.node(&mut entry.value);
        }
        if !renamed {
            return;
        }
        let mut keys = HashSet::new();
        for entry in entries.iter() {
            if keys.insert(&entry.key) {
                continue;
            }
            let problem = Problem::new(
                Code::InvalidExpression,
                format!("an expression makes the key `{}` occur twice", entry.key),
            );
            self.errors.push(problem.at(self.file.locate(entry.extent())));
        }
    }

    fn scalar(&self, text: &str, extent: Extent, keeps_type: impl Fn(&str) -> bool) -> Option<Value> {
        let Some(pieces) = scan::pieces(text) else {
            let hint = "close it with `}}`, quote a value that holds ` #`, or write `$${{` for a literal `${{`";
            self.report(
                Problem::new(Code::InvalidExpression, "the expression is never closed").hint(hint),
                extent,
                OPEN,
            );
            return None;
        };
        if let [Piece::Expression { written, source }] = pieces[..]
            && keeps_type(source)
        {
            return self.evaluate(written, source, extent, Ok).map(|(value, _)| value);
        }
        let texts = pieces.into_iter().map(|piece| match piece {
            Piece::Text(text) => Some((text.to_owned(), false)),
            Piece::Expression { written, source } => self.evaluate(written, source, extent, functions::to_text),
        });
        // Collected twice, so that one failure does not hide the next.
        let texts = texts.collect::<Vec<_>>().into_iter().collect::<Option<Vec<_>>>()?;
        let whole: String = texts.iter().map(|(text, _)| text.as_str()).collect();
        // A short secret cannot be found again inside a longer word, so the whole text is hidden.
        if texts.len() > 1 && texts.iter().any(|(text, secret)| *secret && !Secrets::is_distinctive(text)) {
            self.scope.add_secret(&whole);
        }
        Some(whole.into())
    }

    fn evaluate<T>(
        &self,
        written: &str,
        source: &str,
        extent: Extent,
        convert: fn(Value) -> Result<T, Problem>,
    ) -> Option<(T, bool)> {
        if self.scope.budget.is_exceeded() {
            return None;
        }
        let result = self.scope.evaluate(source, self.item).and_then(|(value, secret)| Ok((convert(value)?, secret)));
        result.map_err(|problem| self.report(problem, extent, written)).ok()
    }

    /// Reports a problem at the expression itself, which in a long scalar may be many lines down.
    fn report(&self, problem: Problem, scalar: Extent, written: &str) {
        let found = self.file.text.get(scalar.range()).and_then(|text| text.find(written));
        let start = found.map(|offset| scalar.range().start + offset);
        let extent = start.map_or(scalar, |start| Extent::new(start, start + written.len()));
        self.errors.push(if problem.location.is_some() { problem } else { problem.at(self.file.locate(extent)) });
    }
}
