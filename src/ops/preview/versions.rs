//! The two versions of a set that a preview compares.

use std::collections::BTreeSet;
use std::path::Path;

use super::changes;
use super::counterpart::{self, Counterpart};
use crate::model::words::some_of;
use crate::model::{Code, HelmRelease, Manifest, ObjectId, Problem, Problems, RUN, SetId};
use crate::ops::Comparison;
use crate::ops::offline::{Loaded, OfflineSet};
use crate::ops::run::{Run, Stage};
use crate::ops::stack::{ClusterSets, Scope, Selection, run_name};
use crate::schema;
use crate::template::{Base, Options, RootFiles, SetEntry, Source, Upgrades};

pub struct Versions {
    pub set: SetId,
    /// `None` if the set is new, or its base cannot be used.
    pub base: Option<Loaded>,
    /// `None` if the set has left its Stack.
    pub head: Option<Loaded>,
    pub is_new: bool,
    pub warnings: Vec<Problem>,
    pub comparison: Comparison,
    /// Its index among the sets of the base.
    pub base_index: usize,
}

impl Versions {
    fn new(set: SetId, old: Option<Loaded>, head: Option<Loaded>, base: &Base) -> Self {
        let mut warnings = Vec::from_iter(head.iter().flat_map(|head| head.rendered.warnings.clone()));
        let is_own = |old: &&Problem| old.code == Code::Unchecked && !warnings.iter().any(|it| is_same(old, it));
        let own = old.iter().flat_map(|old| &old.rendered.warnings).filter(is_own);
        warnings.extend(Vec::from_iter(own.map(|warning| base.explain(warning.clone()))));
        let mut comparison = Comparison::default();
        if let Some(old) = &old {
            let uncompared = base.uncompared(&old.files);
            comparison.unknown.extend(uncompared.unknown);
            for name in uncompared.var_files {
                warnings.push(Problem::new(
                    Code::Unchecked,
                    format!("git ignores {name}, so both sides have its variables"),
                ));
            }
        }
        let [before, now] = [&old, &head].map(|it| it.as_ref().map(|it| it.files.undecrypted()).unwrap_or_default());
        let changed =
            before.iter().chain(&now).filter(|(digest, _)| before.contains_key(*digest) != now.contains_key(*digest));
        // Each side has its files in another folder.
        for name in BTreeSet::from_iter(changed.filter_map(|(_, file)| Path::new(file).file_name())) {
            let name = name.display();
            comparison.unknown.push(format!("what else the change to {name} does, since sops cannot decrypt it"));
        }
        for key in head.iter().flat_map(|head| &head.withheld_environment) {
            comparison
                .unknown
                .push(format!("the value of ${key}, which the base does not read, and so the branch may not"));
        }
        if let (Some(old), Some(head)) = (&old, &head) {
            comparison.charts = changes::of_charts(old, head);
            comparison.other_changes = changes::of_set(old, head);
        }
        Self { set, is_new: old.is_none(), base: old, head, warnings, comparison, base_index: 0 }
    }

    /// Those of a Template. `candidates` are what its base may be.
    pub fn render(mut input: OfflineSet, candidates: &[Options], base: &Base) -> Result<Self, Problems> {
        let source = Source::open(input.options.clone())?;
        let set = source.set(input.namespace.as_deref(), &input.default_namespace)?;
        let counterpart = counterpart::find(&input, &set, source.contexts(), candidates, base);
        let mut old = Ok(None);
        if let Counterpart::Found(old_input) = &counterpart {
            old = render_base(old_input, Some(&set), base);
        }
        input.options.upgrades = upgrades(old.iter().flatten());
        // It is opened again, now that the secrets of the base are known.
        let head = input.clone().load_as(Source::open(input.options)?, set.clone()).without_errors()?;
        if matches!(counterpart, Counterpart::None) {
            old = Ok(counterpart::moved_manifests(&head, base));
        }
        let mut versions = Self::of(set, old, head, base);
        if let Counterpart::Renamed(was) = counterpart {
            let message = format!("the set was {was} at the base, so a sync makes a new one, and leaves that as it is");
            let hint = format!("to take its objects over, use --adopt=set:{}", was.name);
            versions.warnings.push(Problem::new(Code::Unchecked, message).hint(hint));
            versions.comparison.other_changes.push(format!("The set {was} is no longer synced, and stays as it is."));
        }
        Ok(versions)
    }

    fn of(set: SetId, old: Result<Option<Loaded>, Problems>, head: Loaded, base: &Base) -> Self {
        let errors = old.as_ref().err().cloned();
        let mut versions = Self::new(set, old.unwrap_or_default(), Some(head), base);
        if let Some(errors) = errors {
            versions.drop_base(errors);
        }
        versions
    }

