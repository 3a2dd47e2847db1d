//! Builds nodes from the events of a YAML parser. Each value is charged to the budget before it is built.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::BufReader;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use libyaml_safer::{Event, EventData, Mark, Parser};
use serde_json::Value;

use super::node::{Content, Entry, Node, RawProblem, Reader, Size};
use super::scalar;
use crate::model::limits::{self, Cost};
use crate::model::{Code, Extent, Problem};

/// The parser widens all that it is given to four bytes a character, so it is fed in pieces.
const BUFFER_SIZE: usize = 16 << 10;

/// Go's YAML library writes it before each `<<`, and so do sops and yq.
const MERGE_TAG: &str = "tag:yaml.org,2002:merge";

/// The documents in `part` of the text.
pub fn documents(reader: &mut Reader, part: Extent) -> Result<Vec<Node>, RawProblem> {
    let text = &reader.text[part.range()];
    let mut parser = Parser::new();
    parser.set_input(BufReader::with_capacity(text.len().clamp(1, BUFFER_SIZE), text.as_bytes()));
    let mut builder = Builder { parser, part, last: part.start, anchors: HashMap::new(), reader };
    without_panic(|| builder.documents()).unwrap_or_else(|| {
        let problem =
            Problem::new(Code::InvalidYaml, "invalid YAML").hint("if a comma follows a tag, put a space between them");
        Err((Extent { start: builder.last, end: builder.last }, problem))
    })
}

/// The parser panics on a few malformed inputs, such as `[!!str, a]`.
fn without_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static PARSING: Cell<bool> = const { Cell::new(false) });
    static INSTALL_HOOK: Once = Once::new();
    INSTALL_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !PARSING.get() {
                report(panic);
            }
        }));
    });
    PARSING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    PARSING.set(false);
    result.ok()
}

struct Builder<'a, 'r> {
    parser: Parser<BufReader<&'a [u8]>>,
    part: Extent,
    /// Where the last event ended.
    last: u32,
    anchors: HashMap<String, (Node, Size)>,
    reader: &'r mut Reader<'a>,
}

impl Builder<'_, '_> {
    fn documents(&mut self) -> Result<Vec<Node>, RawProblem> {
        let mut documents = Vec::new();
        loop {
            let event = self.next()?;
            match event.data {
                EventData::StreamEnd => return Ok(documents),
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } => {}
                EventData::DocumentEnd { .. } => self.anchors.clear(),
                _ => documents.push(self.value(event, 0)?),
            }
        }
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Node, RawProblem> {
        let here = self.extent(&event);
        let at_event = |problem| (here, problem);
        if depth > limits::DEPTH {
            return Err(at_event(limits::too_deep()));
        }
        let (anchor, content) = match event.data {
            EventData::Alias { anchor } => return self.alias(&anchor, depth).map_err(at_event),
            EventData::Scalar { anchor, tag, value, style, .. } => {
                let content = scalar::resolve(value, tag.as_deref(), style);
                (anchor, content.map_err(|message| at_event(Problem::new(Code::InvalidYaml, message)))?)
            }
            EventData::SequenceStart { anchor, .. } => (anchor, self.list(depth + 1)?),
            EventData::MappingStart { anchor, .. } => {
                self.reader.budget.spend(Cost::MAP).map_err(at_event)?;
                (anchor, self.map(depth + 1)?)
            }
            _ => return Err(at_event(Problem::new(Code::InvalidYaml, "invalid YAML: a value is missing"))),
        };
        let node = Node { extent: Extent { start: here.start, end: self.last }, content };
        if let Some(anchor) = anchor {
            let size = node.size();
            self.reader.budget.spend(size.cost).map_err(at_event)?;
            self.anchors.insert(anchor, (node.clone(), size));
        }
        Ok(node)
    }

    fn alias(&self, anchor: &str, depth: usize) -> Result<Node, Problem> {
        // The name is left out: it may be a password that starts with a star.
        let (node, size) = self.anchors.get(anchor).ok_or_else(|| {
            Problem::new(Code::InvalidYaml, "this alias has no anchor before it in its document")
                .hint("if it is text that starts with `*`, quote it")
        })?;
        if depth + size.depth > limits::DEPTH {
            return Err(limits::too_deep());
        }
        self.reader.budget.spend(size.cost)?;
        Ok(node.clone())
    }

    fn value(&mut self, event: Event, depth: usize) -> Result<Node, RawProblem> {
        self.reader.budget.spend(Cost::VALUE).map_err(|problem| (self.extent(&event), problem))?;
        self.node(event, depth)
    }

    fn list(&mut self, depth: usize) -> Result<Content, RawProblem> {
        let mut items = Vec::new();
        loop {
            let event = self.next()?;
            if matches!(event.data, EventData::SequenceEnd) {
                items.shrink_to_fit();
                return Ok(Content::List(items));
            }
            items.push(self.value(event, depth)?);
        }
    }

    fn map(&mut self, depth: usize) -> Result<Content, RawProblem> {
        let mut entries = Vec::new();
        loop {
            let event = self.next()?;
            if matches!(event.data, EventData::MappingEnd) {
                return Ok(self.reader.map(entries));
            }
            let key_start = self.extent(&event).start;
            let is_tagged = matches!(&event.data, EventData::Scalar { tag: Some(tag), .. } if tag == MERGE_TAG);
            let key = self.node(event, depth)?;
            let merges = key.as_str() == Some("<<") && (is_tagged || matches!(key.content, Content::Bare(_)));
            let key = self.key(key)?;
            let event = self.next()?;
            let value = self.value(event, depth)?;
            if merges {
                merge(value, &mut entries)?;
            } else {
                entries.push(Entry { key, key_start, merged: false, value });
            }
        }
    }

