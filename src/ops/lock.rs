//! Pins the remote charts and modules of a Template or a Stack, and finds their newer versions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::offline::{self, OfflineSet};
use super::stack::{Scope, Selection};
use crate::model::words::{did_you_mean, some_of};
use crate::model::{Code, Problem, Problems};
use crate::template::sources::{Entry, Fetcher, LOCK_FILE, LockFile, Pin, Remote, Sources, Update, versions};
use crate::template::{Options, RootFiles, parallel};

pub struct Locked {
    pub path: PathBuf,
    /// Those of this Template or Stack, with the ones that it no longer has.
    pub changes: Vec<LockChange>,
    pub was_written: bool,
}

pub struct LockChange {
    pub entry: Entry,
    pub before: Option<Pin>,
    pub is_removed: bool,
}

pub struct Versions {
    pub remote: Remote,
    /// `None` if the lock file does not have it.
    pub locked: Option<Pin>,
    /// What `lock --update` would take.
    pub allowed: Pin,
    /// `None` if its address has no versions.
    pub newest: Option<String>,
}

impl Versions {
    pub fn is_outdated(&self) -> bool {
        let current = self.locked.as_ref().unwrap_or(&self.allowed);
        let number = if let Pin::Package { version, .. } = current { version } else { &self.remote.wanted };
        *current != self.allowed || self.newest.as_ref().is_some_and(|newest| versions::is_newer(newest, number))
    }
}

pub fn lock(options: Options, fetcher: Fetcher, update: Update) -> Result<Locked, Problems> {
    let environment = options.environment.clone();
    lock_environments(options, &[environment], fetcher, update)
}

/// A Stack that lists no clusters may have other sets for each `-e`.
pub fn lock_environments(
    options: Options,
    environments: &[Option<String>],
    fetcher: Fetcher,
    update: Update,
) -> Result<Locked, Problems> {
    let sources = Arc::new(Sources::to_list(fetcher, update.clone()));
    let mut file = PathBuf::new();
    for environment in environments {
        file = list(Options { sources: sources.clone(), environment: environment.clone(), ..options.clone() })?;
    }
    let listed = sources.listed();
    if let Update::Named(names) = &update {
        let known = Vec::from_iter(BTreeSet::from_iter(listed.keys().map(|remote| &*remote.name)));
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            let hint = did_you_mean(name, known.iter().copied()).unwrap_or(format!("it has {}", some_of(&known)));
            let problem = Problem::new(Code::NotFound, format!("the template has no remote source called {name}"));
            return Err(if known.is_empty() { problem } else { problem.hint(hint) }.into());
        }
    }
    let path = file.with_file_name(LOCK_FILE);
    let old = LockFile::read(&path)?;
    let user = file.file_name().unwrap_or_default().to_string_lossy();
    // A flag may have chosen other sources than the template has without it.
    let is_complete = options.environment.is_none() && options.vars.is_empty() && options.var_files.is_empty();
    let stays = |name: &str| if name == user { !is_complete } else { file.with_file_name(name).exists() };
    let (new, changes) = merge(old.clone().unwrap_or_default(), listed, &user, stays);
    let was_written = old.is_none_or(|old| old.text() != new.text());
    if was_written {
        let unwritable = |error| Problem::new(Code::SystemError, format!("cannot write {}: {error}", path.display()));
        write(&path, &new.text()).map_err(unwritable)?;
    }
    Ok(Locked { path, changes, was_written })
}

