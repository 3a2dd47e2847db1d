//! Streams of JSON objects, which are not quite YAML: they need no separator, and have surrogate pairs.

use serde::Deserialize;
use serde_json::Value;

use super::node::{Content, Entry, Node, Reader};
use crate::model::limits::{self, Cost};
use crate::model::{Extent, json};

/// The documents in `part` of the text, or `None` if that is not JSON. The YAML parser then says what is wrong.
pub fn documents(reader: &mut Reader, part: Extent) -> Option<Vec<Node>> {
    let mut parser = Parser { text: &reader.text[..part.range().end], at: part.range().start, reader };
    let mut documents = Vec::new();
    while let Some(next) = parser.peek() {
        if next != b'{' {
            return None;
        }
        documents.push(parser.node(0)?);
    }
    Some(documents)
}

struct Parser<'a, 'r> {
    text: &'a str,
    at: usize,
    reader: &'r mut Reader<'a>,
}

impl Parser<'_, '_> {
    fn node(&mut self, depth: usize) -> Option<Node> {
        if depth > limits::DEPTH {
            return None;
        }
        let first = self.peek()?;
        self.reader.budget.spend(Cost::VALUE + Cost::MAP * (first == b'{').into()).ok()?;
        let start = self.at;
        let content = match first {
            b'[' => Content::List(self.sequence(b']', |parser| parser.node(depth + 1))?),
            b'{' => {
                let entries = self.sequence(b'}', |parser| parser.entry(depth + 1))?;
                self.reader.map(entries)
            }
            _ => Content::Scalar(match self.token()? {
                Value::Number(number) if !number.is_i64() => json::number(number.as_f64()?),
                other => other,
            }),
        };
        Some(Node { extent: Extent::new(start, self.at), content })
    }

    fn entry(&mut self, depth: usize) -> Option<Entry> {
        self.peek().filter(|next| *next == b'"')?;
        let key_start = self.at as u32;
        let key = self.token()?;
        self.take(b':')?;
        Some(Entry { key, key_start, merged: false, value: self.node(depth)? })
    }

    fn sequence<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.at += 1;
        let mut items = Vec::new();
        while self.take(close).is_none() {
            if !items.is_empty() {
                self.take(b',')?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn token<T: for<'de> Deserialize<'de>>(&mut self) -> Option<T> {
        let mut stream = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let token = stream.next()?.ok()?;
        self.at += stream.byte_offset();
        Some(token)
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        if self.peek()? != byte {
            return None;
        }
        self.at += 1;
        Some(())
    }

    fn peek(&mut self) -> Option<u8> {
        let rest = self.text[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest.bytes().next()
    }
}
