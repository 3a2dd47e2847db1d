//! Which bytes a remote chart or module has: those of the lock file, or with none, those that its address gives now.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::fetcher::{Content, Fetcher, changed};
use super::lock_file::{LockFile, Pin};
use super::remote::{Address, Remote};
use crate::model::{Code, Problem};
use crate::template::files;
use crate::template::parallel::Memo;
use crate::template::side::Side;

/// What all the templates of one command share.
#[derive(Default)]
pub struct Sources {
    pub fetcher: Fetcher,
    /// Only if the command is to list the sources, and so to render nothing.
    update: Option<Update>,
    lock_files: Memo<PathBuf, Result<Option<Arc<LockFile>>, Problem>>,
    listed: Mutex<BTreeMap<Remote, Pin>>,
}

/// The sources whose entries in the lock file do not count.
#[derive(Clone, PartialEq)]
pub enum Update {
    All,
    Named(Vec<String>),
}

/// The sources as one set sees them.
#[derive(Clone, Default)]
pub struct Resolver {
    pub sources: Arc<Sources>,
    /// The lock files that it may have: its Stack's, and then its own. The first that exists counts.
    pub lock_paths: Vec<PathBuf>,
    pub side: Side,
}

pub struct Resolved {
    pub pin: Pin,
    /// `None` for a package, if the sources are only listed.
    pub content: Option<Content>,
    pub warning: Option<Problem>,
}

impl Sources {
    pub fn new(fetcher: Fetcher) -> Self {
        Self { fetcher, ..Self::default() }
    }

    pub fn to_list(fetcher: Fetcher, update: Update) -> Self {
        Self { fetcher, update: Some(update), ..Self::default() }
    }

    pub fn is_listing(&self) -> bool {
        self.update.is_some()
    }

    /// All that have been met so far.
    pub fn listed(&self) -> BTreeMap<Remote, Pin> {
        self.listed.lock().clone()
    }
}

impl Resolver {
    pub fn resolve(&self, remote: &Remote) -> Result<Resolved, Problem> {
        let fetcher = &self.sources.fetcher;
        if self.sources.is_listing() {
            let pin = self.list(remote, || Ok(fetcher.latest(remote)?.0))?;
            // What comes from git may name further sources.
            let is_git = matches!(remote.address, Address::Git { .. });
            let content = if is_git { Some(fetcher.pinned(remote, &pin)?) } else { None };
            return Ok(Resolved { pin, content, warning: None });
        }
        let Some((path, lock)) = self.lock_files()?.into_iter().next() else {
            let (pin, content) = fetcher.latest(remote)?;
            let message = format!("{remote} is {pin} now, and may be another in the next run");
            let warning = Problem::new(Code::NotLocked, message).hint("run `kubeplan lock`, and commit kubeplan.lock");
            return Ok(Resolved { pin, content: Some(content), warning: remote.is_range().then_some(warning) });
        };
        let pin = lock.pin(remote).ok_or_else(|| {
            let hint = "run `kubeplan lock` with the same -f, and the same --var if one chooses it";
            Problem::new(Code::NotLocked, format!("{remote} is not in {}", files::name(path))).hint(hint)
        })?;
        Ok(Resolved { pin: pin.clone(), content: Some(fetcher.pinned(remote, pin)?), warning: None })
    }

    /// For a package that the user's own files hold a copy of. It needs no entry, but must agree with one.
    pub fn check_copy(&self, remote: &Remote, copy: Pin) -> Result<(), Problem> {
        let locked = if self.sources.is_listing() {
            Some(self.list(remote, || Ok(copy.clone()))?)
        } else {
            self.lock_files()?.first().and_then(|(_, lock)| lock.pin(remote).cloned())
        };
        locked.filter(|locked| *locked != copy).map_or(Ok(()), |locked| Err(changed(remote, &locked, &copy)))
    }

    /// What the lock file has for it, unless that is to be updated.
    pub fn locked(&self, remote: &Remote) -> Result<Option<Pin>, Problem> {
        let is_updated = self.sources.update == Some(Update::All) || self.is_named(remote);
        let locks = self.lock_files()?;
        Ok(if is_updated { None } else { locks.iter().find_map(|(_, lock)| lock.pin(remote).cloned()) })
    }

    /// Equal for sets that get the same bytes.
    pub fn lock_key(&self) -> Result<Vec<&PathBuf>, Problem> {
        Ok(self.lock_files()?.into_iter().map(|(path, _)| path).collect())
    }

    fn list(&self, remote: &Remote, find: impl FnOnce() -> Result<Pin, Problem>) -> Result<Pin, Problem> {
        let pin = self.locked(remote)?.map_or_else(find, Ok)?;
        // A version that was published again is taken only by name.
        for (_, lock) in self.lock_files()?.into_iter().take(1) {
            let earlier = lock.sources.iter().find(|it| it.is_from(remote) && pin.is_republished(&it.pin));
            if let Some(earlier) = earlier
                && lock.pin(remote) != Some(&pin)
                && !self.is_named(remote)
            {
                return Err(changed(&remote.at(&pin.to_string()), &earlier.pin, &pin));
            }
        }
        let first = self.sources.listed.lock().entry(remote.clone()).or_insert(pin.clone()).clone();
        if first != pin {
            let message = format!("one set has {remote} as {first}, and another as {pin} or with other bytes");
            return Err(
                Problem::new(Code::ChecksumMismatch, message).hint("give them the same, or each its exact version")
            );
        }
        Ok(pin)
    }

    fn is_named(&self, remote: &Remote) -> bool {
        matches!(&self.sources.update, Some(Update::Named(names)) if names.contains(&remote.name))
    }

    /// The one that counts. For a listing also the other, since a set that joins a Stack brings its versions along.
    fn lock_files(&self) -> Result<Vec<(&PathBuf, Arc<LockFile>)>, Problem> {
        let mut found = Vec::new();
        for path in &self.lock_paths {
            let read = || {
                self.side.admit(path)?;
                Ok(LockFile::read(path)?.map(Arc::new))
            };
            found.extend(self.sources.lock_files.get_or_make(path.clone(), read)?.map(|lock| (path, lock)));
            if !found.is_empty() && !self.sources.is_listing() {
                break;
            }
        }
        Ok(found)
    }
}