    /// A branch may be there to repair the base, so it is shown on its own. `errors` say that they are the base's.
    pub fn drop_base(&mut self, Problems(errors): Problems) {
        let cause = errors.first().and_then(|error| error.message.lines().next()).unwrap_or_default();
        let set = &self.set;
        self.comparison.unknown.push(format!("what the set {set} has now, so all of it shows as created; {cause}"));
        self.warnings.extend(errors);
        self.base = None;
        self.is_new = false;
    }

    /// The releases that both versions have, with other inputs.
    fn changed_releases(&self) -> Vec<&HelmRelease> {
        let (Some(old), Some(head)) = (&self.base, &self.head) else { return Vec::new() };
        let differs = |old: &HelmRelease, new: &HelmRelease| old.inputs != new.inputs || old.packages != new.packages;
        let has_changed =
            |new: &&HelmRelease| old.rendered.releases.iter().any(|it| it.id == new.id && differs(it, new));
        head.rendered.releases.iter().filter(has_changed).collect()
    }

    /// A part of a new or changed chart may show only on a cluster that has certain kinds or objects, or at a certain time.
    pub fn note_asking_charts(&mut self) {
        let is_in_base =
            |new: &HelmRelease| self.base.iter().flat_map(|it| &it.rendered.releases).any(|it| it.id == new.id);
        let new = self.head.iter().flat_map(|head| &head.rendered.releases).filter(|release| !is_in_base(release));
        let unknown = Vec::from_iter(new.chain(self.changed_releases()).filter_map(HelmRelease::unseen_offline));
        self.comparison.unknown.extend(unknown);
    }

