//! Asks the user's `git` for the files that a preview compares with.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use tempfile::TempDir;

use super::checkout::{git, run_git};
use super::program::{Failure, Watchdog};
use super::root_files::{Options, RootFiles};
use crate::model::{Code, Problem};

/// The files of the commit that a preview compares with, in a temporary folder. The repository is only read.
pub struct Base {
    pub commit: String,
    /// Those that are empty in the copy, and not in the working tree.
    pub missing_submodules: Vec<String>,
    /// The root of the working tree.
    repository: PathBuf,
    /// The root of the copy.
    tree: PathBuf,
    has_borrowed: OnceLock<bool>,
    _folder: TempDir,
    _watchdog: Watchdog,
}

impl Base {
    /// The merge base of `reference` and HEAD, in the repository that holds the template.
    pub fn check_out(reference: &str, options: &Options) -> Result<Self, Problem> {
        let template = RootFiles::paths(options)?.into_iter().next().unwrap_or_default();
        let folder =
            if template.is_dir() { template.clone() } else { Path::new(".").join(&template).with_file_name("") };
        let repository = git(&folder, &["rev-parse", "--show-toplevel"])
            .map_err(|failure| failure.explain("git", &format!("find the repository of {}", template.display())))
            .map_err(|problem| Problem { code: Code::BaseUnavailable, ..problem })?;
        let repository = PathBuf::from(OsString::from_vec(repository.trim_ascii_end().into()));
        let commit = merge_base(&repository, reference)?;

        let unwritable = |error| Problem::new(Code::SystemError, format!("cannot copy the base: {error}"));
        let folder = tempfile::Builder::new().prefix("kubeplan-base-").tempdir().map_err(unwritable)?;
        let watchdog = Watchdog::start(r#"rm -rf "$1""#, folder.path());
        let tree = folder.path().canonicalize().map_err(unwritable)?.join("tree");
        // It marks the root, which a Template's paths may not leave.
        fs::create_dir_all(tree.join(".git")).map_err(unwritable)?;
        let missing_submodules = export(&repository, &commit, &tree, &folder.path().join("index"))
            .map_err(|failure| failure.explain("git", &format!("read the files of {commit}")))?;
        let has_borrowed = OnceLock::new();
        let base =
            Self { commit, missing_submodules, repository, tree, has_borrowed, _folder: folder, _watchdog: watchdog };
        // Local overrides are no change of the branch's.
        base.borrow(|name| [".yaml", ".yml", ".json", ".env"].iter().any(|end| name.ends_with(end.as_bytes())));
        Ok(base)
    }

    /// What `options` mean at the base. `None` if it has none of their files.
    pub fn options(&self, options: &Options) -> Result<Option<Options>, Problem> {
        let mut files = Vec::new();
        for file in if options.files.is_empty() { RootFiles::paths(options)? } else { options.files.clone() } {
            let copy = self.copy_of(&file).ok_or_else(|| {
                let message = format!("{} is not in {}, so it has no base", file.display(), self.repository.display());
                Problem::new(Code::BaseUnavailable, message).hint("give -f only files of one repository")
            })?;
            files.extend(copy.exists().then_some(copy));
        }
        // A file that git does not track, such as one that a pipeline writes, is the same for both sides.
        let var_file = |file: &PathBuf| match self.copy_of(file) {
            Some(copy) if copy.exists() => Some(copy),
            Some(_) if self.is_tracked(file) => None,
            _ => Some(file.clone()),
        };
        let var_files = options.var_files.iter().filter_map(var_file).collect();
        let allowed_dirs = [&options.allowed_dirs[..], std::slice::from_ref(&self.repository)].concat();
        Ok((!files.is_empty()).then(|| Options { files, var_files, allowed_dirs, is_base: true, ..options.clone() }))
    }

    /// Links all that git ignores in the working tree into the copy, such as a chart's dependencies. Says if there was any.
    pub fn borrow_ignored_files(&self) -> bool {
        *self.has_borrowed.get_or_init(|| self.borrow(|_| true))
    }

    fn borrow(&self, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
        let arguments = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let names = git(&self.repository, &arguments).unwrap_or_default();
        let mut any = false;
        for name in names.split(|byte| *byte == 0).filter(|name| is_wanted(name)) {
            let path = PathBuf::from_iter(Path::new(OsStr::from_bytes(name)));
            any |= std::os::unix::fs::symlink(self.repository.join(&path), self.tree.join(&path)).is_ok();
        }
        any
    }

    /// A problem of the base, with its files named as git names them.
    pub fn explain(&self, mut problem: Problem) -> Problem {
        let copy = format!("{}/", self.tree.display());
        let commit = format!("{:.8}:", self.commit);
        for text in std::iter::once(&mut problem.message).chain(&mut problem.hint) {
            *text = text.replace(&copy, &commit);
        }
        let mut next = problem.location.as_deref_mut();
        while let Some(location) = next {
            location.file = location.file.replace(&copy, &commit);
            next = location.included_from.as_deref_mut();
        }
        problem.about("at the base")
    }

    fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        Some(self.tree.join(self.name_of(path)?))
    }

