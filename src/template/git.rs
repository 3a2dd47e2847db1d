//! The base of a preview: which commit it is, and where a template of the branch is there.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::base_tree::BaseTree;
use super::checkout::{InputFiles, git, repository_root};
use super::files::{TEMPLATE_FILE, canonical, is_manifest};
use super::options::Options;
use super::program::{self, Watchdog};
use super::root_files::RootFiles;
use super::side::{Branch, Side};
use crate::model::{Code, Problem};

/// The commit that a preview compares with, and what the branch may have of it.
pub struct Base {
    pub commit: String,
    pub branch: Arc<Branch>,
    pub(super) tree: Arc<BaseTree>,
    _folder: TempDir,
    _watchdog: Watchdog,
}

impl Base {
    /// The merge base of `reference` and HEAD, in the repository that holds the template.
    pub fn check_out(reference: &str, options: &Options) -> Result<Self, Problem> {
        let template = RootFiles::paths(options)?.into_iter().next().unwrap_or_default();
        // The branch may have made a link of the folder, to another repository.
        let folders = Vec::from_iter(Path::new(".").join(&template).ancestors().map(PathBuf::from));
        let linked = folders.iter().rposition(|it| it.is_symlink() && it.parent().is_some_and(is_in_repository));
        let folder = folders[linked.map_or(0, |index| index + 1)..].iter().find(|it| it.is_dir());
        let folder = folder.map_or(Path::new("."), PathBuf::as_path);
        let repository = repository_root(folder)
            .map_err(|failure| failure.explain("git", &format!("find the repository of {}", template.display())))
            .map_err(|problem| Problem { code: Code::BaseUnavailable, ..problem })?;
        let commit = merge_base(&repository, reference)?;

        let unwritable = |error| Problem::new(Code::SystemError, format!("cannot copy the base: {error}"));
        let folder = tempfile::Builder::new().prefix("kubeplan-base-").tempdir().map_err(unwritable)?;
        let watchdog = Watchdog::start(r#"rm -rf "$1""#, folder.path());
        let mirror = folder.path().canonicalize().map_err(unwritable)?;
        let tree = mirror.join(repository.strip_prefix("/").unwrap_or(&repository));
        // It marks the root, which a Template's paths may not leave.
        fs::create_dir_all(tree.join(".git")).map_err(unwritable)?;
        let tree = BaseTree::open(&repository, &commit, tree)
            .map_err(|failure| failure.explain("git", &format!("read the files of {commit}")))?;
        let folders = [&repository].into_iter().chain(&options.allowed_dirs).map(|it| canonical(it));
        let var_files = options.var_files.iter().filter(|file| is_the_jobs_own(&repository, file)).cloned().collect();
        let branch = Branch::new(folders.collect::<Result<_, _>>()?, var_files);
        // The outermost first, so that nothing is written through a link.
        let mut outermost = branch.folders.clone();
        outermost.sort();
        outermost.dedup_by(|inner, outer| inner.starts_with(outer));
        for allowed in &outermost {
            link_allowed(&mirror, &repository, allowed);
        }
        program::restrict_environment();
        Ok(Self { commit, branch: branch.into(), tree: tree.into(), _folder: folder, _watchdog: watchdog })
    }

    pub fn of_branch(&self, options: Options) -> Options {
        Options { side: Side::Branch(self.branch.clone()), ..options }
    }

    /// For other files that the command names. Those outside the working tree are not the branch's to choose.
    pub fn side_with(&self, paths: &[PathBuf]) -> Side {
        let given =
            paths.iter().filter(|path| self.copy_of(path).is_none()).filter_map(|path| path.canonicalize().ok());
        let folders = self.branch.folders.iter().cloned().chain(given).collect();
        Side::Branch(Branch::new(folders, Vec::new()).into())
    }

    /// Whether the branch has changed, added or deleted anything at this path.
    pub fn has_changed(&self, path: &Path) -> bool {
        let Some(name) = name_of(&self.tree.repository, path) else { return false };
        let differs = |arguments: &[&str]| {
            let options = ["--no-optional-locks", "--literal-pathspecs"].iter().chain(arguments).map(OsStr::new);
            let folder = Path::new(".").join(&name);
            !git(&self.tree.repository, &Vec::from_iter(options.chain([folder.as_os_str()])))
                .is_ok_and(|it| it.is_empty())
        };
        differs(&["status", "--porcelain", "--"])
            || differs(&["diff-tree", "-r", "--name-only", &self.commit, "HEAD", "--"])
    }

    /// What `options` mean at the base. `None` if it has none of their files.
    pub fn options(&self, options: &Options) -> Result<Option<Options>, Problem> {
        let mut files = Vec::new();
        for file in if options.files.is_empty() { RootFiles::paths(options)? } else { options.files.clone() } {
            let copy = self.copy_of(&file).ok_or_else(|| {
                let message =
                    format!("{} is not in {}, so it has no base", file.display(), self.tree.repository.display());
                Problem::new(Code::BaseUnavailable, message).hint("give -f only files of one repository")
            })?;
            // Of a folder with a Template, only that says what else is needed.
            self.tree.provide(&copy.join(TEMPLATE_FILE));
            if !copy.join(TEMPLATE_FILE).exists() {
                self.tree.provide(&copy);
            }
            files.extend(copy.exists().then_some(copy));
        }
        Ok((!files.is_empty()).then(|| self.with_files(files, options)))
    }

    /// The same for each Template or Stack that the branch has changed or deleted: it may have moved.
    pub fn changed_templates(&self, options: &Options) -> Vec<Options> {
        let mut found = Vec::new();
        for copy in self.tree.changed.iter().filter(|name| is_manifest(name)).map(|name| self.tree.root.join(name)) {
            let options = self.with_files(vec![copy], options);
            if RootFiles::has_header(&options) {
                found.push(options);
            }
        }
        found
    }

    /// The same for each folder or file from which the branch has deleted a namesake of one of these `files`.
    pub fn moved_manifests(&self, options: &Options, files: &InputFiles) -> Vec<Options> {
        let [given] = &options.files[..] else { return Vec::new() };
        let deleted = Vec::from_iter(self.tree.changed.iter().filter(|name| !self.tree.repository.join(name).exists()));
        let mut found = BTreeSet::new();
        for (file, _) in files.all() {
            let depth = file.iter().count().saturating_sub(given.iter().filter(|part| *part != ".").count());
            let namesakes = deleted.iter().filter(|name| depth == 0 || name.file_name() == file.file_name());
            found.extend(namesakes.filter_map(|name| name.ancestors().nth(depth)));
        }
        found.into_iter().map(|name| self.with_files(vec![self.tree.root.join(name)], options)).collect()
    }

    /// The files that the branch has changed, added or deleted, by their paths from the root.
    pub fn changed_files(&self) -> BTreeSet<String> {
        let changed = ["--no-optional-locks", "diff", "--name-only", "-z", "--no-renames", &self.commit, "--"];
        // `BaseTree::untracked` will not do: it names a new folder, and not the files in it.
        let untracked = ["ls-files", "-z", "--others", "--exclude-standard"];
        let lists = [&changed[..], &untracked].map(|arguments| git(&self.tree.repository, arguments));
        let text = String::from_utf8_lossy(&Vec::from_iter(lists.into_iter().flatten().flatten())).into_owned();
        text.split_terminator('\0').map(String::from).collect()
    }

    /// Lets the branch read what this template of the base reads of the environment, and keeps its secrets.
    pub fn pass_on_variables(&self, options: &Options) {
        for header in RootFiles::headers(options).unwrap_or_default() {
            self.branch.inherit_variables(&header);
        }
    }

    pub fn with_files(&self, files: Vec<PathBuf>, options: &Options) -> Options {
        // A file that git does not track, such as one that a pipeline writes, is the same for both sides.
        let var_file = |file: &PathBuf| {
            let Some(copy) = self.copy_of(file) else { return Some(file.clone()) };
            self.tree.provide(&copy);
            if copy.exists() { Some(copy) } else { is_the_jobs_own(&self.tree.repository, file).then(|| file.clone()) }
        };
        let var_files = options.var_files.iter().filter_map(var_file).collect();
        let allowed_dirs = [&options.allowed_dirs[..], std::slice::from_ref(&self.tree.repository)].concat();
        Options { files, var_files, allowed_dirs, side: Side::Base(self.tree.clone()), ..options.clone() }
    }

    /// A problem of the base, with its files named as git names them.
    pub fn explain(&self, mut problem: Problem) -> Problem {
        let copy = format!("{}/", self.tree.root.display());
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

    /// Whether the branch has no say in where a path leads.
    pub fn is_outside(&self, path: &Path) -> bool {
        self.copy_of(path).is_none()
    }

    fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        Some(self.tree.root.join(name_of(&self.tree.repository, path)?))
    }
}

/// Whether the branch has had no say in a file: it lies elsewhere, or is untracked and behind no link.
fn is_the_jobs_own(repository: &Path, path: &Path) -> bool {
    let Some(name) = name_of(repository, path) else { return true };
    !is_tracked(repository, &name) && path.canonicalize().is_ok_and(|real| real == repository.join(name))
}

fn is_tracked(repository: &Path, name: &Path) -> bool {
    let arguments = ["--literal-pathspecs", "ls-files", "--error-unmatch", "--"].map(OsStr::new);
    git(repository, &[&arguments[..], &[name.as_os_str()]].concat()).is_ok()
}

/// Links what an allowed `folder` holds beside the repository into the `mirror` of the file system, for paths with `..`.
fn link_allowed(mirror: &Path, repository: &Path, folder: &Path) {
    if !repository.starts_with(folder) {
        let link = mirror.join(folder.strip_prefix("/").unwrap_or(folder));
        if !folder.starts_with(repository) && fs::create_dir_all(link.with_file_name("")).is_ok() {
            let _ = std::os::unix::fs::symlink(folder, link);
        }
    } else if folder != repository {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            link_allowed(mirror, repository, &entry.path());
        }
    }
}

fn is_in_repository(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| folder.ancestors().any(|it| it.join(".git").exists()))
}

/// Its path from the root. A symbolic link inside the repository is not followed: the base may have another.
fn name_of(repository: &Path, path: &Path) -> Option<PathBuf> {
    let mut reached = PathBuf::new();
    let path = std::path::absolute(path).ok()?;
    for part in path.components() {
        match part {
            Component::ParentDir => drop(reached.pop()),
            part if reached.starts_with(repository) => reached.push(part),
            part => reached = reached.join(part).canonicalize().ok()?,
        }
    }
    Some(reached.strip_prefix(repository).ok()?.into())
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
