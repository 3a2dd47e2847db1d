//! Walks a document, and replaces its expressions with their values.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::scope::{Item, Scope};
use crate::expr;
use crate::model::secret_texts::is_distinctive;
use crate::model::{Code, Extent, FieldPath, Problem, Secrets, Segment, SourceFile, json};
use crate::template::field::Errors;
use crate::template::masked::{Marked, Masked, mask, masked_whole};
use crate::template::read::{Content, Entry, Node};

const OPEN: &str = "${{";

pub struct Substituted {
    /// Every expression worked. One that did not has left a null.
    pub complete: bool,
    /// `None` if no secret went in.
    pub masked: Option<Masked>,
}

/// Replaces the expressions under `node`.
pub fn substitute(
    scope: &Scope,
    node: &mut Node,
    item: Option<&Item>,
    file: &SourceFile,
    errors: &Errors,
) -> Substituted {
    let before = errors.count();
    let mut substitution = Substitution {
        scope,
        item,
        file,
        errors,
        path: FieldPath::root(),
        redactions: Vec::new(),
        keys: BTreeMap::new(),
    };
    substitution.node(node);
    Substituted { complete: errors.count() == before && !scope.budget.is_exceeded(), masked: substitution.masked(node) }
}

impl Scope<'_> {
    /// Like [`substitute`], on a copy of `node`. `None` if an expression failed.
    pub fn evaluated(
        &self,
        node: &Node,
        item: Option<&Item>,
        file: &SourceFile,
        errors: &Errors,
    ) -> Option<(Node, Option<Masked>)> {
        errors
            .or_report(self.budget.spend(node.size().cost).map_err(|problem| problem.at(file.locate(node.extent))))?;
        let mut node = node.clone();
        let result = substitute(self, &mut node, item, file, errors);
        result.complete.then_some((node, result.masked))
    }
}

struct Substitution<'a> {
    scope: &'a Scope<'a>,
    item: Option<&'a Item>,
    file: &'a SourceFile,
    errors: &'a Errors,
    /// Of the node at hand.
    path: FieldPath,
    /// The masked form of each value that a secret went into.
    redactions: Vec<(FieldPath, Value)>,
    keys: BTreeMap<String, String>,
}

