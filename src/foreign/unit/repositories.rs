//! Where the files of a git repository are: here, in a folder that stands in for it, or in the cache.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::model::parallel::Memo;
use crate::model::{Code, Problem};
use crate::template::checkout::git;
use crate::template::sources::{Content, Fetcher, Remote, versions};
use crate::template::tree::Tree;

/// One `--source`.
#[derive(Clone, Debug)]
pub struct StandIn {
    pub url: String,
    pub folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Revision {
    Branch(String),
    /// A tag or a commit.
    Pinned(String),
    Range(String),
    /// Argo CD does not say which it is.
    Any(String),
}

impl Revision {
    pub fn name(&self) -> &str {
        let (Self::Branch(name) | Self::Pinned(name) | Self::Range(name) | Self::Any(name)) = self;
        if name.is_empty() { "HEAD" } else { name }
    }

    fn range(&self) -> Option<&str> {
        match self {
            Self::Range(range) => Some(range),
            Self::Any(name) if is_range(name) => Some(name),
            _ => None,
        }
    }
}

/// Both sides of a preview share them.
pub struct Repositories {
    working_tree: Tree,
    remotes: BTreeSet<String>,
    stand_ins: Vec<StandIn>,
    /// The commits of the pinned revisions in the repositories on this machine.
    commits: Memo<(PathBuf, Revision), Commit>,
}

#[derive(Clone)]
enum Commit {
    /// The files at hand are taken for any branch.
    OfBranch,
    Found(String),
    Missing,
}

impl Repositories {
    pub fn new(working_tree: Tree, stand_ins: &[StandIn]) -> Result<Self, Problem> {
        let remotes = lines(&working_tree.root, &["config", "--get-regexp", r"^remote\..*\.(push)?url$"]);
        let remotes = remotes.iter().filter_map(|line| Some(normalized(line.split_once(' ')?.1))).collect();
        let checked = |StandIn { url, folder }: &StandIn| match folder.canonicalize() {
            Ok(folder) if folder.is_dir() => Ok(StandIn { url: normalized(url), folder }),
            _ => Err(Problem::new(
                Code::UnreadableFile,
                format!("--source names {}, which is no folder", folder.display()),
            )),
        };
        let stand_ins = stand_ins.iter().map(checked).collect::<Result<_, _>>()?;
        Ok(Self { working_tree, remotes, stand_ins, commits: Memo::default() })
    }

    /// The folder of `--source`. If it is in this repository, it is in `here`, which may be the base.
    pub fn stand_in(&self, url: &str, here: &Tree) -> Result<Option<(Tree, PathBuf)>, Problem> {
        let Some(StandIn { folder, .. }) = self.stand_ins.iter().find(|it| it.url == normalized(url)) else {
            return Ok(None);
        };
        let inner = folder.strip_prefix(&self.working_tree.root).ok();
        if let Some(inner) = inner.filter(|inner| *inner == Path::new("") || !folder.join(".git").exists()) {
            return Ok(Some((here.clone(), here.root.join(inner))));
        }
        let tree = here.elsewhere(folder)?;
        Ok(Some((tree.clone(), tree.root)))
    }

    /// Whether a text has the last part of an address by which a unit may lead here. A link to a file is none.
    pub fn is_named_in(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        let urls = self.remotes.iter().chain(self.stand_ins.iter().map(|it| &it.url));
        let mut found = urls.filter_map(|url| url.rsplit('/').next()).flat_map(|name| text.match_indices(name));
        found.any(|(at, name)| !text[at + name.len()..].trim_start_matches('/').starts_with(char::is_alphanumeric))
    }

    pub fn is_this(&self, url: &str) -> bool {
        self.remotes.contains(&normalized(url))
    }

