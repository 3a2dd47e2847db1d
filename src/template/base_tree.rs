//! The files of a commit, copied to a folder as a template asks for them. The repository is only read.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::checkout::{git, run_git};
use super::program::Failure;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;
const NO_LFS: [&str; 6] = ["-c", "filter.lfs.process=", "-c", "filter.lfs.smudge=", "-c", "filter.lfs.required=false"];
const LFS_POINTER: &[u8] = b"version https://git-lfs";

pub struct BaseTree {
    /// The root of the working tree.
    pub repository: PathBuf,
    /// The root of the copy.
    pub root: PathBuf,
    commit: String,
    entries: BTreeMap<PathBuf, Entry>,
    /// Those that the working tree has changed or deleted.
    pub changed: BTreeSet<PathBuf>,
    /// The files and folders of the working tree that git ignores.
    pub ignored: Vec<PathBuf>,
    /// The others that it does not track.
    pub untracked: Vec<PathBuf>,
    copied: Mutex<Copied>,
}

enum Entry {
    File,
    Link,
    Submodule(String),
}

/// Why a path of the copy is not as the commit would give it.
#[derive(Clone, Debug)]
pub enum Gap {
    /// It is the working tree's.
    Ignored,
    LfsPointer,
    MissingSubmodule,
    Unreadable(String),
}

#[derive(Default)]
struct Copied {
    names: HashSet<PathBuf>,
    asked: HashSet<PathBuf>,
    gaps: Vec<(PathBuf, Gap)>,
    submodules: HashMap<PathBuf, Option<Arc<BaseTree>>>,
    index: Option<tempfile::TempDir>,
}

impl BaseTree {
    pub fn open(repository: &Path, commit: &str, root: PathBuf) -> Result<Self, Failure> {
        let mut entries = BTreeMap::new();
        for line in names(&git(repository, &["ls-tree", "-r", "-z", "--full-tree", commit])?) {
            let line = line.as_os_str().as_bytes();
            let (about, name) = line.split_at(line.iter().position(|byte| *byte == b'\t').unwrap_or_default());
            let about = String::from_utf8_lossy(about);
            let entry = match about.strip_prefix("160000 commit ") {
                Some(commit) => Entry::Submodule(commit.into()),
                None if about.starts_with("120000") => Entry::Link,
                None => Entry::File,
            };
            entries.insert(OsStr::from_bytes(name.get(1..).unwrap_or_default()).into(), entry);
        }
        let changed = ["diff-index", "--name-only", "-z", "--no-renames", "--ignore-submodules", commit, "--"];
        let mut changed = BTreeSet::from_iter(names(&git(repository, &changed)?).map(PathBuf::from));
        changed.retain(|name| entries.contains_key(name));
        // Of a file that is marked as unchanged, git does not look whether it is.
        for line in names(&git(repository, &["ls-files", "-v", "-z"])?).map(|line| line.as_os_str().as_bytes()) {
            let name = Path::new(OsStr::from_bytes(line.get(2..).unwrap_or_default()));
            if !line.starts_with(b"H") && repository.join(name).exists() {
                changed.insert(name.into());
            }
        }
        let others = |which: &str| {
            let listed = git(repository, &["ls-files", "-z", "--others", which, "--exclude-standard", "--directory"])?;
            Ok(names(&listed).map(PathBuf::from_iter).collect())
        };
        let ignored = others("--ignored")?;
        let untracked = others("--no-empty-directory")?;
        let repository = repository.into();
        Ok(Self {
            repository,
            root,
            commit: commit.into(),
            entries,
            changed,
            ignored,
            untracked,
            copied: Mutex::default(),
        })
    }

    /// Copies a file, or a folder with all that it holds, and whatever their links lead to.
    pub fn provide(&self, path: &Path) {
        self.follow(path, MOST_LINKS);
    }

    /// Whether a template of the base has wanted this very file or folder, whether or not the commit has it.
    pub fn was_asked_for(&self, name: &Path) -> bool {
        self.copied.lock().asked.contains(name)
    }

    /// Those met so far, by their paths in the copy.
    pub fn gaps(&self) -> Vec<(PathBuf, Gap)> {
        let copied = self.copied.lock();
        let own = copied.gaps.iter().map(|(name, gap)| (self.root.join(name), gap.clone()));
        own.chain(copied.submodules.values().flatten().flat_map(|tree| tree.gaps())).collect()
    }

    fn follow(&self, path: &Path, links_left: usize) {
        let (Ok(path), Some(links_left)) = (path.strip_prefix(&self.root), links_left.checked_sub(1)) else { return };
        let mut name = PathBuf::new();
        let mut parts = path.components();
        while let Some(part) = parts.next() {
            match part {
                Component::Normal(part) => name.push(part),
                Component::ParentDir if !name.pop() => return,
                _ => {}
            }
            match self.entries.get(&name) {
                Some(Entry::Link) => {
                    self.copy(&name, &[&name]);
                    let Ok(target) = self.root.join(&name).read_link() else { return };
                    return self.follow(&self.root.join(name).with_file_name("").join(target).join(parts), links_left);
                }
                Some(Entry::Submodule(commit)) => {
                    if let Some(tree) = self.submodule(&name, commit) {
                        tree.follow(&tree.root.join(parts), links_left);
                    }
                    return;
                }
                None if self.under(&name).next().is_some() => drop(fs::create_dir_all(self.root.join(&name))),
                _ => {}
            }
        }
        self.copied.lock().asked.insert(name.clone());
        let is_file = |(_, entry): &(&PathBuf, &Entry)| matches!(entry, Entry::File);
        let (files, others): (Vec<_>, Vec<_>) = self.under(&name).partition(is_file);
        if self.copy(&name, &Vec::from_iter(files.into_iter().map(|(name, _)| name))) {
            for (other, _) in others {
                self.follow(&self.root.join(other), links_left);
            }
        }
    }