    /// With no cluster, a chart that insists on looking up its passwords can be rendered only as an install.
    pub fn note_installs(&mut self) {
        let installs = self.changed_releases().into_iter().filter(|release| release.is_install);
        if let names @ [_, ..] = &Vec::from_iter(installs.map(|release| &release.id))[..] {
            let what =
                format!("what an upgrade of {} renders, since with no cluster only an install does", some_of(names));
            self.comparison.unknown.push(what + "; --sandbox shows it");
        }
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

/// `set` overrides what it is called there. `None` if it has no object.
fn render_base(input: &OfflineSet, set: Option<&SetId>, base: &Base) -> Result<Option<Loaded>, Problems> {
    // As in a cluster that has had it for a while.
    let options = Options { upgrades: Upgrades::All, ..input.options.clone() };
    let loaded = Source::open(options).and_then(|source| {
        let set = set.cloned().map_or_else(|| input.name(&source), Ok)?;
        Ok(input.clone().load_as(source, set))
    });
    if let Ok(loaded) = &loaded {
        base.branch.inherit_secrets(&loaded.rendered, &loaded.variables);
    }
    match loaded.and_then(Loaded::without_errors) {
        Err(Problems(errors)) if errors.iter().all(|problem| problem.code == Code::EmptyTemplate) => Ok(None),
        Err(errors) => Err(explain(errors, base)),
        Ok(loaded) => Ok(Some(loaded)),
    }
}

pub fn explain(Problems(problems): Problems, base: &Base) -> Problems {
    Problems(problems.into_iter().map(|problem| base.explain(problem)).collect())
}

/// The releases of the base.
fn upgrades<'a>(sets: impl Iterator<Item = &'a Loaded>) -> Upgrades {
    let releases = sets.flat_map(|set| &set.rendered.releases).map(|release| release.id.clone());
    Upgrades::Of(BTreeSet::from_iter(releases).into())
}

/// The Stack at the base, with all its clusters. `None` if it is new.
pub fn scope_at(base: &Base, head: &Scope) -> Result<Option<Scope>, Problems> {
    let in_place = base.options(&head.stack.options)?;
    let mut files =
        in_place.map(RootFiles::read).transpose().map_err(|it| explain(it, base))?.filter(RootFiles::is_stack);
    if files.is_none() {
        let moved = base.changed_templates(&head.stack.options).into_iter().filter_map(|it| RootFiles::read(it).ok());
        let mut stacks = Vec::from_iter(moved.filter(RootFiles::is_stack));
        // One that has another name too is known by its sets.
        let shares_sets =
            |files: &RootFiles| files.set_names().any(|name| head.stack.set_names().any(|own| own == name));
        let same = stacks.iter().position(|files| files.written_name() == head.stack.name);
        files = same.or_else(|| stacks.iter().position(shares_sets)).map(|index| stacks.swap_remove(index));
    }
    let open = |files| Scope::offline(files, &Selection::default(), head.namespace.clone());
    let scope = files.map(open).transpose().map_err(|errors| explain(errors, base))?;
    for set in scope.iter().flat_map(|scope| &scope.clusters).flat_map(|on| &on.sets) {
        base.pass_on_variables(&set.options);
    }
    Ok(scope)
}

/// For a Stack that is new: the Template of the base that made the same set with no Stack.
fn on_its_own(entry: &SetEntry, scope: &Scope, base: &Base) -> Option<Result<Loaded, Problems>> {
    let head = OfflineSet::in_stack(entry, scope.namespace.as_deref(), Vec::new());
    let source = Source::open(head.options.clone()).ok()?;
    let set = head.name(&source).ok()?;
    let lone = OfflineSet { options: Options { name: None, in_stack: None, ..head.options }, namespace: None, ..head };
    let mut candidates = counterpart::candidates(&lone.options, base).ok()?;
    candidates.retain(RootFiles::has_header);
    let Counterpart::Found(old) = counterpart::find(&lone, &set, source.contexts(), &candidates, base) else {
        return None;
    };
    base.pass_on_variables(&old.options);
    render_base(&old, None, base).map(|old| old.filter(|old| old.set == set)).transpose()
}

/// The sets of a Stack on one cluster that it `covers`, with those that have left it. The error has the sets that cannot
/// be rendered.
pub fn of_stack(
    scope: &Scope,
    on: &ClusterSets,
    covers: &dyn Fn(&str) -> bool,
    old: Result<Option<&Scope>, &Problems>,
    base: &Base,
    comparison: &mut Comparison,
) -> Result<Vec<(Run, Versions)>, Vec<Run>> {
    let in_stack = |run: Run, entry: &SetEntry| run.in_stack(run_name(&on.cluster, &entry.name), entry.needs.clone());
    let was = old.ok().flatten().and_then(|old| {
        let same_context = old.clusters.iter().find(|was| was.cluster.context == on.cluster.context);
        Some((old, same_context.or(old.clusters.iter().find(|was| was.cluster.name == on.cluster.name))?))
    });
    let was = was.map(|(old, was)| (old, was.only(covers)));
    let on = &on.only(covers);
    let mut olds = Vec::new();
    if let Some((old, was)) = &was {
        let results = old.render(was, |set| render_base(&set, None, base)?.ok_or_else(Problems::default));
        olds.extend(was.sets.iter().zip(results.into_iter().map(Some)));
    }
    if let Ok(None) = old {
        olds.extend(on.sets.iter().filter_map(|entry| Some((entry, Some(on_its_own(entry, scope, base)?)))));
        let joins = |(entry, _): &(&SetEntry, _)| {
            format!("The set {} joins the Stack, and is compared with its own Template.", entry.name)
        };
        comparison
            .other_changes
            .extend(Vec::from_iter(olds.iter().map(joins).filter(|it| !comparison.other_changes.contains(it))));
    }
    let upgrades = upgrades(olds.iter().filter_map(|(_, old)| old.as_ref()?.as_ref().ok()));
    let load = |mut set: OfflineSet| {
        set.options.upgrades = upgrades.clone();
        set.load()?.without_errors()
    };
    let mut sets = Vec::new();
    let mut failures = Vec::new();
    for (entry, result) in on.sets.iter().zip(scope.render(on, load)) {
        let head = match result {
            Ok(head) => head,
            Err(Problems(errors)) => {
                let mut run = in_stack(Run::new(&entry.name, None, None, Stage::Ended), entry);
                run.outcome.refuse(errors);
                failures.push(run);
                continue;
            }
        };
        let is_same = |(was, old): &(&SetEntry, Option<Result<Loaded, _>>)| {
            old.as_ref().is_some_and(|old| old.as_ref().map_or(was.name == entry.name, |old| old.set == head.set))
        };
        let index = olds.iter().position(is_same);
        let old = match index.and_then(|index| olds[index].1.take()) {
            Some(Err(Problems(errors))) if errors.is_empty() => Ok(None),
            Some(result) => result.map(Some),
            None => old.map(|_| None).map_err(Problems::clone),
        };
        let versions = Versions::of(head.set.clone(), old, head, base);
        let run =
            Run { is_selected: scope.selection.has_set(&on.cluster, &entry.name), ..in_stack(versions.run(), entry) };
        sets.push((run, Versions { base_index: index.unwrap_or(0), ..versions }));
    }
    if !failures.is_empty() {
        return Err(failures);
    }
    // A sync finds a set that has left by the name of its Stack.
    let is_renamed = was.as_ref().is_some_and(|(old, _)| old.stack.name != scope.stack.name);
    for (base_index, (entry, old)) in olds.into_iter().enumerate().rev() {
        match old {
            Some(Ok(old)) => {
                let is_selected = scope.selection.has_set(&on.cluster, &entry.name) && !is_renamed;
                let versions = Versions { base_index, ..Versions::new(old.set.clone(), Some(old), None, base) };
                sets.push((Run { is_selected, ..in_stack(versions.run(), entry) }, versions));
            }
            Some(Err(Problems(errors))) if !errors.is_empty() => {
                let name = run_name(&on.cluster, &entry.name);
                comparison
                    .unknown
                    .push(format!("what {name} has, which leaves the Stack and cannot be rendered at the base"));
            }
            _ => {}
        }
    }
    Ok(sets)
}