    /// Its path from the root. A symbolic link inside the repository is not followed: the base may have another.
    fn name_of(&self, path: &Path) -> Option<PathBuf> {
        let mut reached = PathBuf::new();
        let path = std::path::absolute(path).ok()?;
        for part in path.components() {
            match part {
                Component::ParentDir => drop(reached.pop()),
                part if reached.starts_with(&self.repository) => reached.push(part),
                part => reached = reached.join(part).canonicalize().ok()?,
            }
        }
        Some(reached.strip_prefix(&self.repository).ok()?.into())
    }

    fn is_tracked(&self, path: &Path) -> bool {
        let name = self.name_of(path).unwrap_or_default();
        let arguments = ["--literal-pathspecs", "ls-files", "--error-unmatch", "--"].map(OsStr::new);
        git(&self.repository, &[&arguments[..], &[name.as_os_str()]].concat()).is_ok()
    }
}

fn merge_base(repository: &Path, reference: &str) -> Result<String, Problem> {
    let line = |arguments: &[&str]| Some(String::from_utf8_lossy(&git(repository, arguments).ok()?).trim().to_owned());
    let tip = line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{reference}^{{commit}}")]);
    if let Some(commit) = tip.as_ref().and_then(|tip| line(&["merge-base", tip, "HEAD"])) {
        return Ok(commit);
    }
    let (message, hint) = match tip {
        None => (format!("git knows no commit {reference}"), "fetch it, or name a remote branch, such as origin/main"),
        Some(_) => (format!("HEAD has no commit in common with {reference}"), "name a branch that it was made from"),
    };
    if line(&["rev-parse", "--is-shallow-repository"]).as_deref() == Some("true") {
        let hint = "run `git fetch --unshallow` and fetch that branch; set `fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab";
        return Err(Problem::new(Code::BaseUnavailable, format!("{message} in this shallow clone")).hint(hint));
    }
    Err(Problem::new(Code::BaseUnavailable, message).hint(hint))
}

/// Writes the files of a commit through an index of our own. Returns the submodules that git no longer has, or not at that commit.
fn export(repository: &Path, commit: &str, tree: &Path, index: &Path) -> Result<Vec<String>, Failure> {
    let index_name = index.to_string_lossy();
    let run = |arguments: &[&str]| run_git(repository, arguments, &[("GIT_INDEX_FILE", &index_name)]);
    run(&["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "read-tree", commit])?;
    run(&["checkout-index", "--all", &format!("--prefix={}/", tree.display())])?;
    let mut missing = Vec::new();
    for entry in String::from_utf8_lossy(&run(&["ls-files", "-z", "--stage"])?).split('\0') {
        let Some((commit, path)) = entry.strip_prefix("160000 ").and_then(|rest| rest.split_once(" 0\t")) else {
            continue;
        };
        let submodule = repository.join(path);
        let _ = fs::remove_file(index);
        if submodule.join(".git").exists() {
            missing.extend(export(&submodule, commit, &tree.join(path), index).unwrap_or_else(|_| vec![path.into()]));
        } else if submodule.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
            missing.push(path.into());
        }
    }
    Ok(missing)
}
