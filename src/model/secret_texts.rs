//! Finds secrets in text, for where nobody knows what became of them: messages and the output of programs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::words::quoted;

/// Shorter secrets are matched as whole words only: as substrings they are in nearly every text.
const SHORTEST_SUBSTRING: usize = 4;
/// Fewer letters and digits than this identify no secret without the characters between them.
const FEWEST_ALPHANUMERICS: usize = 6;
const SHORTEST_LINE: usize = 8;
const LONGEST_PLAIN_WORD: usize = 11;
/// Only so much of a text goes into the automaton, which takes far more memory than the text.
const INDEXED_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// Whatever may be a secret, however it is folded, escaped or capitalised.
    Possible,
    /// Only what would not be there by chance: no plain word, and no loose match.
    Certain,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SecretTexts {
    texts: BTreeSet<String>,
    /// Built on the first search after a change.
    #[serde(skip)]
    index: OnceLock<Index>,
}

#[derive(Clone, Debug)]
struct Index {
    plain_words: Patterns,
    encodings: Patterns,
    alphanumerics: Patterns,
}

impl SecretTexts {
    pub fn add(&mut self, text: &str) {
        if !text.trim().is_empty() && self.texts.insert(text.into()) {
            self.index.take();
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(String::as_str)
    }

    /// The bytes of `text` that are secret. The ranges may overlap.
    pub fn find(&self, text: &str, search: Search) -> Vec<Range<usize>> {
        if self.texts.is_empty() {
            return Vec::new();
        }
        let index = self.index.get_or_init(|| Index::new(&self.texts));
        let mut found = index.encodings.find(text);
        if search == Search::Possible {
            found.extend(index.plain_words.find(text));
            let (letters, offsets) = alphanumerics(text);
            let in_letters = index.alphanumerics.find(&letters);
            found.extend(in_letters.iter().map(|at| offsets[at.start]..offsets[at.end - 1] + 1));
        }
        found.retain(|at| is_distinctive(&text[at.clone()]) || is_whole_word(text, at));
        found
    }
}

impl Index {
    fn new(texts: &BTreeSet<String>) -> Self {
        let forms: BTreeSet<_> = texts.iter().flat_map(|text| encodings(text)).collect();
        let (words, others): (Vec<_>, Vec<_>) = forms.into_iter().partition(|form| is_plain_word(form));
        let letters = texts.iter().filter(|text| !is_plain_word(text)).map(|text| alphanumerics(text).0);
        Self {
            plain_words: Patterns::new(words),
            encodings: Patterns::new(others),
            alphanumerics: Patterns::new(letters.filter(|letters| letters.len() >= FEWEST_ALPHANUMERICS)),
        }
    }
}

/// Many texts to look for in one pass.
#[derive(Clone, Debug)]
pub(super) struct Patterns {
    /// `None` if it could not be built, and then every pattern is tried everywhere.
    starts: Option<AhoCorasick>,
    /// The texts that begin with each start.
    groups: Vec<Vec<String>>,
}

impl Patterns {
    pub fn new(texts: impl IntoIterator<Item = String>) -> Self {
        let mut groups = BTreeMap::<Vec<u8>, Vec<String>>::new();
        for text in texts.into_iter().filter(|text| !text.is_empty()) {
            groups.entry(text.bytes().take(INDEXED_BYTES).collect()).or_default().push(text);
        }
        Self { starts: AhoCorasick::new(groups.keys()).ok(), groups: groups.into_values().collect() }
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let Some(starts) = &self.starts else {
            let found = self.groups.iter().flatten().flat_map(|pattern| text.match_indices(pattern.as_str()));
            return found.map(|(start, pattern)| start..start + pattern.len()).collect();
        };
        let mut found = Vec::new();
        for hit in starts.find_overlapping_iter(text) {
            for pattern in &self.groups[hit.pattern()] {
                if text[hit.start()..].starts_with(pattern) {
                    found.push(hit.start()..hit.start() + pattern.len());
                }
            }
        }
        found
    }
}

/// Whether a secret is long enough to be recognised anywhere, not only as a word of its own.
pub fn is_distinctive(secret: &str) -> bool {
    secret.trim().len() >= SHORTEST_SUBSTRING
}

/// The lines by which a secret can be recognised. A shorter one, such as `}` or `port: 1`, is in many a text that is none.
pub fn distinctive_lines(secret: &str) -> impl Iterator<Item = &str> {
    secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE)
}

