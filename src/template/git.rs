//! Asks the user's `git` which commit a template comes from.

use std::ffi::OsString;
use std::path::Path;

use super::program;
use crate::model::Secrets;

pub struct Checkout {
    pub commit: String,
    /// A file differs from the commit, or is neither tracked nor ignored.
    pub is_dirty: bool,
}

/// `None` without git, outside a repository, and before its first commit.
pub fn checkout(folder: &Path) -> Option<Checkout> {
    let mut arguments = vec![OsString::from("-C"), folder.into()];
    // With its optional locks, `git status` would write the index.
    arguments
        .extend(["--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind"].map(Into::into));
    let output = program::run("git", &arguments, "", &Secrets::default()).ok()?;
    let status = String::from_utf8_lossy(&output);
    let commit = status.lines().find_map(|line| line.strip_prefix("# branch.oid ")).filter(|it| *it != "(initial)")?;
    Some(Checkout { commit: commit.into(), is_dirty: status.lines().any(|line| !line.starts_with('#')) })
}
