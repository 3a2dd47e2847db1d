//! Parses one file, part by part, until it ends or a limit is passed.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::node::{Content, Node, RawProblem, Reader};
use super::{dotenv, json, redact, yaml};
use crate::model::kind::LIST;
use crate::model::limits::{Budget, Cost};
use crate::model::{Extent, Location, Problem, SourceFile};

/// A file's documents, without the empty and the broken ones.
#[derive(Clone, Debug)]
pub struct Parsed {
    pub file: Arc<SourceFile>,
    pub documents: Vec<Node>,
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub syntax: Syntax,
    /// If sops had encrypted the file, the scalars that are secret for that reason.
    pub encrypted: Option<Arc<BTreeSet<Extent>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// Or JSON.
    Yaml,
    Dotenv,
}

/// How much of a file its problems may quote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    AllButSecrets,
    Nothing,
}

impl Parsed {
    /// It holds nothing, not even a broken document. `kubectl get -o yaml` prints an empty List when it finds nothing.
    pub fn is_empty(&self) -> bool {
        let has_none = |items: &Node| items.is_null() || matches!(&items.content, Content::List(all) if all.is_empty());
        let is_empty_list = |document: &Node| {
            document.get("kind").and_then(Node::as_str).is_some_and(|kind| kind.ends_with(LIST.name))
                && document.get("items").is_some_and(has_none)
        };
        self.errors.is_empty() && self.documents.iter().all(is_empty_list)
    }

    /// Fails with its first error.
    pub fn check(&self) -> Result<(), Problem> {
        self.errors.first().cloned().map_or(Ok(()), Err)
    }

    /// Makes every place in it name the include that it was read for.
    pub fn included_from(mut self, include: Location) -> Self {
        let include = self.file.included_from.get_or_init(|| include);
        for location in self.errors.iter_mut().chain(&mut self.warnings).filter_map(|it| it.location.as_mut()) {
            location.included_from = Some(include.clone().into());
        }
        self
    }
}

/// The value of a text that is one YAML document, or none.
pub fn value(text: &str, budget: &Budget) -> Option<Value> {
    let parsed = parse("", text.into(), Quoting::Nothing, budget);
    match (&parsed.documents[..], &parsed.errors[..]) {
        ([], []) => Some(Value::Null),
        ([document], []) => Some(document.to_value()),
        _ => None,
    }
}

/// Those that are not empty, as plain data. No error quotes them.
pub fn documents(name: &str, bytes: Vec<u8>, budget: &Budget) -> Result<Vec<Value>, Problem> {
    let parsed = parse(name, bytes, Quoting::Nothing, budget);
    parsed.check()?;
    Ok(parsed.documents.iter().map(Node::to_value).collect())
}

/// Like [`parse`], and also for `KEY=VALUE` lines. Nothing of it is ever quoted.
pub fn parse_variables(name: &str, bytes: Vec<u8>, budget: &Budget) -> Parsed {
    let text = with_line_feeds(decode(bytes.clone()).text);
    if !dotenv::looks_like(&text) {
        return parse(name, bytes, Quoting::Nothing, budget);
    }
    let mut errors = Vec::new();
    let is_affordable = budget.spend(Cost::VALUE * text.lines().count());
    let document = dotenv::read(if is_affordable.is_ok() { &text } else { "" }, &mut errors);
    errors.extend(is_affordable.err().map(|problem| (Extent::default(), problem)));
    let file = Arc::new(SourceFile::new(name, text, vec![document.extent]));
    let errors = errors.into_iter().map(|(at, problem)| problem.at(file.locate(at))).collect();
    Parsed { file, documents: vec![document], errors, warnings: Vec::new(), syntax: Syntax::Dotenv, encrypted: None }
}

pub fn parse(name: &str, bytes: Vec<u8>, quoting: Quoting, budget: &Budget) -> Parsed {
    let Decoded { text, has_replacements } = decode(bytes);
    let text = with_line_feeds(text);
    let mut reader = Reader { text: &text, budget, warnings: Vec::new(), ignored: Vec::new() };
    if has_replacements && let Some(at) = text.find(char::REPLACEMENT_CHARACTER) {
        let message = "this is not UTF-8, and is read as U+FFFD, as kubectl reads it";
        reader.warn(Extent::new(at, at), message, "save the file as UTF-8");
    }
    let mut contents = Contents::default();
    let within_limits = contents.read(&mut reader);
    let Contents { documents, mut errors, mut hidden } = contents;
    // What was not read was not searched for secrets either.
    if within_limits.is_err() || quoting == Quoting::Nothing {
        hidden.push(Extent::new(0, text.len()));
    } else {
        for document in &documents {
            redact::find(document, &mut hidden);
        }
    }
    errors.extend(within_limits.err());
    let warnings = reader.warnings;
    let file = Arc::new(SourceFile::new(name, text, hidden));
    let locate = |raw: Vec<RawProblem>| raw.into_iter().map(|(at, problem)| problem.at(file.locate(at))).collect();
    let errors = locate(errors);
    Parsed { errors, warnings: locate(warnings), documents, file, syntax: Syntax::Yaml, encrypted: None }
}

