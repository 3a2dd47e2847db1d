//! Gets a chart or a module from the cache, or else from its address. Nothing is asked for twice in one command.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::GzDecoder;

use super::cache::Cache;
use super::download::Download;
use super::git::{self, Checkouts, Tree};
use super::lock_file::Pin;
use super::remote::{Address, Remote, is_commit};
use super::repositories::{Login, Repositories};
use super::versions;
use crate::model::parallel::Memo;
use crate::model::words::shell_word;
use crate::model::{ChartVersion, Code, Problem, Secrets, digest, json, limits};
use crate::template::program::Failure;

/// What each address gave last, for `--offline` with no lock file.
const LATEST: &str = "latest";

#[derive(Default)]
pub struct Fetcher {
    pub cache: Cache,
    is_offline: bool,
    repositories: Repositories,
    checkouts: Checkouts,
    packages: Memo<Remote, Result<(Pin, Content), Problem>>,
    /// By their URL and their ref.
    trees: Memo<(String, String), Result<Tree, Failure>>,
    pinned: Memo<(Remote, Pin), Result<Content, Problem>>,
}

#[derive(Clone)]
pub enum Content {
    Package(Arc<[u8]>),
    /// The files of a commit, and among them the folder or the file that is meant.
    Tree {
        root: PathBuf,
        path: PathBuf,
    },
}

impl Fetcher {
    pub fn new(cache: Cache, is_offline: bool) -> Self {
        Self { cache, is_offline, ..Self::default() }
    }

    /// It goes before the one that Helm has.
    pub fn add_login(&self, login: Login) {
        self.repositories.logins.lock().push(login);
    }

    pub fn logins(&self) -> Vec<Login> {
        self.repositories.logins.lock().clone()
    }

    pub fn is_offline(&self) -> bool {
        self.is_offline
    }

    /// Comes before any use of the network. `what` completes "… is not in the cache".
    pub fn require_network(&self, what: impl std::fmt::Display) -> Result<(), Problem> {
        if !self.is_offline {
            return Ok(());
        }
        let problem =
            Problem::new(Code::NotCached, format!("{what} is not in the cache, and --offline forbids a download"));
        Err(problem.hint("run the command once without --offline"))
    }

    /// What its address gives now. With `--offline`, what it gave last.
    pub fn latest(&self, remote: &Remote) -> Result<(Pin, Content), Problem> {
        let name = digest::of(remote.key().as_bytes());
        let mut known = None;
        if is_commit(&remote.wanted) && matches!(remote.address, Address::Git { .. }) {
            known = Some(Pin::Commit { commit: remote.wanted.clone() });
        } else if self.is_offline {
            let stored = self.cache.read(LATEST, &name).and_then(|bytes| serde_json::from_slice(&bytes).ok());
            known = stored.filter(Pin::is_well_formed);
        }
        if let Some(pin) = known {
            return Ok((pin.clone(), self.pinned(remote, &pin)?));
        }
        let (pin, content) = self.download(remote)?;
        self.cache.write(LATEST, &name, json::encode(&pin).as_bytes());
        Ok((pin, content))
    }

    /// Exactly what `pin` names.
    pub fn pinned(&self, remote: &Remote, pin: &Pin) -> Result<Content, Problem> {
        self.pinned.get_or_make((remote.clone(), pin.clone()), || {
            let (exact, cached) = match (&remote.address, pin) {
                (Address::Git { url, folder }, Pin::Commit { commit }) => (
                    remote.at(commit),
                    self.checkouts.cached(&self.cache, url, commit).map(|tree| content_of(tree, folder)),
                ),
                (Address::Git { .. }, _) | (_, Pin::Commit { .. }) => {
                    let message = format!("the lock file has the wrong sort of entry for {remote}");
                    return Err(Problem::new(Code::InvalidLockFile, message).hint("restore it from git"));
                }
                (_, Pin::Package { version, .. }) => {
                    let cached = self.cache.download(&origin(remote, version), pin.hash());
                    let exact = if remote.is_range() { remote.at(version) } else { remote.clone() };
                    (exact, cached.map(|bytes| Content::Package(bytes.into())))
                }
            };
            if let Some(content) = cached {
                return Ok(content);
            }
            let (found, content) = self.download(&exact)?;
            if found == *pin { Ok(content) } else { Err(changed(&exact, pin, &found)) }
        })
    }

    pub fn file(&self, download: &Download, secrets: &Secrets) -> Result<Vec<u8>, Problem> {
        if let Some(bytes) = self.cache.download(&download.url, &download.sha256) {
            return Ok(bytes);
        }
        self.require_network(&download.url)?;
        let bytes = download.fetch(secrets)?;
        self.cache.keep_download(&download.url, &bytes);
        Ok(bytes)
    }

