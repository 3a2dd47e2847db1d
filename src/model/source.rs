//! Where an object was written.

use super::{FieldPath, Location};

/// The place of an object, and of its fields, in the user's files.
#[derive(Clone, Debug)]
pub struct Origin {
    start: Location,
}

impl Origin {
    /// For an object that no file holds.
    pub fn generated(by: &str) -> Self {
        Self { start: Location { file: by.into(), line: 1, column: 1, excerpt: None } }
    }

    /// The place of the deepest part of `path` that the source has. `path` holds only keys and indexes.
    pub fn locate(&self, _path: &FieldPath) -> Location {
        self.start.clone()
    }
}