    fn under<'a>(&'a self, folder: &Path) -> impl Iterator<Item = (&'a PathBuf, &'a Entry)> + use<'a> {
        let folder = folder.to_owned();
        self.entries.range(folder.clone()..).take_while(move |(name, _)| name.starts_with(&folder))
    }

    /// Copies the `files` of `whole`, and what git ignores there. Returns whether that had yet to be done.
    fn copy(&self, whole: &Path, files: &[&PathBuf]) -> bool {
        let mut copied = self.copied.lock();
        if !copied.names.insert(whole.into()) {
            return false;
        }
        let mut from_git = Vec::new();
        for name in files.iter().filter(|name| **name == whole || copied.names.insert(name.to_path_buf())) {
            // A file that has not changed needs neither a fetch nor a filter.
            if self.changed.contains(*name) || self.take_from_working_tree(name).is_err() {
                from_git.push(name.as_path());
            }
        }
        if !from_git.is_empty() {
            if let Err(failure) = self.check_out(&mut copied, whole, &from_git) {
                copied.gaps.push((whole.into(), Gap::Unreadable(failure.explain("git", "read it").message)));
            }
            let is_pointer = |name: &&Path| fs::read(self.root.join(name)).is_ok_and(|it| it.starts_with(LFS_POINTER));
            copied.gaps.extend(from_git.into_iter().filter(is_pointer).map(|name| (name.into(), Gap::LfsPointer)));
        }
        for ignored in self.ignored.iter().filter(|it| it.starts_with(whole) || whole.starts_with(it)) {
            let name = if whole.starts_with(ignored) { whole } else { ignored };
            if !self.entries.contains_key(name)
                && !self.root.join(name).exists()
                && self.take_from_working_tree(name).is_ok()
            {
                copied.gaps.push((name.into(), Gap::Ignored));
            }
        }
        true
    }

    fn take_from_working_tree(&self, name: &Path) -> std::io::Result<()> {
        let from = self.repository.join(name);
        let to = self.root.join(name);
        let kind = from.symlink_metadata()?.file_type();
        fs::create_dir_all(to.with_file_name(""))?;
        match self.entries.get(name) {
            Some(Entry::Link) => symlink(from.read_link()?, to),
            _ if kind.is_file() => fs::copy(from, to).map(drop),
            _ => symlink(from, to),
        }
    }

    /// Through an index of our own.
    fn check_out(&self, copied: &mut Copied, whole: &Path, names: &[&Path]) -> Result<(), Failure> {
        let Self { repository, commit, .. } = self;
        // A partial clone fetches at once all that a diff needs, and otherwise each file by itself.
        let is_partial = || git(repository, &["config", "--get-regexp", r"^remote\..*\.promisor$"]).is_ok();
        let is_first = copied.index.is_none();
        let index = match &copied.index {
            Some(folder) => folder,
            None => copied.index.insert(tempfile::tempdir().map_err(|error| Failure::Exited(error.to_string()))?),
        };
        let index = index.path().join("index").to_string_lossy().into_owned();
        let run = |arguments: &[&str], paths: &[&Path]| {
            let all = NO_LFS.iter().chain(arguments).map(OsStr::new).chain(paths.iter().map(|path| path.as_os_str()));
            run_git(repository, &Vec::from_iter(all), &[("GIT_INDEX_FILE", &index)])
        };
        if is_first {
            run(&["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "read-tree", commit], &[])?;
            if is_partial() {
                git(repository, &[&NO_LFS[..], &["diff-index", "--numstat", commit, "--"]].concat())?;
            }
        }
        if names.iter().any(|name| !self.changed.contains(*name)) && is_partial() {
            let empty =
                String::from_utf8_lossy(&git(repository, &["hash-object", "-t", "tree", "--stdin"])?).into_owned();
            let folder = Path::new(".").join(whole);
            run(&["--literal-pathspecs", "diff-tree", "-r", "--numstat", empty.trim(), commit, "--"], &[&folder])?;
        }
        let prefix = format!("--prefix={}/", self.root.display());
        for some in names.chunks(500) {
            run(&["checkout-index", "--force", &prefix, "--"], some)?;
        }
        Ok(())
    }

    /// `None` if it is not checked out, or git no longer has it at that commit.
    fn submodule(&self, name: &Path, commit: &str) -> Option<Arc<Self>> {
        let Copied { submodules, gaps, .. } = &mut *self.copied.lock();
        let open = || {
            let folder = self.repository.join(name);
            let _ = fs::create_dir_all(self.root.join(name));
            let is_checked_out = folder.join(".git").exists();
            let tree = if is_checked_out { Self::open(&folder, commit, self.root.join(name)).ok() } else { None };
            // One that is not checked out is empty on both sides.
            if tree.is_none() && folder.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
                gaps.push((name.into(), Gap::MissingSubmodule));
            }
            tree.map(Arc::new)
        };
        submodules.entry(name.into()).or_insert_with(open).clone()
    }
}

fn names(output: &[u8]) -> impl Iterator<Item = &Path> {
    output.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(|name| Path::new(OsStr::from_bytes(name)))
}
