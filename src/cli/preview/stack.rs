//! The two versions of a Stack's sets on one cluster.

use super::versions::{Versions, at_base, render_base, unless_empty};
use crate::cli::offline::Loaded;
use crate::cli::stack::Scope;
use crate::model::{Problem, Problems};
use crate::stack::{ClusterSets, Departed, Graph, Selection};
use crate::template::{Base, RootFiles};

/// The problems of each set that cannot be rendered, by its name.
type Failures = Vec<(String, Problems)>;

/// The Stack at the base, with all its clusters. `None` if it is new, or was another one.
pub fn scope_at(base: &Base, head: &Scope) -> Result<Option<Scope>, Problems> {
    let Some(options) = base.options(&head.stack.options)? else { return Ok(None) };
    let read = || {
        let files = RootFiles::read(options.clone())?;
        files.is_stack().then(|| Scope::offline(files, &Selection::default(), head.namespace.clone())).transpose()
    };
    at_base(base, read, |_| {})
}

/// Its sets in the order in which they run, and the warnings for those that have left and stay.
pub fn versions(
    (scope, on): (&Scope, &ClusterSets),
    old: Option<&Scope>,
    base: &Base,
    prunes_sets: bool,
) -> Result<(Vec<Versions>, Vec<Problem>), Failures> {
    let (mut heads, mut olds, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for (entry, result) in on.sets.iter().zip(scope.render(on, |set| set.load()?.without_errors())) {
        match result {
            Ok(head) => heads.push((entry, head)),
            Err(problems) => failures.push((entry.name.clone(), problems)),
        }
    }
    let was = old.and_then(|old| {
        let same_context = old.clusters.iter().find(|was| was.cluster.context == on.cluster.context);
        Some((old, same_context.or(old.clusters.iter().find(|was| was.cluster.name == on.cluster.name))?))
    });
    if let Some((old, was)) = was {
        for (entry, result) in was.sets.iter().zip(old.render(was, |set| render_base(&set, None, base))) {
            match result.map(Some).or_else(unless_empty) {
                Ok(loaded) => olds.push((entry, loaded)),
                Err(problems) => failures.push((entry.name.clone(), problems)),
            }
        }
    }
    if !failures.is_empty() {
        return Err(failures);
    }
    let is_renamed = old.is_some_and(|old| old.stack.name != scope.stack.name);
    let (mut sets, mut entries, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    for (entry, head) in heads {
        let place =
            olds.iter().position(|(_, old): &(_, Option<Loaded>)| old.as_ref().is_some_and(|it| it.set == head.set));
        let versions = Versions::new(head.set.clone(), place.and_then(|place| olds[place].1.take()), Some(head), base);
        sets.push(Versions {
            is_selected: scope.selection.has_set(&entry.name),
            base_place: place.unwrap_or(0),
            ..versions
        });
        entries.push(entry);
    }
    for (base_place, (entry, old)) in olds.into_iter().enumerate().rev() {
        let Some(old) = old else { continue };
        // A sync finds a set that has left by the name of its Stack.
        let is_selected = scope.selection.has_set(&entry.name) && !is_renamed;
        if is_selected && !prunes_sets {
            warnings.push(Departed::warning(&old.set));
        }
        let versions = Versions::new(old.set.clone(), Some(old), None, base);
        sets.push(Versions { is_selected: is_selected && prunes_sets, base_place, ..versions });
        entries.push(entry);
    }
    let graph = Graph::new(entries.iter().map(|entry| (&*entry.name, &entry.needs)))
        .reversed(|place| sets[place].head.is_none());
    for (place, versions) in sets.iter_mut().enumerate() {
        versions.follows = graph.before(place).iter().copied().collect();
    }
    Ok((sets, warnings))
}
