//! Reads the user's files, and decrypts those that need it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files;
use super::masked::Marked;
use super::read::{self, Parsed, Quoting};
use super::sops::Sops;
use crate::model::limits::Budget;
use crate::model::{Code, Problem};

/// What all the files of a template share, its modules' included.
#[derive(Default)]
pub struct Reading {
    pub budget: Arc<Budget>,
    pub sops: Sops,
    pub environment: Option<String>,
    /// Where downloads are kept.
    pub cache: Option<PathBuf>,
    /// See [`Options::is_base`](super::Options).
    pub is_base: bool,
}

impl Reading {
    pub fn parse(&self, path: &Path, quoting: Quoting) -> Result<Parsed, Problem> {
        Ok(self.sops.open(files::parse(path, quoting, &self.budget)?, &self.budget))
    }

    /// YAML, JSON or `KEY=VALUE` lines, whatever it is called: it may be a pipe.
    pub fn variables(&self, path: &Path) -> Result<Parsed, Problem> {
        let bytes = files::read(path, &self.budget)?;
        let parsed = read::parse_variables(&files::name(path), bytes, &self.budget);
        Ok(self.sops.open(files::warn_if_empty(parsed, path), &self.budget))
    }

    /// A file as text. An editor ends even a single line with a line break, which nobody means as part of a value.
    pub fn text(&self, path: &Path) -> Result<Marked, Problem> {
        let decoded = read::decode(files::read(path, &self.budget)?);
        if decoded.has_replacements {
            let problem = Problem::new(Code::UnreadableFile, format!("{} is not text", path.display()));
            return Err(problem.hint("read it with `file(\"PATH\") | b64encode`"));
        }
        let plain = self.sops.open_text(&files::name(path), &decoded.text);
        let text = plain.as_ref().unwrap_or(&decoded.text);
        let value = if text.lines().count() == 1 { text.trim_end_matches(['\r', '\n']) } else { text };
        Ok(if plain.is_some() { Marked::secret(value.into()) } else { Marked::public(value.into()) })
    }
}
