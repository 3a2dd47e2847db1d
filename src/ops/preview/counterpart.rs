//! Finds a set at the base by what it is in the cluster: its name, its namespace and its contexts. Its path and the name
//! of its environment may have changed.

use std::collections::HashSet;

use crate::model::{Manifest, Problem, SetId};
use crate::ops::offline::{Loaded, OfflineSet};
use crate::template::{Base, Options, RootFiles, Source};

pub enum Counterpart {
    /// It may well fail to render.
    Found(Box<OfflineSet>),
    /// The same files and environment made this other set.
    Renamed(SetId),
    None,
}

/// The versions of the template that the base may have: the one in the same place, or else those that have moved.
pub fn candidates(options: &Options, base: &Base) -> Result<Vec<Options>, Problem> {
    let in_place = base.options(options)?;
    // What is left in the old place of a Template is not its base.
    if !RootFiles::has_header(options) || in_place.as_ref().is_some_and(RootFiles::has_header) {
        return Ok(Vec::from_iter(in_place));
    }
    let mut moved = base.changed_templates(options);
    // With `--name`, any Template would make the same set.
    if options.name.is_some() {
        let written = |options: &Options| RootFiles::read(options.clone()).ok().map(|files| files.written_name());
        moved.retain(|old| written(old) == written(options));
    }
    Ok(moved.into_iter().chain(in_place).collect())
}

/// `head` has been opened as `set`, for these `contexts`.
pub fn find(head: &OfflineSet, set: &SetId, contexts: &[String], candidates: &[Options], base: &Base) -> Counterpart {
    let wanted = &head.options.environment;
    let of_head = RootFiles::environments(&head.options).unwrap_or_default();
    let in_place = base.options(&head.options).ok().flatten().map(|options| options.files);
    let mut best = (0, Counterpart::None);
    for options in candidates {
        let is_in_place = in_place.as_ref() == Some(&options.files);
        let names = RootFiles::environments(options).unwrap_or_default();
        // A new environment may well be the same set on another cluster.
        let is_known = wanted.as_ref().is_some_and(|name| names.contains(name));
        let environments = if names.is_empty() { vec![None] } else { names.into_iter().map(Some).collect() };
        for environment in environments {
            let has_same_name = environment.is_none() || environment == *wanted;
            let is_gone = environment.as_ref().is_some_and(|name| !of_head.contains(name));
            let is_free = is_gone || is_known && !has_same_name;
            if !has_same_name && !is_free && contexts.is_empty() {
                continue;
            }
            let input = OfflineSet { options: Options { environment, ..options.clone() }, ..head.clone() };
            let opened = RootFiles::read(input.options.clone()).and_then(Source::open_leniently);
            let identity = opened.and_then(|source| Ok((input.name(&source)?, source.contexts().to_vec())));
            let rank = match &identity {
                Ok((was, pinned)) if was == set || was.name.is_empty() && is_in_place => {
                    let shares_context = pinned.iter().any(|context| contexts.contains(context));
                    let may_be_renamed = is_free && (pinned.is_empty() || contexts.is_empty());
                    4 * usize::from(shares_context) + 3 * usize::from(has_same_name) + 2 * usize::from(may_be_renamed)
                }
                _ => usize::from(has_same_name && is_in_place),
            };
            if rank > best.0 {
                best = match identity {
                    Ok((was, _)) if rank == 1 => (rank, Counterpart::Renamed(was)),
                    _ => (rank, Counterpart::Found(input.into())),
                };
            }
        }
    }
    best.1
}

/// Plain manifests do not name their set, so those that have moved are known by their objects.
pub fn moved_manifests(head: &Loaded, base: &Base) -> Option<Loaded> {
    if RootFiles::has_header(&head.input.options) {
        return None;
    }
    let objects: HashSet<_> = head.rendered.all().map(Manifest::id).collect();
    let shared = |old: &Loaded| old.rendered.all().filter(|manifest| objects.contains(&manifest.id())).count();
    let load = |options| {
        let input = OfflineSet { options, ..head.input.clone() };
        input.clone().load_as(Source::open(input.options).ok()?, head.set.clone()).without_errors().ok()
    };
    let moved = base.moved_manifests(&head.input.options, &head.files).into_iter().filter_map(load);
    moved.filter(|old| shared(old) > 0).max_by_key(shared)
}
