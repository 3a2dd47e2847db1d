//! The words that anybody who may read a template can read, for where nothing else tells what a chart has made of a secret.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}\p{N}]+").expect("the pattern is valid"));

#[derive(Clone, Default)]
pub struct PublicWords(Vec<Arc<HashSet<String>>>);

impl PublicWords {
    pub fn with<'a>(mut self, texts: impl Iterator<Item = &'a [u8]>) -> Self {
        // Helm gives these to every chart.
        let mut words = HashSet::from(["helm", "true", "false"].map(String::from));
        for text in texts {
            let text = String::from_utf8_lossy(text).replace("\\n", " ").to_lowercase();
            words.extend(WORD.find_iter(&text).map(|word| word.as_str().to_owned()));
        }
        self.0.push(words.into());
        self
    }

    /// Where `text` has other words.
    pub fn others_in(&self, text: &str) -> Vec<Range<usize>> {
        let is_public = |word: String| self.0.iter().any(|words| words.contains(&word));
        WORD.find_iter(text).filter(|word| !is_public(word.as_str().to_lowercase())).map(|it| it.range()).collect()
    }
}