    /// The tree, and whether it is known to be at that revision. The working tree and a folder that stands in are not.
    pub fn git(&self, url: &str, revision: &Revision, here: &Tree, fetcher: &Fetcher) -> Result<(Tree, bool), Problem> {
        let stand_in = self.stand_in(url, here)?.map(|(tree, folder)| tree.within(folder));
        let is_this = stand_in.as_ref().map_or(self.is_this(url), |tree| tree.root == here.root);
        let local = if is_this { Some(&self.working_tree.root) } else { stand_in.as_ref().map(|tree| &tree.root) };
        if let Some(repository) = local {
            let find = || commit_of(repository, revision);
            match (self.commits.get_or_make((repository.clone(), revision.clone()), find), &stand_in) {
                (Commit::OfBranch, _) if is_this => return Ok((here.clone(), false)),
                (Commit::Found(commit), _) => {
                    return Ok((here.elsewhere(&fetcher.check_out(repository, &commit)?)?, true));
                }
                (_, Some(tree)) if !is_this => return Ok((tree.clone(), false)),
                _ => {}
            }
        }
        let unknown = |what: &str| {
            let problem = Problem::new(Code::UnknownUnit, format!("{what} {}", without_user(url)));
            problem.hint("if you have it in a folder, pass --source URL=FOLDER")
        };
        let address = if url.starts_with('/') { format!("file://{url}") } else { url.into() };
        let remote = Remote::git(&format!("git::{address}?ref=HEAD")).map_err(|_| unknown("git cannot fetch from"))?;
        if !is_this && let Some(folder) = remote.local_repository() {
            self.working_tree.admit(folder).map_err(|_| unknown("a preview does not read"))?;
        }
        let reference = match revision.range() {
            Some(range) => {
                let tag = fetcher.newest_tag(&address, &without_user(url), range)?;
                tag.ok_or_else(|| unknown(&format!("no tag fits {range} in")))?
            }
            None => revision.name().into(),
        };
        let remote = Remote { name: without_user(url), ..Remote::git(&format!("git::{address}?ref={reference}"))? };
        let (_, content) = fetcher.latest(&remote).map_err(|problem| Problem {
            code: Code::UnknownUnit,
            hint: unknown("").hint,
            ..problem
        })?;
        match content {
            Content::Tree { root, .. } => Ok((here.elsewhere(&root)?, true)),
            Content::Package(_) => Err(unknown("there is no repository at")),
        }
    }
}

fn commit_of(repository: &Path, revision: &Revision) -> Commit {
    let commit = |name: &str| {
        let arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")];
        if repository.join(".git").exists() { lines(repository, &arguments).pop() } else { None }
    };
    let newest = |range: &str| {
        let tags = lines(repository, &["tag", "--list"]).into_iter().filter(|tag| versions::satisfies(tag, range));
        commit(&format!("refs/tags/{}", tags.max_by_key(|tag| versions::parse(tag))?))
    };
    let is_branch = |name: &str| {
        let patterns = [format!("refs/heads/{name}"), format!("refs/remotes/*/{name}")];
        !lines(repository, &["for-each-ref", "--", &patterns[0], &patterns[1]]).is_empty()
    };
    let found = match revision {
        Revision::Branch(_) => return Commit::OfBranch,
        Revision::Any(name) if name.is_empty() || name == "HEAD" => return Commit::OfBranch,
        Revision::Range(range) => newest(range),
        Revision::Any(range) if is_range(range) => newest(range),
        Revision::Pinned(name) => commit(name),
        Revision::Any(name) => match commit(&format!("refs/tags/{}", name.trim_start_matches("refs/tags/"))) {
            None if name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit()) => commit(name),
            // A clone for CI often has no tags.
            None if name.starts_with("refs/tags/") || versions::parse(name).is_some() && !is_branch(name) => None,
            None => return Commit::OfBranch,
            found => found,
        },
    };
    found.map_or(Commit::Missing, Commit::Found)
}

fn is_range(text: &str) -> bool {
    text.contains(['*', '^', '~', '<', '>']) || text.ends_with(".x") && text.starts_with(|c: char| c.is_ascii_digit())
}

fn lines(folder: &Path, arguments: &[&str]) -> Vec<String> {
    String::from_utf8_lossy(&git(folder, arguments).unwrap_or_default()).lines().map(String::from).collect()
}

/// It may be a token.
fn without_user(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + "://".len()));
    let host_end = rest.find('/').unwrap_or(rest.len());
    format!("{scheme}{}", &rest[rest[..host_end].rfind('@').map_or(0, |at| at + 1)..])
}

/// The same for all the ways to write the address of one repository.
fn normalized(url: &str) -> String {
    let url = without_user(url.trim()).to_lowercase();
    let (has_scheme, rest) = url.split_once("://").map_or((false, &*url), |(_, rest)| (true, rest));
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let path = match host.split_once(':') {
        Some((host, _port)) if has_scheme => format!("{host}/{path}"),
        _ => rest.replacen(':', "/", 1).replace("//", "/"),
    };
    path.trim_end_matches('/').trim_end_matches(".git").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_address_is_the_same_repository() {
        for url in [
            "https://git.example/Team/Shop",
            "https://me:token@git.example/team/shop.git/",
            "ssh://git@git.example:2222/team/shop.git",
            "git@git.example:team/shop.git",
            "git@git.example/team/shop",
        ] {
            assert_eq!(normalized(url), "git.example/team/shop", "{url}");
        }
        assert_eq!(normalized("file:///srv/shop.git"), normalized("/srv/shop"));
        assert_ne!(normalized("https://git.example/team/shop-2"), "git.example/team/shop");
    }
}
