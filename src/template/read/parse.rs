//! Parses one file, part by part, until it ends or a limit is passed.

use std::sync::Arc;

use super::node::Node;
use super::reader::{RawProblem, Reader};
use super::text::{self, Decoded};
use super::{json, redact, split, yaml};
use crate::model::kind::LIST;
use crate::model::limits::Budget;
use crate::model::{Extent, Problem, SourceFile};

/// A file's documents, without the empty and the broken ones.
#[derive(Clone, Debug)]
pub struct Parsed {
    pub file: Arc<SourceFile>,
    pub documents: Vec<Node>,
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

/// How much of a file its problems may quote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    AllButSecrets,
    Nothing,
}

impl Parsed {
    /// It holds nothing, not even a broken document.
    pub fn is_empty(&self) -> bool {
        self.documents.is_empty() && self.errors.is_empty()
    }
}

pub fn parse(name: &str, bytes: Vec<u8>, quoting: Quoting, budget: &Budget) -> Parsed {
    let Decoded { text, has_replacements } = text::decode(bytes);
    let text = text::with_line_feeds(text);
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
    Parsed { errors: locate(errors), warnings: locate(warnings), documents, file }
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
        let check_objects = |count| budget.objects.check(count).map_err(|problem| (Extent::default(), problem));
        let parts = split::parts(reader);
        self.hidden.append(&mut reader.ignored);
        check_objects(parts.len())?;
        let mut objects = 0;
        for part in parts {
            if budget.is_exceeded() {
                break;
            }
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