impl Substitution<'_> {
    fn masked(self, node: &Node) -> Option<Masked> {
        if self.redactions.is_empty() && self.keys.is_empty() {
            return None;
        }
        let mut value = node.to_value();
        for (path, redacted) in self.redactions {
            if let Some(field) = path.get_mut(&mut value) {
                *field = redacted;
            }
        }
        Some(Masked { value, keys: self.keys })
    }

    fn child(&mut self, segment: Segment, node: &mut Node) {
        self.path.0.push(segment);
        self.node(node);
        self.path.0.pop();
    }

    fn node(&mut self, node: &mut Node) {
        let bare = matches!(node.content, Content::Bare(_));
        match &mut node.content {
            Content::List(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.child(Segment::Index(index), item);
                }
            }
            Content::Map(entries) => self.entries(entries),
            Content::Bare(text) | Content::Scalar(Value::String(text)) if text.contains(OPEN) => {
                let result = self.scalar(text, node.extent, |source| bare || asks_for_type(source));
                let (value, redacted) = result.unwrap_or_default();
                self.redactions.extend(redacted.filter(|it| *it != value).map(|it| (self.path.clone(), it)));
                *node = Node::from_value(value, node.extent);
            }
            _ => {}
        }
    }

    fn entries(&mut self, entries: &mut [Entry]) {
        let mut renamed = false;
        for entry in entries.iter_mut() {
            if entry.key.contains(OPEN)
                && let Some((Value::String(key), redacted)) = self.scalar(&entry.key, entry.extent(), |_| false)
            {
                self.keys.extend(redacted.map(|redacted| (key.clone(), json::text(&redacted).into())));
                entry.key = key;
                renamed = true;
            }
            self.child(Segment::Key(entry.key.clone()), &mut entry.value);
        }
        if !renamed {
            return;
        }
        let mut keys = HashSet::new();
        for entry in entries.iter() {
            if !keys.insert(&entry.key) {
                let message = format!("an expression makes the key `{}` occur twice", entry.key);
                self.errors.push(Problem::new(Code::InvalidExpression, message).at(self.file.locate(entry.extent())));
            }
        }
    }

    /// The value, and its masked form if a secret went into it.
    fn scalar(
        &mut self,
        text: &str,
        extent: Extent,
        keeps_type: impl Fn(&str) -> bool,
    ) -> Option<(Value, Option<Value>)> {
        let Some(pieces) = pieces(text) else {
            let hint = "close it with `}}`, quote a value that holds ` #`, or write `$${{` for a literal `${{`";
            let problem = Problem::new(Code::InvalidExpression, "the expression is never closed");
            self.report(problem.hint(hint), extent, OPEN);
            return None;
        };
        if let [Piece::Expression { written, source }] = pieces[..]
            && keeps_type(source)
        {
            let (result, secret) = self.evaluate(written, source, extent, Ok)?;
            if self.file.respelled.contains(&extent) && !result.value.is_string() && !asks_for_type(source) {
                let message = "sops does not keep the quotes around this expression, so its type is in doubt";
                let hint = "with `sops edit`, end it in `| string` or in `| typed`";
                self.errors.push(Problem::new(Code::AmbiguousInput, message).at(self.file.locate(extent)).hint(hint));
                return None;
            }
            if !secret {
                let redacted = (!result.is_public()).then_some(result.redacted);
                return Some((result.value, redacted));
            }
            let value = result.value;
            self.keys.extend(self.scope.secret_keys(&value, source).into_iter().map(|key| (key, Secrets::MASK.into())));
            return Some((value.clone(), Some(masked_whole(value))));
        }
        let texts = pieces.into_iter().map(|piece| match piece {
            Piece::Text(text) => Some((text.to_owned(), false)),
            Piece::Expression { written, source } => {
                let convert = |Marked { value, .. }| Ok((value.is_boolean(), expr::to_text(value)?));
                let ((is_boolean, text), secret) = self.evaluate(written, source, extent, convert)?;
                Some((text, secret && !is_boolean))
            }
        });
        // Collected twice, so that one failure does not hide the next.
        let texts = texts.collect::<Vec<_>>().into_iter().collect::<Option<Vec<_>>>()?;
        let whole: String = texts.iter().map(|(text, _)| text.as_str()).collect();
        if whole.is_empty() || texts.iter().all(|(_, secret)| !secret) {
            return Some((whole.into(), None));
        }
        // A short secret cannot be found again inside a longer word, so messages hide the whole text.
        if texts.len() > 1 && texts.iter().any(|(text, secret)| *secret && !is_distinctive(text)) {
            self.scope.add_secret(&whole);
        }
        let shown: String = texts.into_iter().map(|(text, secret)| if secret { mask(&text) } else { text }).collect();
        Some((whole.into(), Some(shown.into())))
    }

    fn evaluate<T>(
        &self,
        written: &str,
        source: &str,
        extent: Extent,
        convert: fn(Marked) -> Result<T, Problem>,
    ) -> Option<(T, bool)> {
        if self.scope.budget.is_exceeded() {
            return None;
        }
        let result = self.scope.evaluate(source, self.item).and_then(|(value, secret)| Ok((convert(value)?, secret)));
        result.map_err(|problem| self.report(problem, extent, written)).ok()
    }

    /// Reports a problem at the expression itself, which in a long scalar may be many lines down.
    fn report(&self, mut problem: Problem, scalar: Extent, written: &str) {
        if self.file.is_decrypted && problem.location.is_none() {
            problem = Problem::new(problem.code, "an expression in this encrypted file cannot be evaluated").hint(
                "look at it with `sops edit`; for a literal `${{`, write `$${{`, or include the file with `raw: true`",
            );
        }
        let found = self.file.text.get(scalar.range()).and_then(|text| text.find(written));
        let start = found.map(|offset| scalar.range().start + offset);
        let extent = start.map_or(scalar, |start| Extent::new(start, start + written.len()));
        self.errors.push(if problem.location.is_some() { problem } else { problem.at(self.file.locate(extent)) });
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// The whole of `${{ … }}`, and what is inside.
    Expression {
        written: &'a str,
        source: &'a str,
    },
}

/// The pieces of `text`, or `None` if an expression is never closed.
pub fn pieces(mut text: &str) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while let Some((before, inside)) = text.split_once(OPEN) {
        if let Some(before) = before.strip_suffix('$') {
            pieces.extend([Piece::Text(before), Piece::Text(OPEN)]);
            text = inside;
        } else {
            let length = length(inside)?;
            let (written, rest) = text[before.len()..].split_at(OPEN.len() + length + 2);
            pieces.extend([Piece::Text(before), Piece::Expression { written, source: inside[..length].trim() }]);
            text = rest;
        }
    }
    pieces.push(Piece::Text(text));
    pieces.retain(|piece| *piece != Piece::Text(""));
    Some(pieces)
}

/// How far it is to the `}}` that is in no string and closes no map.
fn length(inside: &str) -> Option<usize> {
    let mut quote = None;
    let mut braces = 0_usize;
    let mut bytes = inside.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => drop(bytes.next()),
            (Some(open), _) if byte == open => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'{') => braces += 1,
            (None, b'}') if braces > 0 => braces -= 1,
            (None, b'}') if inside[at..].starts_with("}}") => return Some(at),
            _ => {}
        }
    }
    None
}

/// Whether the last filter is one that asks to keep the value's type inside quotes.
fn asks_for_type(source: &str) -> bool {
    source.rsplit_once('|').is_some_and(|(_, last)| ["int", "float", "bool", "typed"].contains(&last.trim()))
}
