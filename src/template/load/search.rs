//! Finds the secrets in an object that a program printed.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use serde_json::Value;

use crate::model::secret_texts::{Search, SecretTexts, is_plain_word};
use crate::model::{Secrets, json};
use crate::template::helm::{PublicWords, other_alphanumeric};
use crate::template::masked::{Masked, Object};

/// The same part of an object in the other renderings of its chart: `None` if there is no such rendering, and null if
/// that lacks the part.
#[derive(Clone, Copy, Default)]
pub struct OtherRenders<'a> {
    /// With look-alikes for the secrets.
    pub decoy: Option<&'a Value>,
    /// With the same values. A line that differs here too is random, so its decoy proves nothing.
    pub second_render: Option<&'a Value>,
}

pub struct OutputSearch<'a> {
    secrets: &'a Secrets,
    /// For where no decoy tells better.
    search: Search,
    /// The secret keys that a decoy has too, so that only a search finds them.
    kept_keys: SecretTexts,
    keys: BTreeMap<String, String>,
    /// What the program made of secrets, which messages may quote.
    pub derived: Vec<String>,
    /// If there should have been a decoy. Any other word may then be a part of a secret.
    pub public_words: Option<PublicWords>,
}

impl<'a> OutputSearch<'a> {
    /// `input` is the redacted copy of what the program was given.
    pub fn new(secrets: &'a Secrets, search: Search, input: Option<&Masked>) -> Self {
        let mut kept_keys = SecretTexts::default();
        for key in input.iter().flat_map(|masked| masked.keys.keys()).filter(|key| names_a_field(key, secrets)) {
            kept_keys.add(key);
        }
        Self { secrets, search, kept_keys, keys: BTreeMap::new(), derived: Vec::new(), public_words: None }
    }

    pub fn object(&mut self, body: &Value, others: OtherRenders) -> Option<Masked> {
        if !self.secrets.has_variables() {
            return None;
        }
        let mut value = self.redact(body, others);
        if others.decoy.is_some_and(Value::is_null) || self.public_words.is_some() {
            // The plan must still say which object this is.
            let public_words = self.public_words.take();
            for keys in [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]] {
                if json::at(body, keys).is_string() {
                    json::set(&mut value, keys, self.redact(json::at(body, keys), OtherRenders::default()));
                }
            }
            self.public_words = public_words;
        }
        let masked = Masked { value, keys: std::mem::take(&mut self.keys) };
        masked.covers(body, &masked.value).then_some(masked)
    }

    fn redact(&mut self, real: &Value, others: OtherRenders) -> Value {
        if let Some(text) = json::scalar_text(real) {
            let decoy = others.decoy.map(json::scalar_text);
            let second_render = others.second_render.and_then(json::scalar_text);
            let shown = match decoy {
                Some(Some(decoy)) => self.compare(&text, &decoy, second_render.as_deref()),
                Some(None) if !real.is_boolean() => {
                    self.mask(&text, stable_lines(&text, second_render.as_deref()), self.search)
                }
                _ if real.is_boolean() => self.mask(&text, Vec::new(), self.search),
                _ => {
                    self.mask(&text, self.public_words.iter().flat_map(|it| it.others_in(&text)).collect(), self.search)
                }
            };
            return shown.map_or(real.clone(), Value::from);
        }
        match real {
            Value::Array(items) => {
                let at = |index| OtherRenders {
                    decoy: others.decoy.map(|list| same_item(items, index, json::items(list))),
                    second_render: others.second_render.map(|list| &list[index]),
                };
                items.iter().enumerate().map(|(index, item)| self.redact(item, at(index))).collect()
            }
            Value::Object(_) => self.map(real, others),
            _ => Value::Null,
        }
    }

    fn map(&mut self, real: &Value, others: OtherRenders) -> Value {
        let decoy = others.decoy.unwrap_or(&Value::Null);
        let mut renamed = json::entries(decoy).filter(|(key, _)| real.get(key).is_none());
        let mut redacted = serde_json::Map::new();
        for (key, child) in json::entries(real) {
            let counterpart = decoy.get(key).map(|value| (key, value)).or_else(|| renamed.next());
            let second_render = others.second_render.and_then(|map| map.get(key));
            let repeated_key = second_render.and(Some(key.as_str()));
            let shown = match counterpart {
                Some((other, _)) => self.compare(key, other, repeated_key),
                None if others.decoy.is_some() && !names_a_field(key, self.secrets) => {
                    self.mask(key, stable_lines(key, repeated_key), self.search)
                }
                None => self.mask(key, Vec::new(), self.search),
            };
            self.keys.extend(shown.map(|shown| (key.clone(), shown)));
            let decoy = others.decoy.and(Some(counterpart.map_or(&Value::Null, |(_, value)| value)));
            redacted.insert(key.clone(), self.redact(child, OtherRenders { decoy, second_render }));
        }
        redacted.into()
    }

    /// [`Self::mask`] for a text that has a counterpart.
    fn compare(&mut self, text: &str, decoy: &str, second_render: Option<&str>) -> Option<String> {
        if decoy == text {
            return self.mask(text, Vec::new(), Search::Certain);
        }
        let mut made = differing_parts(text, decoy, &self.secrets.find_variables(text, Search::Possible));
        let is_stable = second_render == Some(text);
        if !is_stable {
            let shared: HashSet<_> = decoy.split('\n').collect();
            let mut lines = stable_lines(text, second_render);
            lines.retain(|line| !shared.contains(&text[line.clone()]));
            made = overlaps(&made, &lines);
        }
        self.derived.extend(made.iter().map(|at| text[at.clone()].to_owned()).filter(|it| !is_plain_word(it)));
        self.mask(text, made, if is_stable { Search::Certain } else { self.search })
    }

    /// `text` without these parts and what a search finds. `None` if there is no secret in it.
    fn mask(&self, text: &str, mut parts: Vec<Range<usize>>, search: Search) -> Option<String> {
        parts.extend(self.secrets.find_variables(text, search));
        parts.extend(self.kept_keys.find(text, Search::Certain));
        (!parts.is_empty()).then(|| Secrets::mask_lines(text, parts))
    }
}

