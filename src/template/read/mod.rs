//! From bytes to documents, read exactly as kubectl reads them.

mod count;
mod json;
mod node;
mod redact;
mod scalar;
#[cfg(test)]
mod tests;
mod yaml;

use std::sync::Arc;

pub use node::{Content, Entry, Node};
pub use scalar::number;

use super::limits::{self, Budget};
use crate::model::{Code, Extent, Problem, SourceFile};

/// A file with more warnings than this has one mistake many times over.
const MOST_WARNINGS: usize = 100;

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

/// A problem that has yet to be given its line.
type Fault = (Extent, Problem);

pub fn parse(name: &str, bytes: Vec<u8>, quoting: Quoting, budget: &Budget) -> Parsed {
    let (text, damage) = decode(bytes);
    let mut reader = Reader { text: &text, budget, warnings: Vec::from_iter(damage), ignored: Vec::new() };
    let parts = reader.split();
    let (mut documents, mut errors, mut hidden) = (Vec::new(), Vec::new(), std::mem::take(&mut reader.ignored));
    let foreseen = budget.objects.foresee(parts.len());
    let foreseen = foreseen.and_then(|()| foresee_values(text.len(), [(text.as_bytes(), 1)], budget));
    let mut read = foreseen.map_err(|problem| (Extent::default(), problem));
    for part in parts.into_iter().take_while(|_| !budget.is_spent()) {
        match reader.documents(part) {
            Ok(found) => documents.extend(found.into_iter().filter(|document| !document.is_null())),
            Err(fault) if budget.is_spent() => read = Err(fault),
            Err(fault) => {
                errors.push(fault);
                hidden.extend(redact::may_be_in(&text[part.range()]).then_some(part));
            }
        }
        let ignored = std::mem::take(&mut reader.ignored);
        if !ignored.is_empty() && redact::may_be_in(&text[part.range()]) {
            hidden.extend(ignored);
        }
    }
    if read.is_ok() {
        let objects = documents.iter().map(|document| match document.text_at("kind") {
            Some(kind) if kind.ends_with("List") => document.get("items").map_or(1, |items| items.items().len()),
            _ => 1,
        });
        read = budget.objects.foresee(objects.sum()).map_err(|problem| (Extent::default(), problem));
    }
    if read.is_err() || quoting == Quoting::Nothing {
        hidden.push(Extent::new(0, text.len()));
    }
    errors.extend(read.err());
    documents.iter().for_each(|document| redact::find(document, &mut hidden));
    let warnings = reader.warnings;
    let file = Arc::new(SourceFile::new(name, text, hidden));
    let place = |faults: Vec<Fault>| faults.into_iter().map(|(at, problem)| problem.at(file.locate(at))).collect();
    Parsed { errors: place(errors), warnings: place(warnings), documents, file }
}

/// Refuses texts with too many values before they are parsed. Each comes with how often it is used, and together
/// they make `bytes`. Unless that is a great many, they are not even looked at.
pub fn foresee_values(
    bytes: usize,
    texts: impl IntoIterator<Item = (impl AsRef<[u8]>, usize)>,
    budget: &Budget,
) -> Result<(), Problem> {
    // A value and its separator take two bytes at least.
    if bytes / 2 <= budget.values.left() {
        return Ok(());
    }
    let mut values = 0;
    texts.into_iter().try_for_each(|(text, uses)| {
        values += count::values(text.as_ref(), budget.values.left() + 1) * uses;
        budget.values.foresee(values)
    })
}

/// UTF-8 text in which every line ends in a plain line feed, and a warning if some of it was unreadable.
fn decode(bytes: Vec<u8>) -> (String, Option<Fault>) {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map_err(|_| String::from_utf16_lossy(&units))
    };
    let decoded = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes).map_err(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
    };
    let damaged = decoded.is_err();
    let mut text = decoded.unwrap_or_else(|lossy| lossy);
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    if !text.ends_with('\n') {
        text.push('\n');
    }
    let damage = damaged.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten().map(|at| {
        let problem = Problem::new(Code::InvalidYaml, "this is not UTF-8, and is read as U+FFFD, as kubectl reads it");
        (Extent::new(at, at), problem.hint("save the file as UTF-8"))
    });
    (text, damage)
}

/// What the JSON and the YAML parser share.
struct Reader<'a> {
    text: &'a str,
    budget: &'a Budget,
    warnings: Vec<Fault>,
    /// Text that is in no document, so that a secret in it would not be found there.
    ignored: Vec<Extent>,
}

impl Reader<'_> {
    /// The parts between `---` lines that hold more than comments. One that is broken does not hide the next.
    fn split(&mut self) -> Vec<Extent> {
        let is_blank = |text: &str| matches!(text.trim_ascii_start().bytes().next(), None | Some(b'#'));
        let mut parts = Vec::new();
        let (mut start, mut end) = (0, 0);
        let (mut filled, mut closed, mut warned) = (false, false, false);
        for whole in self.text.split_inclusive('\n') {
            if parts.len() > limits::OBJECTS {
                break;
            }
            // Joining files with `cat` leaves their byte order marks in the middle.
            let line = whole.trim_start_matches('\u{feff}');
            let line_start = end;
            end += whole.len();
            let separates = line.strip_prefix("---").is_some_and(is_blank);
            if separates || filled && line.strip_prefix("...").is_some_and(is_blank) {
                parts.extend(filled.then(|| Extent::new(start, line_start)));
                (filled, closed, warned) = (false, !separates, false);
            } else if filled || is_blank(line) || line.starts_with("%YAML") {
                continue;
            } else if !closed || line.starts_with("--- ") {
                (start, filled) = (end - line.len(), true);
            } else if !std::mem::replace(&mut warned, true) {
                let problem = Problem::new(Code::InvalidYaml, "the text after `...` is ignored, as kubectl ignores it");
                self.warn(Extent::new(line_start, line_start), problem.hint("start it with a `---` line"));
                self.ignored.push(Extent::new(line_start, end - 1));
            }
        }
        parts.extend(filled.then(|| Extent::new(start, end)));
        parts
    }

    fn documents(&mut self, part: Extent) -> Result<Vec<Node>, Fault> {
        let warnings = self.warnings.len();
        json::documents(self, part).map(Ok).unwrap_or_else(|| {
            self.warnings.truncate(warnings);
            yaml::documents(self, part)
        })
    }

    fn warn(&mut self, at: Extent, problem: Problem) {
        match self.warnings.len() {
            ..MOST_WARNINGS => self.warnings.push((at, problem)),
            MOST_WARNINGS => self
                .warnings
                .push((at, Problem::new(Code::InvalidYaml, "this file has more warnings, which are not shown"))),
            _ => {}
        }
    }

    /// A map in which the last of equal keys stands.
    fn map(&mut self, mut entries: Vec<Entry>) -> Content {
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|later, kept| {
            if later.key != kept.key {
                return false;
            }
            if !kept.merged {
                let problem = match later.merged {
                    true => {
                        Problem::new(Code::InvalidYaml, format!("`{}` is overridden by the `<<` after it", kept.key))
                            .hint("move the `<<` line above it")
                    }
                    false => Problem::new(
                        Code::InvalidYaml,
                        format!("`{}` is given again later, so this value is ignored", kept.key),
                    )
                    .hint("remove one of them; if they belong to two objects, put a `---` line between those"),
                };
                self.warn(kept.extent(), problem);
                self.ignored.push(kept.value.extent);
            }
            std::mem::swap(later, kept);
            true
        });
        entries.shrink_to_fit();
        Content::Map(entries)
    }
}
