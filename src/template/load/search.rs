//! Finds the secrets in an object that a program printed.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use crate::model::secret_texts::{Search, is_plain_word};
use crate::model::{Secrets, json};
use crate::template::masked::Masked;

/// The same part of an object in the other renderings of its chart, where they have it.
#[derive(Clone, Copy, Default)]
pub struct Others<'a> {
    /// With look-alikes for the secrets.
    pub decoy: Option<&'a Value>,
    /// With the same values. A field that differs here too is random, so its decoy proves nothing.
    pub again: Option<&'a Value>,
}

pub struct OutputSearch<'a> {
    secrets: &'a Secrets,
    /// For where no decoy tells better.
    search: Search,
    keys: BTreeMap<String, String>,
    /// What the program made of secrets, which messages may quote.
    pub derived: Vec<String>,
}

impl<'a> OutputSearch<'a> {
    pub fn new(secrets: &'a Secrets, search: Search) -> Self {
        Self { secrets, search, keys: BTreeMap::new(), derived: Vec::new() }
    }

    pub fn object(&mut self, body: &Value, others: Others) -> Option<Masked> {
        if !self.secrets.has_variables() {
            return None;
        }
        let masked = Masked { value: self.twin(body, others), keys: std::mem::take(&mut self.keys) };
        masked.covers(body, &masked.value).then_some(masked)
    }

    fn twin(&mut self, real: &Value, others: Others) -> Value {
        if let Some(text) = json::scalar_text(real) {
            let decoy = others.decoy.and_then(json::scalar_text);
            return self.mask(&text, decoy.as_deref(), others.again == Some(real)).map_or(real.clone(), Value::from);
        }
        match real {
            Value::Array(items) => {
                let decoy = others.decoy.filter(|decoy| json::items(decoy).len() == items.len());
                let at = |at: usize| Others {
                    decoy: decoy.and_then(|list| list.get(at)),
                    again: others.again.and_then(|list| list.get(at)),
                };
                items.iter().enumerate().map(|(index, item)| self.twin(item, at(index))).collect()
            }
            Value::Object(_) => self.map(real, others),
            _ => Value::Null,
        }
    }

    fn map(&mut self, real: &Value, others: Others) -> Value {
        let decoy = others.decoy.unwrap_or(&Value::Null);
        let mut renamed = json::entries(decoy).filter(|(key, _)| real.get(key).is_none());
        let mut twin = serde_json::Map::new();
        for (key, child) in json::entries(real) {
            let counterpart = decoy.get(key).map(|value| (key, value)).or_else(|| renamed.next());
            let again = others.again.and_then(|map| map.get(key));
            if let Some(shown) = self.mask(key, counterpart.map(|(key, _)| key.as_str()), again.is_some()) {
                self.keys.insert(key.clone(), shown);
            }
            // A checksum of a Secret is there to restart Pods, and charts show it by design.
            let again = again.filter(|_| !key.contains("checksum"));
            twin.insert(key.clone(), self.twin(child, Others { decoy: counterpart.map(|(_, value)| value), again }));
        }
        twin.into()
    }

    /// `None` if there is no secret in `text`.
    fn mask(&mut self, text: &str, decoy: Option<&str>, is_stable: bool) -> Option<String> {
        let find = |search| self.secrets.find_variables(text, search);
        let ranges = match decoy {
            Some(decoy) if decoy == text => find(Search::Certain),
            Some(decoy) if is_stable => {
                let made = differing_parts(text, decoy, &find(Search::Possible));
                let ranges = [made.clone(), find(Search::Certain)].concat();
                self.derived.extend(made.into_iter().map(|at| text[at].to_owned()).filter(|it| !is_plain_word(it)));
                ranges
            }
            _ => find(self.search),
        };
        (!ranges.is_empty()).then(|| Secrets::mask_lines(text, ranges))
    }
}

/// On each line, what lies between the first and the last difference. That is widened to a `recognised` secret that
/// holds it, or else to whole words, since the two may share a few characters by chance.
fn differing_parts(text: &str, decoy: &str, recognised: &[Range<usize>]) -> Vec<Range<usize>> {
    let (mut parts, mut offset) = (Vec::new(), 0);
    if text.split('\n').count() != decoy.split('\n').count() {
        parts.push(0..text.len());
        return parts;
    }
    for (line, other) in text.split('\n').zip(decoy.split('\n')) {
        if line != other {
            let start = shared(line.chars(), other.chars());
            let end = line.len() - shared(line[start..].chars().rev(), other[start..].chars().rev());
            let around = recognised.iter().find(|found| found.start <= offset + start && offset + end <= found.end);
            let first = line[..start].rfind(' ').map_or(0, |space| space + 1);
            let last = line[end..].find(' ').map_or(line.len(), |space| end + space);
            parts.push(around.cloned().unwrap_or(offset + first..offset + last));
        }
        offset += line.len() + 1;
    }
    parts
}

/// How many bytes the two begin with alike.
fn shared(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
}
