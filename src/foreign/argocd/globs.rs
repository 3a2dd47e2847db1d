//! The patterns by which Argo CD picks files and folders.

use std::path::PathBuf;

use globset::{GlobBuilder, GlobMatcher};

use crate::foreign::unit::Unrendered;
use crate::template::tree::Tree;

/// `*` stays within one folder.
pub fn of_paths(pattern: &str) -> Result<GlobMatcher, Unrendered> {
    compile(pattern, true)
}

/// `*` matches a `/` too.
pub fn of_texts(pattern: &str) -> Result<GlobMatcher, Unrendered> {
    compile(&pattern.replace("**", "*"), false)
}

/// The files that a pattern from the root may match, or that are in a folder which it may match.
pub fn candidates(tree: &Tree, pattern: &str) -> Result<Vec<PathBuf>, Unrendered> {
    let fixed = Vec::from_iter(pattern.split('/').take_while(|part| !is_pattern(part)));
    Ok(tree.files(&tree.join(&tree.root, &fixed.join("/"))?)?)
}

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

fn compile(pattern: &str, literal_separator: bool) -> Result<GlobMatcher, Unrendered> {
    let glob = GlobBuilder::new(pattern).literal_separator(literal_separator).empty_alternates(true).build();
    Ok(glob.map_err(|error| Unrendered::mistake(error.to_string()))?.compile_matcher())
}
