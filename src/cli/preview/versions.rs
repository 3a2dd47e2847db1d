//! The two versions of a set that a preview compares.

use std::collections::BTreeSet;

use crate::model::{Code, Manifest, ObjectId, Policy, Problem, Problems, RUN, Rendered, SetId, json};
use crate::schema;
use crate::template::{Base, Options, Source};

pub struct Version {
    /// What it was rendered from.
    pub options: Options,
    pub rendered: Rendered,
}

pub struct Versions {
    pub set: SetId,
    pub policy: Policy,
    /// `None` if the set is new.
    pub base: Option<Version>,
    pub head: Version,
    pub warnings: Vec<Problem>,
}

impl Versions {
    pub fn render(options: Options, namespace: Option<&str>, base: &Base) -> Result<Self, Problems> {
        let source = Source::open(options.clone())?;
        let (set, policy) = (source.set(namespace, "default")?, source.policy());
        let head = Version { rendered: source.render(&set, None)?, options };
        let mut versions = Self { set, policy, base: None, head, warnings: Vec::new() };
        if let Some(options) = options_at(base, &versions.head.options)? {
            let mut result = versions.render_base(&options, namespace);
            if result.is_err() && base.borrow_ignored_files() {
                result = versions.render_base(&options, namespace);
                let message = "the base needs files that git ignores, so it has those of the working tree";
                let hint = "a change to them, such as a chart's dependency, is not seen";
                versions.warnings.extend(result.is_ok().then(|| Problem::new(Code::Unchecked, message).hint(hint)));
            }
            let rendered = result.map_err(|all| Problems(all.0.into_iter().map(|it| base.explain(it)).collect()))?;
            // The same warning names its file by another path on each side.
            let is_own = |old: &&Problem| {
                let end = old.message.rsplit('/').next().unwrap_or_default();
                old.code == Code::Unchecked
                    && !versions.head.rendered.warnings.iter().any(|it| it.message.ends_with(end))
            };
            let own = rendered.iter().flat_map(|rendered| &rendered.warnings).filter(is_own);
            versions.warnings.extend(own.map(|warning| base.explain(warning.clone())));
            versions.base = rendered.map(|rendered| Version { options, rendered });
        }
        Ok(versions)
    }

    fn render_base(&mut self, options: &Options, namespace: Option<&str>) -> Result<Option<Rendered>, Problems> {
        let source = Source::open(options.clone())?;
        let set = source.set_or_nameless(namespace, "default")?;
        if !set.name.is_empty() && set != self.set {
            let message = format!("the set was {set} at the base, so a sync makes a new one, and leaves that as it is");
            let hint = format!("to take its objects over, use --adopt=set:{}", set.name);
            self.warnings.push(Problem::new(Code::Unchecked, message).hint(hint));
            return Ok(None);
        }
        match source.render(&self.set, None) {
            Err(problems) if problems.0.iter().all(|problem| problem.code == Code::EmptyTemplate) => Ok(None),
            result => result.map(Some),
        }
    }

    pub fn manifests(&self) -> Vec<&Manifest> {
        self.base.iter().chain([&self.head]).flat_map(|version| version.rendered.all()).collect()
    }

    /// What the schemas at hand say of the working tree, and not of the base. The real cluster may be of another version.
    pub fn new_schema_problems(&self) -> Vec<Problem> {
        let check = |version: &Version| schema::check_all(&version.rendered.manifests, true).problems;
        let old: BTreeSet<_> = self.base.iter().flat_map(check).map(|problem| problem.message).collect();
        check(&self.head).into_iter().filter(|problem| !old.contains(&problem.message)).collect()
    }

    /// The Jobs that run in every sync of both versions. That they run again is no change of the working tree's.
    pub fn constant_jobs(&self) -> BTreeSet<ObjectId> {
        let of = |version: &Version| -> BTreeSet<_> {
            let always = |manifest: &&Manifest| manifest.body["metadata"]["annotations"][RUN] == "always";
            version.rendered.manifests.iter().filter(always).map(Manifest::id).collect()
        };
        &self.base.as_ref().map(of).unwrap_or_default() & &of(&self.head)
    }
}

/// Has these Jobs run only if they change.
pub fn run_on_change(jobs: &BTreeSet<ObjectId>, mut rendered: Rendered) -> Rendered {
    for manifest in rendered.manifests.iter_mut().filter(|manifest| jobs.contains(&manifest.id())) {
        json::set(&mut manifest.body, &["metadata", "annotations", RUN], "on-change".into());
    }
    rendered
}

/// `None` if the template or the environment is new.
fn options_at(base: &Base, options: &Options) -> Result<Option<Options>, Problem> {
    let Some(mut options) = base.options(options)? else { return Ok(None) };
    let names = Source::environments(&options)?;
    if names.is_empty() {
        options.environment = None;
    }
    Ok(options.environment.as_ref().is_none_or(|name| names.contains(name)).then_some(options))
}
