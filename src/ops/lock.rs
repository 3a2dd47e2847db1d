//! Pins the remote charts and modules of a Template or a Stack, and finds their newer versions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::offline::{self, OfflineSet};
use super::stack::{Scope, Selection};
use crate::foreign::helmfile;
use crate::model::words::{did_you_mean, some_of};
use crate::model::{Code, Problem, Problems, parallel};
use crate::template::sources::{Entry, Fetcher, LOCK_FILE, Listed, LockFile, Pin, Remote, Sources, Update, versions};
use crate::template::{Options, RootFiles};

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
    let is_update = update != Update::Named(Vec::new());
    if is_update && fetcher.is_offline() {
        let problem = Problem::new(Code::Usage, "--update asks the repositories, and --offline forbids that");
        return Err(problem.hint("leave out one of the two").into());
    }
    let sources = Arc::new(Sources::to_list(fetcher, update.clone()));
    let mut listing = Listing::default();
    for environment in environments {
        listing = list(Options { sources: sources.clone(), environment: environment.clone(), ..options.clone() })?;
    }
    let Listing { file, is_whole } = listing;
    let listed = sources.listed();
    if let Update::Named(names) = &update {
        let known = Vec::from_iter(BTreeSet::from_iter(listed.keys().map(|remote| &*remote.name)));
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            let hint = did_you_mean(name, known.iter().copied()).unwrap_or(format!("it has {}", some_of(&known)));
            let mut problem = Problem::new(Code::NotFound, format!("the template has no remote source called {name}"));
            if !known.is_empty() {
                problem.add_hint(&hint);
            }
            problem.add_hint("if a variable chooses it, add that --var");
            return Err(problem.into());
        }
    }
    let path = file.with_file_name(LOCK_FILE);
    let old = LockFile::read(&path)?;
    let user = file.file_name().unwrap_or_default().to_string_lossy();
    // A flag may have chosen other sources than the template has without it.
    let has_flags = options.environment.is_some() || !options.vars.is_empty() || !options.var_files.is_empty();
    let is_complete = is_whole && !has_flags && (!is_update || update == Update::All);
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
    let file = list(Options { sources: sources.clone(), ..options })?.file;
    let listed = sources.listed();
    let lock = LockFile::read(&file.with_file_name(LOCK_FILE))?;
    let ask = |(remote, Listed { pin, is_held }): &(Remote, Listed)| {
        // With none of its own, a Stack has those of its sets.
        let locked = lock.as_ref().map_or(is_held.then_some(pin), |lock| lock.pin(remote)).cloned();
        let allowed = if remote.is_range() { sources.fetcher.latest(remote)?.0 } else { pin.clone() };
        let newest = sources.fetcher.newest(remote, &allowed)?;
        Ok(Versions { remote: remote.clone(), locked, allowed, newest })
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

#[derive(Default)]
struct Listing {
    /// That of the Template or the Stack.
    file: PathBuf,
    /// No other `-e` would give it more sets.
    is_whole: bool,
}

/// Has the sources of all its environments and clusters listed.
fn list(options: Options) -> Result<Listing, Problems> {
    offline::refuse_pipes(&options)?;
    let options = Options { placeholders: true, ..options };
    let files = RootFiles::read(options.clone())?;
    let file = files.header_file().map(Path::to_owned).ok_or_else(|| {
        Problem::new(Code::Usage, "plain manifests have no remote charts or modules")
            .hint("give -f a Template or a Stack")
    })?;
    let (all, is_whole) = if files.is_stack() {
        sets_of_stack(files, &options)?
    } else {
        (in_each_environment(OfflineSet::new(options, None))?, true)
    };
    let mut errors = Vec::new();
    for Problems(found) in
        parallel::map(&all, |set| set.clone().load()?.without_errors()).into_iter().filter_map(Result::err)
    {
        errors.extend(Vec::from_iter(found.into_iter().filter(|problem| !errors.contains(problem))));
    }
    Problems(errors).or(Listing { file, is_whole })
}

/// With whether those are all. A `when` may leave a set out unless `-e` names an environment of the other sets.
fn sets_of_stack(files: RootFiles, options: &Options) -> Result<(Vec<OfflineSet>, bool), Problems> {
    let scope = Scope::offline(files, &Selection::default(), None)?;
    let mut missing = BTreeSet::from_iter(scope.stack.set_names());
    let mut all = Vec::new();
    for set in scope.clusters.iter().flat_map(|on| &on.sets) {
        missing.remove(&*set.name);
        all.extend(in_each_environment(OfflineSet::in_stack(set, None, Vec::new()))?);
    }
    let takes_environment =
        options.environment.is_none() && scope.stack.clusters.iter().all(|it| it.environment.is_none());
    let is_foreign = helmfile::is_helmfile(&options.files);
    if takes_environment && !is_foreign && !missing.is_empty() {
        for environment in BTreeSet::from_iter(all.iter().filter_map(|set| set.options.environment.clone())) {
            let files = RootFiles::read(Options { environment: Some(environment), ..options.clone() })?;
            for set in Scope::offline(files, &Selection::default(), None)?.clusters.iter().flat_map(|on| &on.sets) {
                if missing.remove(&*set.name) {
                    let options = Options { environment: None, ..set.options.clone() };
                    all.extend(in_each_environment(OfflineSet {
                        options,
                        ..OfflineSet::in_stack(set, None, Vec::new())
                    })?);
                }
            }
        }
    }
    Ok((all, !is_foreign && (missing.is_empty() || !takes_environment)))
}

fn in_each_environment(set: OfflineSet) -> Result<Vec<OfflineSet>, Problems> {
    let all = offline::environments(set.options.clone(), set.options.environment.is_none())?;
    Ok(all.into_iter().map(|options| OfflineSet { options, ..set.clone() }).collect())
}

/// `user` now has what is `listed`. An entry goes once none of the files that had it `stays`.
fn merge(
    old: LockFile,
    listed: BTreeMap<Remote, Listed>,
    user: &str,
    stays: impl Fn(&str) -> bool,
) -> (LockFile, Vec<LockChange>) {
    let mut others = old.sources;
    let mut sources = Vec::new();
    let mut changes = Vec::new();
    for (remote, Listed { pin, .. }) in listed {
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
