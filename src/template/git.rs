//! Runs the user's `git`, and asks it which commit a template comes from.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::program::{self, Failure};
use crate::model::Secrets;

pub struct Checkout {
    pub commit: String,
    /// A file differs from the commit, or is neither tracked nor ignored.
    pub is_dirty: bool,
}

/// `None` without git, outside a repository, and before its first commit.
pub fn checkout(folder: &Path) -> Option<Checkout> {
    // With its optional locks, `git status` would write the index.
    let output =
        git(folder, &["--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind"]).ok()?;
    let status = String::from_utf8_lossy(&output);
    let commit = status.lines().find_map(|line| line.strip_prefix("# branch.oid ")).filter(|it| *it != "(initial)")?;
    Some(Checkout { commit: commit.into(), is_dirty: status.lines().any(|line| !line.starts_with('#')) })
}

pub(super) fn git(folder: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>, Failure> {
    run_git(folder, arguments, &[])
}

pub(super) fn run_git(
    folder: &Path,
    arguments: &[impl AsRef<OsStr>],
    environment: &[(&str, &str)],
) -> Result<Vec<u8>, Failure> {
    let mut all = vec![OsString::from("-C"), folder.into()];
    all.extend(arguments.iter().map(|argument| argument.as_ref().into()));
    program::run_with("git", &all, environment, "", &Secrets::default())
}
