//! The files of a commit of another repository, fetched with the user's git.

use std::path::{Path, PathBuf};
use std::{fs, io};

use parking_lot::Mutex;

use super::cache::Cache;
use super::versions;
use crate::model::digest;
use crate::model::parallel::Memo;
use crate::template::checkout::run_git;
use crate::template::program::Failure;
use crate::template::temp_folder::{TempFolder, unusable};

const TREES: &str = "git";
const DIGESTS: &str = "git-digests";
/// The files are the commit's own bytes, whatever the user's or the repository's settings would make of them.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";
const ENVIRONMENT: [(&str, &str); 2] =
    [("GIT_TERMINAL_PROMPT", "0"), ("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")];

#[derive(Default)]
pub struct Checkouts {
    /// Those that the cache could not take.
    temporary: Mutex<Vec<TempFolder>>,
    /// Whether each tree in the cache is whole.
    checked: Memo<PathBuf, bool>,
}

#[derive(Clone)]
pub struct Tree {
    pub commit: String,
    pub root: PathBuf,
}

impl Checkouts {
    /// `None` also if a file is missing or has changed: a plan would prune what it held.
    pub fn cached(&self, cache: &Cache, url: &str, commit: &str) -> Option<Tree> {
        let root = cache.folder(TREES)?.join(name(url, commit));
        let is_whole = self.checked.get_or_make(root.clone(), || is_whole(cache, &root, &name(url, commit)));
        is_whole.then(|| Tree { commit: commit.into(), root })
    }

    pub fn fetch(&self, cache: &Cache, url: &str, reference: &str) -> Result<Tree, Failure> {
        let unwritable = |error| Failure::Other(unusable(error));
        // Within the cache, so that the finished tree can be moved into place at once.
        let in_cache = cache.folder(TREES).and_then(|trees| TempFolder::within(&trees).ok());
        let is_in_cache = in_cache.is_some();
        let folder = in_cache.map_or_else(TempFolder::new, Ok).map_err(Failure::Other)?;
        let path = folder.path().canonicalize().map_err(unwritable)?;
        let commit = check_out(&path, url, reference)?;
        if is_in_cache {
            let name = name(url, &commit);
            let root = path.with_file_name(&name);
            cache.write(DIGESTS, &name, digest_of(&path.join("tree")).map_err(unwritable)?.as_bytes());
            if root.exists() && !is_whole(cache, &root, &name) {
                let _ = fs::rename(&root, path.join("damaged"));
            }
            // It fails if another run was faster, with the same files.
            if fs::rename(path.join("tree"), &root).is_ok() || is_whole(cache, &root, &name) {
                return Ok(Tree { commit, root });
            }
        }
        self.temporary.lock().push(folder);
        Ok(Tree { commit, root: path.join("tree") })
    }
}

/// The highest tag that is a version in this range.
pub fn newest_tag(url: &str, range: &str) -> Result<Option<String>, Failure> {
    let listed = git(Path::new("/"), &["ls-remote", "--tags", "--refs", "--", url])?;
    let tags = listed.lines().filter_map(|line| line.split_once("refs/tags/")).map(|(_, tag)| tag);
    let numbered = tags.filter(|tag| versions::is_exact(tag) && versions::satisfies(tag, range));
    Ok(numbered.filter_map(|tag| Some((versions::parse(tag)?, tag))).max().map(|(_, tag)| tag.into()))
}

/// Puts the files into `folder/tree`, and returns the commit.
fn check_out(folder: &Path, url: &str, reference: &str) -> Result<String, Failure> {
    git(folder, &["init", "--quiet", "--template="])?;
    let prepare = || {
        fs::create_dir_all(folder.join(".git/info"))?;
        fs::write(folder.join(".git/info/attributes"), ATTRIBUTES)?;
        fs::create_dir(folder.join("tree"))
    };
    prepare().map_err(|error| Failure::Other(unusable(error)))?;
    let fetch = |more: &[&str]| git(folder, &[&["fetch", "--quiet", "--no-recurse-submodules"], more].concat());
    let commit_of = |name: &str| git(folder, &["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]);
    let commit = match fetch(&["--depth=1", "--no-tags", "--", url, reference]) {
        Ok(_) => commit_of("FETCH_HEAD")?,
        // A server of plain files has no shallow fetch, and none takes the start of a commit.
        Err(Failure::Exited(_)) => {
            fetch(&["--update-head-ok", "--tags", "--", url, "+refs/heads/*:refs/heads/*"])?;
            commit_of(reference)
                .map_err(|_| Failure::Exited(format!("there is no branch, tag or commit {reference}")))?
        }
        Err(failure) => return Err(failure),
    };
    git(folder, &["read-tree", &commit])?;
    git(folder, &["checkout-index", "--all", "--prefix=tree/"])?;
    Ok(commit)
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String, Failure> {
    let settings = ["core.hooksPath=/dev/null", "core.symlinks=true", "core.fsmonitor=false", "maintenance.auto=false"];
    let all = Vec::from_iter(settings.iter().flat_map(|setting| ["-c", setting]).chain(arguments.iter().copied()));
    Ok(String::from_utf8_lossy(&run_git(folder, &all, &ENVIRONMENT)?).trim().into())
}

fn is_whole(cache: &Cache, root: &Path, name: &str) -> bool {
    digest_of(root).is_ok_and(|digest| cache.read(DIGESTS, name) == Some(digest.into()))
}

fn digest_of(path: &Path) -> io::Result<String> {
    if path.is_symlink() {
        return Ok(format!("link {:?}", fs::read_link(path)?));
    }
    if !path.is_dir() {
        return Ok(digest::of(&fs::read(path)?));
    }
    let mut entries = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        entries.push((entry.file_name(), digest_of(&entry.path())?));
    }
    entries.sort();
    Ok(digest::of(format!("{entries:?}").as_bytes()))
}

fn name(url: &str, commit: &str) -> String {
    format!("{commit}-{:.32}", digest::of(url.as_bytes()))
}
