//! A pattern for the names of sets and clusters.

use std::fmt;

use glob::Pattern;

/// `*`, `?` and `[a-z]`, as in a shell. Any name also matches itself.
#[derive(Clone, Debug)]
pub struct Glob {
    written: String,
    pattern: Option<Pattern>,
}

impl Glob {
    pub fn new(text: &str) -> Self {
        Self { written: text.into(), pattern: Pattern::new(text).ok() }
    }

    pub fn matches(&self, name: &str) -> bool {
        name == self.written || self.pattern.as_ref().is_some_and(|pattern| pattern.matches(name))
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.written)
    }
}
