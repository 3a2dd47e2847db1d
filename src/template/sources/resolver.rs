//! Which bytes a remote chart or module has: those of the lock file, or with none, those that its address gives now.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::fetcher::{Content, Fetcher, changed};
use super::lock_file::{LockFile, Pin};
use super::remote::{Address, Remote};
use super::versions;
use crate::model::parallel::Memo;
use crate::model::words::shell_word;
use crate::model::{Code, Problem};
use crate::template::files;
use crate::template::side::Side;

/// What all the templates of one command share.
#[derive(Default)]
pub struct Sources {
    pub fetcher: Fetcher,
    /// Only if the command is to list the sources, and so to render nothing.
    update: Option<Update>,
    lock_files: Memo<PathBuf, Result<Option<Arc<LockFile>>, Problem>>,
    listed: Mutex<BTreeMap<Remote, Listed>>,
}

#[derive(Clone)]
pub struct Listed {
    pub pin: Pin,
    /// It is that of a lock file, or of a copy in the user's files.
    pub is_held: bool,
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
    pub fn listed(&self) -> BTreeMap<Remote, Listed> {
        self.listed.lock().clone()
    }
}

impl Resolver {
    pub fn resolve(&self, remote: &Remote) -> Result<Resolved, Problem> {
        let fetcher = &self.sources.fetcher;
        if self.sources.is_listing() {
            let pin = self.list(remote, None)?;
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
            let hint = "run `kubeplan lock` with the same -f, and the same -e or --var if one chooses it";
            Problem::new(Code::NotLocked, format!("{remote} is not in {}", files::name(path))).hint(hint)
        })?;
        Ok(Resolved { pin: pin.clone(), content: Some(fetcher.pinned(remote, pin)?), warning: None })
    }

    /// For a package that the user's own files hold a copy of. It needs no entry, but must agree with one.
    pub fn check_copy(&self, remote: &Remote, copy: Pin) -> Result<(), Problem> {
        let locked = if self.sources.is_listing() {
            Some(self.list(remote, Some(&copy))?)
        } else {
            self.lock_files()?.first().and_then(|(_, lock)| lock.pin(remote).cloned())
        };
        locked.filter(|locked| *locked != copy).map_or(Ok(()), |locked| Err(changed(remote, &locked, &copy)))
    }

    /// What the lock file has for it, unless that is to be updated.
    pub fn locked(&self, remote: &Remote) -> Result<Option<Pin>, Problem> {
        let locks = self.lock_files()?;
        Ok(if self.is_updated(remote) { None } else { locks.iter().find_map(|(_, lock)| lock.pin(remote).cloned()) })
    }

    /// Equal for sets that get the same bytes.
    pub fn lock_key(&self) -> Result<Vec<&PathBuf>, Problem> {
        Ok(self.lock_files()?.into_iter().map(|(path, _)| path).collect())
    }

    fn list(&self, remote: &Remote, copy: Option<&Pin>) -> Result<Pin, Problem> {
        let held = self.locked(remote)?.or(copy.cloned());
        let is_held = held.is_some();
        let pin = match held.or(self.still_fitting(remote)?) {
            Some(pin) => pin,
            None => self.sources.fetcher.latest(remote)?.0,
        };
        // A version that was published again is taken only by name.
        if let Some((_, lock)) = self.lock_files()?.first()
            && let Some(earlier) = lock.sources.iter().find(|it| it.is_republished(remote, &pin))
            && lock.pin(remote) != Some(&pin)
            && !self.is_named(remote)
        {
            let exact = if remote.is_range() { &remote.at(&pin.to_string()) } else { remote };
            return Err(changed(exact, &earlier.pin, &pin));
        }
        let mut listed = self.sources.listed.lock();
        let first = listed.entry(remote.clone()).or_insert(Listed { pin: pin.clone(), is_held });
        if is_held && !first.is_held {
            *first = Listed { pin: pin.clone(), is_held };
        } else if is_held && first.pin != pin {
            let message = format!("one set has {remote} as {}, and another as {pin} or with other bytes", first.pin);
            let hint = format!("give each its exact version, or move both with --update {}", shell_word(&remote.name));
            return Err(Problem::new(Code::ChecksumMismatch, message).hint(hint));
        }
        Ok(pin)
    }

    /// A version stays when its range is rewritten, if it is in the new one.
    fn still_fitting(&self, remote: &Remote) -> Result<Option<Pin>, Problem> {
        let locks = if self.is_updated(remote) { Vec::new() } else { self.lock_files()? };
        let fitting = locks.iter().flat_map(|(_, lock)| &lock.sources).filter(|entry| entry.fits(remote));
        Ok(fitting.map(|entry| entry.pin.clone()).max_by_key(|pin| versions::parse(&pin.to_string())))
    }

    fn is_updated(&self, remote: &Remote) -> bool {
        self.sources.update == Some(Update::All) || self.is_named(remote)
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
