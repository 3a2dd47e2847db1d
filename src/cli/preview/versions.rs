//! The two versions of a set that a preview compares.

use std::collections::BTreeSet;

use crate::cli::offline::{Loaded, OfflineSet};
use crate::model::{Code, Manifest, ObjectId, Problem, Problems, RUN, Rendered, SetId, json};
use crate::schema;
use crate::template::{Base, Options, RootFiles, Source};

pub struct Versions {
    pub set: SetId,
    /// `None` if the set is new.
    pub base: Option<Loaded>,
    /// `None` if the set has left its Stack.
    pub head: Option<Loaded>,
    pub warnings: Vec<Problem>,
    pub is_selected: bool,
    /// The sets that run before it, by their places.
    pub follows: Vec<usize>,
    /// Its place among the sets of the base.
    pub base_place: usize,
}

impl Versions {
    pub fn new(set: SetId, old: Option<Loaded>, head: Option<Loaded>, base: &Base) -> Self {
        let mut warnings = Vec::from_iter(head.iter().flat_map(|head| head.rendered.warnings.clone()));
        // The same warning names its file by another path on each side.
        let is_own = |old: &&Problem| {
            let end = old.message.rsplit('/').next().unwrap_or_default();
            old.code == Code::Unchecked && !warnings.iter().any(|it| it.message.ends_with(end))
        };
        let own = old.iter().flat_map(|old| &old.rendered.warnings).filter(is_own);
        warnings.extend(Vec::from_iter(own.map(|warning| base.explain(warning.clone()))));
        Self { set, base: old, head, warnings, is_selected: true, follows: Vec::new(), base_place: 0 }
    }

    /// Those of a Template.
    pub fn render(input: OfflineSet, base: &Base) -> Result<Self, Problems> {
        let source = Source::open(input.options.clone())?;
        let set = source.set(input.namespace.as_deref(), &input.default_namespace)?;
        let head = input.clone().load_as(source, set.clone()).without_errors()?;
        let (mut old, mut renamed) = (None, None);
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

/// Has these Jobs run only if they change.
pub fn run_on_change(jobs: &BTreeSet<ObjectId>, mut rendered: Rendered) -> Rendered {
    for manifest in rendered.manifests.iter_mut().filter(|manifest| jobs.contains(&manifest.id())) {
        json::set(&mut manifest.body, &["metadata", "annotations", RUN], "on-change".into());
    }
    rendered
}

/// `set` overrides what it is called there.
pub fn render_base(input: &OfflineSet, set: Option<&SetId>, base: &Base) -> Result<Loaded, Problems> {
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
pub fn unless_empty(problems: Problems) -> Result<Option<Loaded>, Problems> {
    if problems.0.iter().all(|problem| problem.code == Code::EmptyTemplate) { Ok(None) } else { Err(problems) }
}

/// Tries `work` again with the files that git ignores, and then has `borrowed` say so.
pub fn at_base<T>(
    base: &Base,
    work: impl Fn() -> Result<T, Problems>,
    borrowed: impl Fn(&mut T),
) -> Result<T, Problems> {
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
