//! The files in the working tree that git does not track. A job may keep its credentials there, as in `.env`, so a branch
//! may read only those that its base reads too.

use std::path::{Path, PathBuf};

use super::checkout::git;
use super::files::is_manifest;
use super::git::Base;
use super::helm;
use super::options::Options;
use super::root_files::RootFiles;
use super::source::Source;
use super::tree::Tree;
use crate::model::{Code, Problem};

/// The files and folders that git ignores, by their paths from the root.
#[derive(Default)]
pub struct IgnoredFiles(Vec<PathBuf>);

impl IgnoredFiles {
    /// For the inputs of a unit. No controller has an ignored file, so it is refused even if the base reads it too.
    pub fn refuse<'a>(&self, here: &Tree, files: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Problem> {
        if self.0.is_empty() {
            return Ok(());
        }
        for file in files {
            let name = PathBuf::from(here.name(&file.canonicalize().unwrap_or(file.clone())));
            if is_among(&name, &self.0) && !is_left_in_charts(&name) {
                let message = format!("git ignores {}, so no controller has it", name.display());
                return Err(Problem::new(Code::UnknownUnit, message).hint("move it out of the working tree"));
            }
        }
        Ok(())
    }
}

impl Base {
    pub fn ignored_files(&self) -> IgnoredFiles {
        IgnoredFiles(self.tree.ignored.clone())
    }

    /// Where tracked files have been edited, somebody is at work, and new files are theirs.
    fn files_of_the_job(&self) -> Vec<PathBuf> {
        let repository = &self.tree.repository;
        let mut files = self.tree.ignored.clone();
        if git(repository, &["--no-optional-locks", "diff", "--quiet", "--ignore-submodules", "HEAD", "--"]).is_ok() {
            files.extend(self.tree.untracked.iter().cloned());
        }
        files
    }

    /// Comes after both sides are rendered, and before anything is shown of them, since an error may quote the file.
    pub fn refuse_files_of_the_job(&self, options: &Options) -> Result<(), Problem> {
        let Some(found) = self.read_only_by_branch(options) else { return Ok(()) };
        // A mistake in the branch's header leaves the base unopened.
        if let Ok(Some(old)) = self.options(options)
            && Source::open(old).is_ok()
            && self.read_only_by_branch(options).is_none()
        {
            return Ok(());
        }
        let path = self.tree.repository.join(&found);
        let message =
            format!("the branch reads {}, which git does not track and the base does not read", found.display());
        let remedy = if is_among(&found, &self.tree.ignored) { "move it away" } else { "`git add` it if it is yours" };
        let hint = format!("{remedy}, or if you trust the branch with it, pass --allowed-dir {}", path.display());
        Err(Problem::new(Code::UnreadableFile, message).hint(hint))
    }

    fn read_only_by_branch(&self, options: &Options) -> Option<PathBuf> {
        let tree = &self.tree;
        let name_of = |path: &PathBuf| Some(path.canonicalize().ok()?.strip_prefix(&tree.repository).ok()?.to_owned());
        let is_untracked = |name: &PathBuf| tree.ignored.iter().chain(&tree.untracked).any(|it| overlap(it, name));
        let inputs = Vec::from_iter(self.branch.inputs().iter().filter_map(name_of).filter(is_untracked));
        if inputs.is_empty() {
            return None;
        }
        // Somebody who has new files in what `-f` names is at work too, unless that is the whole working tree.
        let is_new = |name: &PathBuf| name.file_name().is_some() && tree.untracked.iter().any(|it| overlap(it, name));
        let named = Vec::from_iter(RootFiles::paths(options).unwrap_or_default().iter().filter_map(name_of));
        let of_job = if named.iter().any(is_new) { tree.ignored.clone() } else { self.files_of_the_job() };
        let given = Vec::from_iter(options.allowed_dirs.iter().chain(&options.var_files).filter_map(name_of));
        for input in inputs {
            let is_in_shared_folder = is_manifest(&input) && input.ancestors().any(|it| tree.was_asked_for(it));
            if tree.was_asked_for(&input) || is_in_shared_folder && !is_among(&input, &tree.ignored) {
                continue;
            }
            for file in of_job.iter().filter(|file| overlap(file, &input)) {
                let read = if input.starts_with(file) { &input } else { file };
                let in_chart = read.strip_prefix(&input).unwrap_or(read);
                let is_skipped = is_left_in_charts(read) || helm::ignores(&tree.repository.join(&input), in_chart);
                if !is_skipped && !is_among(read, &given) {
                    return Some(read.clone());
                }
            }
        }
        None
    }
}

/// Whether it is one of the `paths`, or lies in one.
fn is_among(name: &Path, paths: &[PathBuf]) -> bool {
    paths.iter().any(|path| name.starts_with(path))
}

fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// What `helm dependency build` and the Finder leave in a chart.
fn is_left_in_charts(name: &Path) -> bool {
    let is_package = name.extension().is_some_and(|it| it == "tgz") && name.with_file_name("").ends_with("charts");
    is_package || ["charts", "Chart.lock", ".DS_Store"].iter().any(|own| name.ends_with(own))
}