/// Masks the texts of `secrets` too, wherever an object has them.
pub fn mask_texts(objects: &mut [Object], secrets: &Secrets) {
    for object in objects {
        let shown = object.masked.as_ref().map_or(&object.manifest.body, |masked| &masked.value);
        if let Some(more) = OutputSearch::new(secrets, Search::Certain, None).object(shown, OtherRenders::default()) {
            let masked = object.redacted();
            masked.value = more.value;
            masked.keys.extend(more.keys);
        }
    }
}

/// The counterpart of an item, or null. If the lists differ in length, that is an equal item or one of the same name.
fn same_item<'a>(items: &[Value], index: usize, others: &'a [Value]) -> &'a Value {
    if others.len() == items.len() {
        return &others[index];
    }
    let item = &items[index];
    let is_same = |other: &&Value| *other == item || item["name"].is_string() && other["name"] == item["name"];
    others.iter().find(is_same).unwrap_or(&Value::Null)
}

/// The lines of `text` that are known not to be random, apart from empty ones.
fn stable_lines(text: &str, second_render: Option<&str>) -> Vec<Range<usize>> {
    let repeated: HashSet<_> = second_render.unwrap_or_default().split('\n').collect();
    let mut lines = Vec::new();
    let mut offset = 0;
    for line in text.split('\n') {
        if !line.is_empty() && repeated.contains(line) {
            lines.push(offset..offset + line.len());
        }
        offset += line.len() + 1;
    }
    lines
}

/// What the `parts` cover of the `lines`, which are in order.
fn overlaps(parts: &[Range<usize>], lines: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for part in parts {
        let rest = &lines[lines.partition_point(|line| line.end < part.start)..];
        let touched = rest.iter().take_while(|line| line.start <= part.end);
        found.extend(touched.map(|line| line.start.max(part.start)..line.end.min(part.end)));
    }
    found
}

/// On each line, what lies between the first and the last difference. That is widened to a `recognised` secret that
/// holds it, or else to whole words, since the two may share a few characters by chance.
fn differing_parts(text: &str, decoy: &str, recognised: &[Range<usize>]) -> Vec<Range<usize>> {
    if text.split('\n').count() != decoy.split('\n').count() {
        return std::iter::once(0..text.len()).collect();
    }
    let mut parts = Vec::new();
    let mut offset = 0;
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

/// `real`, with a look-alike for each part that `redacted` masks. What a chart renders differently with the look-alikes
/// is what it made of the secrets.
pub fn decoy_values(real: &Value, redacted: &Value, masked: &Masked, secrets: &Secrets) -> Value {
    match real {
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, item)| decoy_values(item, &redacted[at], masked, secrets)).collect()
        }
        Value::Object(_) => {
            let key = |key: &String| match masked.keys.get(key) {
                Some(shown) if !names_a_field(key, secrets) => decoy_text(key, shown),
                _ => key.clone(),
            };
            json::entries(real)
                .map(|(name, child)| (key(name), decoy_values(child, &redacted[name], masked, secrets)))
                .collect()
        }
        _ if real == redacted => real.clone(),
        Value::String(secret) => decoy_text(secret, json::text(redacted)).into(),
        _ => real.as_i64().map_or_else(|| (real.as_f64().unwrap_or_default() + 1.0).into(), |it| (it ^ 1).into()),
    }
}

/// Whether a key is one like `adminPassword`. It gets no look-alike, since a chart finds the value by it.
fn names_a_field(key: &str, secrets: &Secrets) -> bool {
    key.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c)) && !secrets.holds_variable(key, Search::Possible)
}

fn decoy_text(real: &str, shown: &str) -> String {
    let prefix = shown.split(Secrets::MASK).next().unwrap_or_default();
    let suffix = shown.rsplit(Secrets::MASK).next().unwrap_or_default();
    match real.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix)) {
        Some(secret) => prefix.chars().chain(secret.chars().map(other_alphanumeric)).chain(suffix.chars()).collect(),
        None => real.chars().map(other_alphanumeric).collect(),
    }
}