    fn key(&mut self, node: Node) -> Result<String, RawProblem> {
        let written = self.reader.text.get(node.extent.range()).unwrap_or_default();
        let key = match node.content {
            Content::Bare(text) | Content::Scalar(Value::String(text)) => return Ok(text),
            Content::Scalar(Value::Number(number)) if scalar::is_written_as_float(written) => {
                number.as_f64().map(scalar::float_key)
            }
            Content::Scalar(Value::Number(number)) => number.as_i64().map(|whole| whole.to_string()),
            Content::Scalar(Value::Bool(flag)) => Some(flag.to_string()),
            _ => None,
        };
        let key = key.ok_or_else(|| {
            let hint = if self.line_at(node.extent.start).contains("{{") {
                "`{{ … }}` is not substituted: quote it to keep it as text, or write `${{ … }}` in a Template"
            } else {
                "quote it"
            };
            (node.extent, Problem::new(Code::InvalidYaml, "a key must be text").hint(hint))
        })?;
        if key != written {
            let message = format!("the key `{written}` is read as \"{key}\", as kubectl reads it");
            self.reader.warn(node.extent, message, "quote it to keep it as it is");
        }
        Ok(key)
    }

    fn next(&mut self) -> Result<Event, RawProblem> {
        let event = self.parser.parse().map_err(|error| self.explain(&error))?;
        self.last = self.offset(event.end_mark);
        Ok(event)
    }

    fn explain(&self, error: &libyaml_safer::Error) -> RawProblem {
        if error.kind() == libyaml_safer::ErrorKind::Reader {
            return self.forbidden_character();
        }
        let Some(mark) = error.problem_mark() else { return self.forbidden_character() };
        // What is never closed, or never gets its colon, is best shown where it starts.
        let unfinished = ["found unexpected end of stream", "could not find expected ':'"].contains(&error.problem());
        let unfinished = unfinished || self.offset(mark) >= self.part.end;
        let start = self.offset(if unfinished { error.context_mark().unwrap_or(mark) } else { mark });
        let context = error.context().filter(|context| !context.is_empty());
        let context = context.map(|context| format!(" {context}")).unwrap_or_default();
        let problem = Problem::new(Code::InvalidYaml, format!("invalid YAML: {}{context}", error.problem()));
        let above = self.reader.text.get(..start as usize).and_then(|before| before.rfind('\n'));
        let above = above.map_or("", |newline| self.line_at(newline as u32));
        (Extent { start, end: start }, problem.hint(syntax_hint(self.line_at(start), above, &context)))
    }

    fn forbidden_character(&self) -> RawProblem {
        let forbidden = |c: char| c.is_control() && !"\t\n\u{85}".contains(c) || c == '\u{fffe}' || c == '\u{ffff}';
        let found = self.reader.text[self.part.range()].char_indices().find(|(_, c)| forbidden(*c));
        let (at, character) = found.unwrap_or((0, char::REPLACEMENT_CHARACTER));
        let start = self.part.range().start + at;
        let message = format!("invalid YAML: the character U+{:04X} is not allowed", u32::from(character));
        let hint = "save the file as UTF-8, and write control characters as escapes inside double quotes";
        (Extent::new(start, start), Problem::new(Code::InvalidYaml, message).hint(hint))
    }

    fn line_at(&self, offset: u32) -> &str {
        let text = self.reader.text;
        let start = text[..text.floor_char_boundary(offset as usize)].rfind('\n').map_or(0, |newline| newline + 1);
        text[start..].lines().next().unwrap_or_default()
    }

    fn offset(&self, mark: Mark) -> u32 {
        self.part.start + mark.index as u32
    }

    fn extent(&self, event: &Event) -> Extent {
        Extent { start: self.offset(event.start_mark), end: self.offset(event.end_mark) }
    }
}

fn syntax_hint(line: &str, above: &str, context: &str) -> &'static str {
    let indent = &line[..line.len() - line.trim_start().len()];
    if indent.contains(|c| c != ' ') {
        "indent with plain spaces, not with tabs or other blanks"
    } else if [line, above].iter().any(|line| line.contains('\u{a0}')) {
        "there is a no-break space on this line or the one above: replace it with a plain space"
    } else if [line, above].iter().any(|line| line.starts_with("```")) {
        "remove the Markdown fence"
    } else if [line, above].iter().any(|line| line.trim_start().starts_with("//")) {
        "JSON has no comments, and those of YAML start with `#`"
    } else if line.starts_with("<<<<<<<") || line.starts_with("=======") || line.starts_with(">>>>>>>") {
        "finish the merge: this is a conflict marker"
    } else if line.contains("${{") {
        "inside `{…}` or `[…]`, or if it holds `: `, an expression needs quotes; end it in `| typed` to keep its type"
    } else if line.contains("{{") {
        "if this is part of a Helm chart, include the chart with `helm:`; else quote the value"
    } else if context.contains("quoted") {
        "close the quotes; inside double quotes, write a backslash twice"
    } else if context.contains("flow") {
        "look for a missing comma or closing bracket"
    } else {
        "check the indentation here and on the line above, and quote a value that holds `: ` or starts with a symbol"
    }
}

/// Adds the entries of a `<<` key. Later entries win, and of several maps the first does.
fn merge(value: Node, entries: &mut Vec<Entry>) -> Result<(), RawProblem> {
    let maps = if let Content::List(items) = value.content { items } else { vec![value] };
    for map in maps.into_iter().rev() {
        let Content::Map(merged) = map.content else {
            return Err((map.extent, Problem::new(Code::InvalidYaml, "`<<` merges a map, or a list of maps")));
        };
        entries.extend(merged.into_iter().map(|entry| Entry { merged: true, ..entry }));
    }
    Ok(())
}
