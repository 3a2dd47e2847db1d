//! The two versions of a set that a preview compares.

use std::collections::BTreeSet;
use std::path::Path;

use crate::model::{Code, Manifest, ObjectId, Problem, Problems, RUN, SetId};
use crate::ops::offline::{Loaded, OfflineSet};
use crate::ops::run::{Run, Stage};
use crate::ops::stack::{ClusterSets, Scope, Selection, run_name};
use crate::schema;
use crate::template::{Base, Options, RootFiles, SetEntry, Source};

pub struct Versions {
    pub set: SetId,
    /// `None` if the set is new.
    pub base: Option<Loaded>,
    /// `None` if the set has left its Stack.
    pub head: Option<Loaded>,
    pub warnings: Vec<Problem>,
    /// Its index among the sets of the base.
    pub base_index: usize,
}

impl Versions {
    pub fn new(set: SetId, old: Option<Loaded>, head: Option<Loaded>, base: &Base) -> Self {
        let mut warnings = Vec::from_iter(head.iter().flat_map(|head| head.rendered.warnings.clone()));
        let is_own = |old: &&Problem| old.code == Code::Unchecked && !warnings.iter().any(|it| is_same(old, it));
        let own = old.iter().flat_map(|old| &old.rendered.warnings).filter(is_own);
        warnings.extend(Vec::from_iter(own.map(|warning| base.explain(warning.clone()))));
        Self { set, base: old, head, warnings, base_index: 0 }
    }

    /// Those of a Template.
    pub fn render(input: OfflineSet, base: &Base) -> Result<Self, Problems> {
        let source = Source::open(input.options.clone())?;
        let set = source.set(input.namespace.as_deref(), &input.default_namespace)?;
        let head = input.clone().load_as(source, set.clone()).without_errors()?;
        let mut old = None;
        let mut renamed = None;
        if let Some(options) = options_at(base, &input.options)? {
            let input = OfflineSet { options, ..input };
            let was = at_base(base, || input.name(&Source::open(input.options.clone())?), |_| {})?;
            if was.name.is_empty() || was == set {
                old = render_base(&input, Some(&set), base).map(Some).or_else(unless_empty)?;
            } else {
                let message =
                    format!("the set was {was} at the base, so a sync makes a new one, and leaves that as it is");
                let hint = format!("to take its objects over, use --adopt=set:{}", was.name);
                renamed = Some(Problem::new(Code::Unchecked, message).hint(hint));
            }
        }
        let mut versions = Self::new(set, old, Some(head), base);
        versions.warnings.extend(renamed);
        Ok(versions)
    }

    /// It has yet to be given a stage.
    pub fn run(&self) -> Run {
        Run { is_removed: self.head.is_none(), ..Run::new(&self.set.name, Some(self.set.clone()), None, Stage::Ended) }
    }

    pub fn both(&self) -> impl Iterator<Item = &Loaded> {
        self.base.iter().chain(&self.head)
    }

    /// What the schemas at hand say of the working tree, and not of the base. The real cluster may be of another version.
    pub fn new_schema_problems(&self) -> Vec<Problem> {
        let check = |it: &Loaded| schema::check_all(&it.rendered.manifests, &it.input.needed_crds, true).problems;
        let old: BTreeSet<_> = self.base.iter().flat_map(check).map(|problem| problem.message).collect();
        self.head.iter().flat_map(check).filter(|problem| !old.contains(&problem.message)).collect()
    }

    /// The Jobs that run in every sync of both versions. That they run again is no change of the working tree's.
    pub fn constant_jobs(&self) -> BTreeSet<ObjectId> {
        let of = |version: &Option<Loaded>| -> BTreeSet<_> {
            let always = |manifest: &&Manifest| manifest.body["metadata"]["annotations"][RUN] == "always";
            version.iter().flat_map(|it| &it.rendered.manifests).filter(always).map(Manifest::id).collect()
        };
        &of(&self.base) & &of(&self.head)
    }
}

/// Whether the two sides warn of the same. Each has its files in another folder.
fn is_same(old: &Problem, new: &Problem) -> bool {
    match (&old.location, &new.location) {
        (Some(a), Some(b)) => {
            old.code == new.code && a.line == b.line && Path::new(&a.file).file_name() == Path::new(&b.file).file_name()
        }
        _ => old == new,
    }
}

