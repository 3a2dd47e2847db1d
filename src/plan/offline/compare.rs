//! The plan from one version of a template to the next.

use super::kinds::discovery;
use super::model::Model;
use crate::model::{Certainty, Code, Effect, EffectType, ObjectId, Problem, Problems, Rendered, SetId};
use crate::plan::{Goal, Observed, Options, Plan, resolve};

/// Without a `base`, the set is new. `at_base` marks the problems that it has, and `salt` is random.
pub fn compare(
    set: &SetId,
    base: Option<Rendered>,
    mut head: Rendered,
    options: &Options,
    salt: &str,
    at_base: impl Fn(Problem) -> Problem,
) -> Result<Plan, Problems> {
    let discovery = discovery(&Vec::from_iter(head.all().chain(base.iter().flat_map(Rendered::all))));
    let (mut model, mut secrets) = (Model::empty(set, discovery.clone()), head.secrets.clone());
    if let Some(base) = base {
        secrets.add_all(&base.secrets);
        for release in &mut head.releases {
            release.is_install = base.releases.iter().all(|old| old.id != release.id);
        }
        let marked = |problems: Vec<_>| Problems(problems.into_iter().map(&at_base).collect());
        let goal = Goal::Sync(resolve(base, set, &discovery).map_err(|problems| marked(problems.0))?);
        let plan = model.plan(&goal, &Options { dry_run: true, ..Options::default() }, &secrets);
        marked(plan.errors.clone()).or(())?;
        model.install(plan, goal.desired(), salt);
    }
    let mut plan = model.plan(&Goal::Sync(resolve(head, set, &discovery)?), options, &secrets);
    plan.warnings.retain(|warning| warning.code != Code::Unchecked);
    for step in plan.steps_mut() {
        step.change.effects.retain(|it| it.certainty != Certainty::Unknown || it.r#type == EffectType::Access);
    }
    drop_outside_references(&mut plan, &model.observed);
    Ok(plan)
}

/// What neither version of the template has may well exist in the real cluster.
pub fn drop_outside_references(plan: &mut Plan, observed: &Observed) {
    let planned: Vec<_> = plan.steps().map(|step| step.target.id.clone()).collect();
    let is_ours = |id: &ObjectId| observed.live(id).is_some() || planned.contains(id);
    let is_true = |effect: &Effect| effect.r#type != EffectType::BrokenReference || effect.objects.iter().all(is_ours);
    for step in plan.steps_mut() {
        step.change.effects.retain(is_true);
    }
}