/// What has been read of a file so far.
#[derive(Default)]
struct Contents {
    documents: Vec<Node>,
    errors: Vec<RawProblem>,
    /// Text that is in none of the documents, and may hold a secret.
    hidden: Vec<Extent>,
}

impl Contents {
    /// Goes on past syntax errors, and fails as soon as a limit is passed.
    fn read(&mut self, reader: &mut Reader) -> Result<(), RawProblem> {
        let budget = reader.budget;
        let check_objects = |count| budget.check(Cost::OBJECT * count).map_err(|problem| (Extent::default(), problem));
        let parts = split_parts(reader);
        self.hidden.append(&mut reader.ignored);
        check_objects(parts.len())?;
        let mut objects = 0;
        for part in parts {
            match documents_in(reader, part) {
                Ok(mut documents) => {
                    documents.retain(|document| !document.is_null());
                    objects += documents.iter().map(count_objects).sum::<usize>();
                    self.documents.append(&mut documents);
                }
                Err(error) if budget.is_exceeded() => return Err(error),
                Err(error) => {
                    self.errors.push(error);
                    reader.ignored.push(part);
                }
            }
            if !reader.ignored.is_empty() && redact::may_be_in(&reader.text[part.range()]) {
                self.hidden.append(&mut reader.ignored);
            }
            reader.ignored.clear();
            check_objects(objects)?;
        }
        Ok(())
    }
}

fn documents_in(reader: &mut Reader, part: Extent) -> Result<Vec<Node>, RawProblem> {
    let warnings = reader.warnings.len();
    if let Some(documents) = json::documents(reader, part) {
        return Ok(documents);
    }
    reader.warnings.truncate(warnings);
    yaml::documents(reader, part)
}

fn count_objects(document: &Node) -> usize {
    let is_list = document.text_at("kind").is_some_and(|kind| kind.ends_with(LIST.name));
    match document.get("items") {
        Some(items) if is_list => items.items().len(),
        _ => 1,
    }
}

/// Splits a file at its `---` lines before parsing, as kubectl does, so that a broken part does not hide the next.
/// Gives the parts that hold more than comments.
fn split_parts(reader: &mut Reader) -> Vec<Extent> {
    let is_blank = |text: &str| matches!(text.trim_ascii_start().bytes().next(), None | Some(b'#'));
    let mut parts = Vec::new();
    let mut part_start = None;
    let mut end = 0;
    let mut after_end_marker = false;
    let mut warned = false;
    let most = reader.budget.room_for(Cost::OBJECT);
    for whole in reader.text.split_inclusive('\n') {
        // The caller refuses that many, so there is no point in finding more.
        if parts.len() > most {
            break;
        }
        // Joining files with `cat` leaves their byte order marks in the middle.
        let line = whole.trim_start_matches('\u{feff}');
        let line_start = end;
        end += whole.len();
        let separates = line.strip_prefix("---").is_some_and(is_blank);
        if separates || part_start.is_some() && line.strip_prefix("...").is_some_and(is_blank) {
            if let Some(start) = part_start.take() {
                parts.push(Extent::new(start, line_start));
            }
            after_end_marker = !separates;
            warned = false;
        } else if part_start.is_some() || is_blank(line) || line.starts_with("%YAML") {
            continue;
        } else if !after_end_marker || line.starts_with("--- ") {
            part_start = Some(end - line.len());
        } else if !warned {
            warned = true;
            let message = "the text after `...` is ignored, as kubectl ignores it";
            reader.warn(Extent::new(line_start, line_start), message, "start it with a `---` line");
            reader.ignored.push(Extent::new(line_start, end - 1));
        }
    }
    if let Some(start) = part_start {
        parts.push(Extent::new(start, end));
    }
    parts
}

pub struct Decoded {
    pub text: String,
    /// Some bytes were not valid, and became U+FFFD.
    pub has_replacements: bool,
}

/// UTF-8, or UTF-16 if a byte order mark says so.
pub fn decode(bytes: Vec<u8>) -> Decoded {
    let (text, _, has_replacements) = encoding_rs::UTF_8.decode(&bytes);
    Decoded { text: text.into_owned(), has_replacements }
}

/// Makes every line end in a plain line feed, the last one too.
fn with_line_feeds(mut text: String) -> String {
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    if !text.ends_with('\n') {
        text.push('\n');
    }
    text
}
