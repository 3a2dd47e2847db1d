//! What the JSON and the YAML parser share.

use super::node::{Content, Entry};
use crate::model::limits::Budget;
use crate::model::{Code, Extent, Problem};

/// A file with more warnings than this has one mistake many times over.
pub const MAX_WARNINGS: usize = 100;

/// A problem and its bytes in the file. It gets its line and excerpt once the file's secrets are known.
pub type RawProblem = (Extent, Problem);

pub struct Reader<'a> {
    pub text: &'a str,
    pub budget: &'a Budget,
    pub warnings: Vec<RawProblem>,
    /// Text that is in no document, so that a secret in it would not be found there.
    pub ignored: Vec<Extent>,
}

impl Reader<'_> {
    /// Warns that something is read otherwise than it looks.
    pub fn warn(&mut self, at: Extent, message: impl Into<String>, hint: &str) {
        let problem = match self.warnings.len() {
            ..MAX_WARNINGS => Problem::new(Code::AmbiguousInput, message).hint(hint),
            MAX_WARNINGS => Problem::new(Code::AmbiguousInput, "this file has more warnings, which are not shown"),
            _ => return,
        };
        self.warnings.push((at, problem));
    }

    /// A map in which the last of equal keys wins.
    pub fn map(&mut self, mut entries: Vec<Entry>) -> Content {
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|later, kept| {
            if later.key != kept.key {
                return false;
            }
            if !kept.merged {
                self.warn_of_duplicate(kept, later);
            }
            std::mem::swap(later, kept);
            true
        });
        entries.shrink_to_fit();
        Content::Map(entries)
    }

    fn warn_of_duplicate(&mut self, earlier: &Entry, later: &Entry) {
        let at = earlier.extent();
        let key = &earlier.key;
        if later.merged {
            self.warn(at, format!("`{key}` is overridden by the `<<` after it"), "move the `<<` line above it");
        } else {
            let hint = "remove one of them; if they belong to two objects, put a `---` line between those";
            self.warn(at, format!("`{key}` is given again later, so this value is ignored"), hint);
        }
        self.ignored.push(earlier.value.extent);
    }
}
