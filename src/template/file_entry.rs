//! An entry of `varFiles` or `valuesFiles`: a path, or a map with one.

use std::path::PathBuf;

use super::field::Field;
use super::files::AllowedPaths;

pub struct FileEntry<'a> {
    pub path: Field<'a>,
    is_optional: bool,
    pub substitutes: bool,
}

impl<'a> FileEntry<'a> {
    /// `known` are the fields that the map may have.
    pub fn read(entry: Field<'a>, known: &[&str]) -> Option<Self> {
        if entry.node.entries().is_empty() {
            return entry.text().map(|_| Self { path: entry, is_optional: false, substitutes: false });
        }
        let (path, is_on) = (entry.only(known).require("path")?, |key| entry.flag_at(key) == Some(true));
        path.text().map(|_| Self { path, is_optional: is_on("optional"), substitutes: is_on("substitute") })
    }

    /// `None` if it is optional and missing, or if its problem has been reported.
    pub fn resolve(&self, written: &str, allowed: &AllowedPaths) -> Option<PathBuf> {
        if self.is_optional && !allowed.has(written) { None } else { self.path.or_report(allowed.resolve(written)) }
    }
}