/// Those that cannot be asked give an error each, and the others are still reported.
pub fn outdated(options: Options, fetcher: Fetcher) -> Result<(Vec<Versions>, Vec<Problem>), Problems> {
    fetcher.require_network("the list of versions").map_err(|problem| problem.hint("leave out --offline"))?;
    let sources = Arc::new(Sources::to_list(fetcher, Update::Named(Vec::new())));
    let file = list(Options { sources: sources.clone(), ..options })?;
    let listed = sources.listed();
    let lock = LockFile::read(&file.with_file_name(LOCK_FILE))?.unwrap_or_default();
    let ask = |(remote, pin): &(Remote, Pin)| {
        let allowed = if remote.is_range() { sources.fetcher.latest(remote)?.0 } else { pin.clone() };
        let newest = sources.fetcher.newest(remote, &allowed)?;
        Ok(Versions { remote: remote.clone(), locked: lock.pin(remote).cloned(), allowed, newest })
    };
    let mut found = Vec::new();
    let mut errors = Vec::new();
    for result in parallel::map(&Vec::from_iter(listed), ask) {
        match result {
            Ok(versions) => found.push(versions),
            Err(problem) => errors.push(problem),
        }
    }
    Ok((found, errors))
}

/// Has the sources of all its environments and clusters listed. Returns the file of the Template or the Stack.
fn list(options: Options) -> Result<PathBuf, Problems> {
    offline::refuse_pipes(&options)?;
    let options = Options { placeholders: true, ..options };
    let files = RootFiles::read(options.clone())?;
    let file = files.header_file().map(Path::to_owned).ok_or_else(|| {
        Problem::new(Code::Usage, "plain manifests have no remote charts or modules")
            .hint("give -f a Template or a Stack")
    })?;
    let mut sets = Vec::new();
    if files.is_stack() {
        let scope = Scope::offline(files, &Selection::default(), None)?;
        sets.extend(
            scope.clusters.iter().flat_map(|on| &on.sets).map(|set| OfflineSet::in_stack(set, None, Vec::new())),
        );
    } else {
        sets.push(OfflineSet::new(options.clone(), None));
    }
    let mut all = Vec::new();
    for set in sets {
        for options in offline::environments(set.options.clone(), set.options.environment.is_none())? {
            all.push(OfflineSet { options, ..set.clone() });
        }
    }
    let mut errors = Vec::new();
    for Problems(found) in
        parallel::map(&all, |set| set.clone().load()?.without_errors()).into_iter().filter_map(Result::err)
    {
        errors.extend(Vec::from_iter(found.into_iter().filter(|problem| !errors.contains(problem))));
    }
    Problems(errors).or(file)
}

/// `user` now has what is `listed`. An entry goes once none of the files that had it `stays`.
fn merge(
    old: LockFile,
    listed: BTreeMap<Remote, Pin>,
    user: &str,
    stays: impl Fn(&str) -> bool,
) -> (LockFile, Vec<LockChange>) {
    let mut others = old.sources;
    let mut sources = Vec::new();
    let mut changes = Vec::new();
    for (remote, pin) in listed {
        let mut entry = Entry::new(&remote, pin);
        let earlier = others.iter().position(|it| it.is_for(&remote)).map(|index| others.remove(index));
        // It may differ from another only in `plainHttp`.
        if sources.iter().any(|it: &Entry| it.is_for(&remote)) {
            continue;
        }
        entry.used_by.extend(earlier.iter().flat_map(|it| it.used_by.clone()).filter(|name| stays(name)));
        entry.used_by.insert(user.into());
        changes.push(LockChange { entry: entry.clone(), before: earlier.map(|it| it.pin), is_removed: false });
        sources.push(entry);
    }
    for mut entry in others {
        entry.used_by.retain(|name| stays(name));
        if entry.used_by.is_empty() {
            changes.push(LockChange { before: Some(entry.pin.clone()), entry, is_removed: true });
        } else {
            sources.push(entry);
        }
    }
    (LockFile { sources }, changes)
}

/// Whole or not at all.
fn write(path: &Path, text: &str) -> io::Result<()> {
    let path = Path::new(".").join(path.canonicalize().unwrap_or(path.into()));
    let permissions = fs::metadata(&path).map_or(Permissions::from_mode(0o644), |old| old.permissions());
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(path.with_file_name(""))?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
