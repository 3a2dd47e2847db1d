//! Asks the user's `git` which commit a template comes from.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::program::{self, Failure};
use crate::model::Secrets;

pub struct Checkout {
    pub commit: String,
    /// A tracked file differs from the commit, or the template reads one that is neither tracked nor ignored.
    pub is_dirty: bool,
}

/// The files and folders that a template reads. Its clones share them, and rendering adds to them.
#[derive(Clone, Debug, Default)]
pub struct InputFiles {
    /// Where to ask git.
    folder: PathBuf,
    paths: Arc<Mutex<BTreeSet<PathBuf>>>,
    var_files: Arc<Mutex<BTreeSet<PathBuf>>>,
    undecrypted: Arc<Mutex<BTreeMap<String, String>>>,
}

impl InputFiles {
    pub(super) fn in_folder(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    /// A file, or a folder of which all may count, as that of a chart.
    pub(super) fn add(&self, path: &Path) {
        self.paths.lock().insert(path.into());
    }

    pub(super) fn add_var_file(&self, path: &Path) {
        self.var_files.lock().insert(path.into());
    }

    pub(super) fn add_undecrypted(&self, digest: String, name: &str) {
        self.undecrypted.lock().insert(digest, name.into());
    }

    /// The names of the encrypted files of which placeholders may hide a change, by their digests.
    pub fn undecrypted(&self) -> BTreeMap<String, String> {
        self.undecrypted.lock().clone()
    }

    /// Each with whether it holds only variables.
    pub fn all(&self) -> Vec<(PathBuf, bool)> {
        let var_files = self.var_files.lock();
        self.paths.lock().iter().map(|path| (path.clone(), var_files.contains(path))).collect()
    }

    /// `None` without git, outside a repository, and before its first commit.
    pub fn checkout(&self) -> Option<Checkout> {
        // With its optional locks, `git status` would write the index.
        let status =
            ["--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "-z", "-unormal"];
        let output = git(&self.folder, &status).ok()?;
        let status = String::from_utf8_lossy(&output);
        let entries = || status.split_terminator('\0');
        let commit = entries().find_map(|entry| entry.strip_prefix("# branch.oid ")).filter(|it| *it != "(initial)")?;
        let untracked = Vec::from_iter(entries().filter_map(|entry| entry.strip_prefix("? ")));
        let is_dirty = entries().any(|entry| !entry.starts_with(['#', '?'])) || self.has_any(&untracked);
        Some(Checkout { commit: commit.into(), is_dirty })
    }

    /// `names` are relative to the root of the repository.
    fn has_any(&self, names: &[&str]) -> bool {
        if names.is_empty() {
            return false;
        }
        let Ok(root) = repository_root(&self.folder) else { return true };
        let inputs = Vec::from_iter(self.paths.lock().iter().filter_map(|path| path.canonicalize().ok()));
        // What lies beside a chart's own parts, such as a saved plan, is none of them.
        let is_beside =
            |path: &Path, input: &Path| path.parent() == Some(input) && path.is_file() && !is_chart_file(path);
        let is_input = |path: PathBuf| {
            inputs.iter().any(|input| input.starts_with(&path) || path.starts_with(input) && !is_beside(&path, input))
        };
        names.iter().map(|name| root.join(name)).any(is_input)
    }
}

fn is_chart_file(path: &Path) -> bool {
    ["Chart.yaml", "values.yaml", "values.schema.json"].iter().any(|name| path.ends_with(name))
}

pub(super) fn repository_root(folder: &Path) -> Result<PathBuf, Failure> {
    Ok(OsStr::from_bytes(git(folder, &["rev-parse", "--show-toplevel"])?.trim_ascii_end()).into())
}

pub fn git(folder: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>, Failure> {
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