/// The password in a URL, and each value of a setting that is called like one: a chart may take a Secret's value apart.
pub fn passwords_in(text: &str) -> impl Iterator<Item = &str> {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?i)://[^:/@\s]*:([^@\s]+)@|(?:password|passwd|pwd|token|secret|key)["']?\s*[:=]\s*["']?([^"'\s;&,]+)"#,
        )
        .expect("the pattern is valid")
    });
    PASSWORD.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
}

/// Whether a text, such as `postgres` or `5432`, may well occur where no secret was put.
pub fn is_plain_word(text: &str) -> bool {
    let is_all = |test: fn(&u8) -> bool| text.as_bytes().iter().all(test);
    !is_distinctive(text)
        || text.len() <= LONGEST_PLAIN_WORD && (is_all(u8::is_ascii_alphabetic) || is_all(u8::is_ascii_digit))
}

pub fn is_whole_word(text: &str, at: &Range<usize>) -> bool {
    !text[..at.start].ends_with(char::is_alphanumeric) && !text[at.end..].starts_with(char::is_alphanumeric)
}

/// The same as a chart's `urlquery` escapes, so that a secret variable in a logged URL is recognised and masked.
pub const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The forms in which the server, Helm's functions and kubeplan's own messages write a value.
pub fn encodings(text: &str) -> Vec<String> {
    let query = utf8_percent_encode(text, ESCAPED_IN_URLS).to_string();
    let json = quoted(text);
    let json = &json[1..json.len() - 1];
    let html = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut forms = vec![
        query.replace("%20", "+"),
        query,
        json.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e"),
        html.replace('"', "&#34;").replace('\'', "&#39;"),
        text.replace('\'', "''"),
    ];
    // Base64 works in threes, so a part has three forms, by where it starts. Its ends blend with its neighbours.
    for rest in (0..3).filter_map(|skip| text.as_bytes().get(skip..)) {
        forms.push(STANDARD.encode(&rest[..rest.len() / 3 * 3]));
    }
    forms.extend(decoded(text.trim()).filter(|plain| !plain.contains(char::is_control)));
    forms.retain(|form| is_distinctive(form));
    forms.extend([text.into(), text.trim().into(), json.into(), STANDARD.encode(text)]);
    forms
}

/// `None` unless it is text in base64.
pub(super) fn decoded(text: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(text).ok()?).ok()
}

/// The ASCII letters and digits of a text in lower case, and the offset of each. Quoting, escaping, indenting and
/// folding leave these alone, however often they are applied.
fn alphanumerics(text: &str) -> (String, Vec<usize>) {
    const ESCAPE: &str =
        r"\\+(u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|x[[:xdigit:]]{2}|[nrt])|%[[:xdigit:]]{2}|&#?[[:alnum:]]{2,4};";
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| Regex::new(ESCAPE).expect("the pattern is valid"));
    let mut letters = String::new();
    let mut offsets = Vec::new();
    let mut start = 0;
    for escape in ESCAPES.find_iter(text).map(|found| found.range()).chain(std::iter::once(text.len()..text.len())) {
        for (offset, byte) in (start..).zip(text[start..escape.start].bytes()) {
            if byte.is_ascii_alphanumeric() {
                letters.push(byte.to_ascii_lowercase().into());
                offsets.push(offset);
            }
        }
        start = escape.end;
    }
    (letters, offsets)
}
