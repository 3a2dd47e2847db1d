//! The rules for names, labels and keys, and patterns for the names of sets and clusters.

use std::fmt;

use glob::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    Label,
    Subdomain,
    LabelKey,
    LabelValue,
    DataKey,
}

impl Naming {
    pub fn allows(self, text: &str) -> bool {
        let word = |text: &str, inside: fn(char) -> bool| {
            let ends = |c: char| c.is_ascii_alphanumeric();
            text.starts_with(ends) && text.ends_with(ends) && text.chars().all(inside)
        };
        let dns = |text: &str| word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        let loose = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        match self {
            Self::Label => text.len() <= 63 && dns(text),
            Self::Subdomain => text.len() <= 253 && text.split('.').all(dns),
            Self::LabelValue => text.is_empty() || text.len() <= 63 && word(text, loose),
            Self::LabelKey => {
                let (prefix, name) = text.split_once('/').unwrap_or(("x", text));
                Self::Subdomain.allows(prefix) && !name.is_empty() && Self::LabelValue.allows(name)
            }
            Self::DataKey => {
                (1..=253).contains(&text.len()) && text.chars().all(loose) && text != "." && !text.starts_with("..")
            }
        }
    }

    pub fn rule(self) -> &'static str {
        match self {
            Self::Label => "use at most 63 lower-case letters, digits and `-`, with a letter or digit at each end",
            Self::Subdomain => {
                "use at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end"
            }
            Self::LabelValue => "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
            Self::LabelKey => "after an optional `example.com/`, use at most 63 letters, digits, `-`, `_` and `.`",
            Self::DataKey => "use at most 253 letters, digits, `-`, `_` and `.`",
        }
    }
}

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
