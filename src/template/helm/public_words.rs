//! The words that anybody who may read a template can read, for where nothing else tells what a chart has made of a secret.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}\p{N}]+").expect("the pattern is valid"));

pub struct PublicWords(HashSet<String>);

impl PublicWords {
    pub fn of(texts: impl Iterator<Item = Vec<u8>>) -> Self {
        // Helm gives these to every chart.
        let mut words = HashSet::from(["helm", "true", "false"].map(String::from));
        for text in texts {
            let text = String::from_utf8_lossy(&text).replace("\\n", " ").to_lowercase();
            words.extend(WORD.find_iter(&text).map(|word| word.as_str().to_owned()));
        }
        Self(words)
    }

    /// Where `text` has other words.
    pub fn others_in(&self, text: &str) -> Vec<Range<usize>> {
        WORD.find_iter(text)
            .filter(|word| !self.0.contains(&word.as_str().to_lowercase()))
            .map(|it| it.range())
            .collect()
    }
}