    /// The highest version that its address has. `None` for an address that has only one.
    pub fn newest(&self, remote: &Remote, current: &Pin) -> Result<Option<String>, Problem> {
        match &remote.address {
            _ if remote.wanted.is_empty() => Ok(None),
            Address::Git { url, .. } if versions::is_exact(&remote.wanted) => {
                self.newest_tag(url, &remote.name, ">=0.0.0")
            }
            Address::Git { .. } => Ok(None),
            _ => {
                let is_prerelease = versions::parse(&current.to_string()).is_some_and(|it| !it.pre.is_empty());
                let any = if is_prerelease { ">=0.0.0-0" } else { ">=0.0.0" };
                Ok(Some(self.latest(&remote.at(any))?.0.to_string()))
            }
        }
    }

    /// The highest in this range. `name` is what messages call the repository.
    pub fn newest_tag(&self, url: &str, name: &str, range: &str) -> Result<Option<String>, Problem> {
        self.require_network(format!("the list of the tags of {name}"))?;
        git::newest_tag(url, range).map_err(|it| it.explain("git", &format!("list the tags of {name}")))
    }

    /// The files of a commit that a repository on this machine has.
    pub fn check_out(&self, repository: &Path, commit: &str) -> Result<PathBuf, Problem> {
        let url = format!("file://{}", repository.display());
        let cached = || self.checkouts.cached(&self.cache, &url, commit);
        let find = || cached().map_or_else(|| self.checkouts.fetch(&self.cache, &url, commit), Ok);
        let tree = self.trees.get_or_make((url.clone(), commit.into()), find);
        tree.map(|tree| tree.root).map_err(|failure| failure.explain("git", &format!("check out {commit}")))
    }

    fn download(&self, remote: &Remote) -> Result<(Pin, Content), Problem> {
        self.require_network(remote)?;
        let doing = format!("download {remote}");
        if let Address::Git { url, folder } = &remote.address {
            let fetch = || self.checkouts.fetch(&self.cache, url, &remote.wanted);
            let tree = self.trees.get_or_make((url.clone(), remote.wanted.clone()), fetch);
            let tree = tree.map_err(|failure| failure.explain("git", &doing))?;
            return Ok((Pin::Commit { commit: tree.commit.clone() }, content_of(tree, folder)));
        }
        self.packages.get_or_make(remote.clone(), || {
            let bytes = self.repositories.pull(remote).map_err(|failure| explain(failure, &doing, &remote.address))?;
            let version = version_in(&bytes).ok_or_else(|| {
                let problem = Problem::new(Code::ProgramFailed, format!("cannot {doing}: what came is no chart"));
                problem.hint("check its address, and whether that needs a login")
            })?;
            self.cache.keep_download(&origin(remote, &version), &bytes);
            Ok((Pin::package(&version, &digest::of(&bytes)), Content::Package(bytes.into())))
        })
    }
}

/// The error for bytes that are not the locked ones.
pub(super) fn changed(remote: &Remote, locked: &Pin, found: &Pin) -> Problem {
    let what = if matches!(found, Pin::Commit { .. }) { "commit" } else { "digest" };
    let message =
        format!("{remote} is not the one that was locked: its {what} is {}, not {}", found.hash(), locked.hash());
    let name = shell_word(&remote.name);
    let hint = format!("find out why it has changed; once you trust it, run `kubeplan lock --update {name}`");
    Problem::new(Code::ChecksumMismatch, message).hint(hint)
}

fn explain(failure: Failure, doing: &str, address: &Address) -> Problem {
    let is_refused = ["401", "403", "nauthorized", "credential"].iter().any(|sign| failure.says(sign));
    let hint = match address {
        Address::Registry { .. } if failure.says("HTTP response to HTTPS") => {
            "for a registry with no TLS, add `plainHttp: true`"
        }
        Address::Registry { .. } if is_refused => "log in with `helm registry login`",
        Address::Archive(_) if is_refused => "name it by `repo` and `version`, and give the login to `helm repo add`",
        _ if is_refused => "give its login to `helm repo add`",
        _ if failure.says("failed to update") => "`helm repo update` shows why",
        _ => return failure.explain("helm", doing),
    };
    failure.explain("helm", doing).hint(hint)
}

fn origin(remote: &Remote, version: &str) -> String {
    remote.at(version).key()
}

fn content_of(tree: Tree, folder: &str) -> Content {
    Content::Tree { path: tree.root.join(folder), root: tree.root }
}

fn version_in(package: &[u8]) -> Option<String> {
    let mut archive = tar::Archive::new(GzDecoder::new(package).take(limits::FILE_BYTES as u64));
    let is_metadata = |path: &str| path.split_once(['/', '\\']).is_some_and(|(_, name)| name == "Chart.yaml");
    let mut entries = archive.entries().ok()?.map_while(Result::ok);
    let entry = entries.find(|entry| is_metadata(&String::from_utf8_lossy(&entry.path_bytes())))?;
    Some(serde_yaml::from_reader::<_, ChartVersion>(entry).ok()?.version)
}