/// `set` overrides what it is called there.
fn render_base(input: &OfflineSet, set: Option<&SetId>, base: &Base) -> Result<Loaded, Problems> {
    let render = || {
        let source = Source::open(input.options.clone())?;
        let set = set.cloned().map_or_else(|| input.name(&source), Ok)?;
        input.clone().load_as(source, set).without_errors()
    };
    at_base(base, render, |loaded| {
        let message = "it needs files that git ignores, so it has those of the working tree";
        let hint = "a change to them, such as a chart's dependency, is not seen";
        loaded.rendered.warnings.push(Problem::new(Code::Unchecked, message).hint(hint));
    })
}

/// A base that has no object is no base.
fn unless_empty(problems: Problems) -> Result<Option<Loaded>, Problems> {
    if problems.0.iter().all(|problem| problem.code == Code::EmptyTemplate) { Ok(None) } else { Err(problems) }
}

/// Tries `work` again with the files that git ignores, and then has `borrowed` say so.
fn at_base<T>(base: &Base, work: impl Fn() -> Result<T, Problems>, borrowed: impl Fn(&mut T)) -> Result<T, Problems> {
    let mut result = work();
    if result.is_err() && base.borrow_ignored_files() {
        result = work();
        if let Ok(value) = &mut result {
            borrowed(value);
        }
    }
    result.map_err(|all| Problems(all.0.into_iter().map(|it| base.explain(it)).collect()))
}

/// `None` if the template or the environment is new.
fn options_at(base: &Base, options: &Options) -> Result<Option<Options>, Problem> {
    let Some(mut options) = base.options(options)? else { return Ok(None) };
    let names = RootFiles::environments(&options)?;
    if names.is_empty() {
        options.environment = None;
    }
    Ok(options.environment.as_ref().is_none_or(|name| names.contains(name)).then_some(options))
}

/// The Stack at the base, with all its clusters. `None` if it is new, or was another one.
pub fn scope_at(base: &Base, head: &Scope) -> Result<Option<Scope>, Problems> {
    let Some(options) = base.options(&head.stack.options)? else { return Ok(None) };
    let read = || {
        let files = RootFiles::read(options.clone())?;
        files.is_stack().then(|| Scope::offline(files, &Selection::default(), head.namespace.clone())).transpose()
    };
    at_base(base, read, |_| {})
}

/// The sets of a Stack on one cluster, with those that have left it. The error has the sets that cannot be rendered.
pub fn of_stack(
    (scope, on): (&Scope, &ClusterSets),
    old: Option<&Scope>,
    base: &Base,
) -> Result<Vec<(Run, Versions)>, Vec<Run>> {
    let in_stack = |run: Run, entry: &SetEntry| run.in_stack(run_name(&on.cluster, &entry.name), entry.needs.clone());
    let mut failures = Vec::new();
    let mut fail = |entry: &SetEntry, Problems(errors)| {
        let mut run = in_stack(Run::new(&entry.name, None, None, Stage::Ended), entry);
        run.outcome.refuse(errors);
        failures.push(run);
    };
    let mut heads = Vec::new();
    let mut olds = Vec::new();
    for (entry, result) in on.sets.iter().zip(scope.render(on, |set| set.load()?.without_errors())) {
        match result {
            Ok(head) => heads.push((entry, head)),
            Err(problems) => fail(entry, problems),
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
                Err(problems) => fail(entry, problems),
            }
        }
    }
    if !failures.is_empty() {
        return Err(failures);
    }
    let mut sets = Vec::new();
    for (entry, head) in heads {
        let index =
            olds.iter().position(|(_, old): &(_, Option<Loaded>)| old.as_ref().is_some_and(|it| it.set == head.set));
        let versions = Versions::new(head.set.clone(), index.and_then(|index| olds[index].1.take()), Some(head), base);
        let run = Run { is_selected: scope.selection.has_set(&entry.name), ..in_stack(versions.run(), entry) };
        sets.push((run, Versions { base_index: index.unwrap_or(0), ..versions }));
    }
    // A sync finds a set that has left by the name of its Stack.
    let is_renamed = old.is_some_and(|old| old.stack.name != scope.stack.name);
    for (base_index, (entry, old)) in olds.into_iter().enumerate().rev() {
        let Some(old) = old else { continue };
        let is_selected = scope.selection.has_set(&entry.name) && !is_renamed;
        let versions = Versions { base_index, ..Versions::new(old.set.clone(), Some(old), None, base) };
        sets.push((Run { is_selected, ..in_stack(versions.run(), entry) }, versions));
    }
    Ok(sets)
}
