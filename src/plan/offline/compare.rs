//! The plans from one version of some sets to the next.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::kinds::discovery;
use super::model::Model;
use crate::model::{
    Certainty, Code, Discovery, Effect, EffectType, ObjectId, Problem, Problems, Rendered, Secrets, SetId,
};
use crate::plan::{
    Claims, DroppedRelease, EarlierSet, Goal, Observed, Options, Plan, Siblings, resolve, resolve_delete_hooks,
    resolve_dropping,
};

/// One of the sets on a cluster. They are given in the order in which they run.
pub struct Comparison {
    pub set: SetId,
    /// `None` if the set is new.
    pub base: Option<Rendered>,
    /// `None` if the set has left its Stack.
    pub head: Option<Rendered>,
    pub is_selected: bool,
    /// The sets that run before it, by their places.
    pub follows: Vec<usize>,
}

/// The plan of each selected set. `at_base` marks the problems that the base has, and `salt` is random.
pub fn compare(
    sets: Vec<Comparison>,
    options: &Options,
    salt: &str,
    at_base: impl Fn(Problem) -> Problem,
) -> Vec<Option<Plan>> {
    let versions = sets.iter().flat_map(|it| it.head.iter().chain(&it.base));
    let discovery = discovery(&Vec::from_iter(versions.flat_map(Rendered::all)));
    let mut prepared = Vec::new();
    for comparison in sets {
        let Comparison { set, base, head, is_selected, follows } = comparison;
        let result = prepare(&set, base, head, &discovery, salt, &at_base);
        prepared.push((set, is_selected, follows, result));
    }
    let goals = prepared
        .iter()
        .map(|(set, is_selected, _, result)| (set, result.as_ref().ok().map(|it| &it.goal), *is_selected));
    let (claims, mut conflicts) = Claims::of(goals);
    let models = prepared.iter().filter_map(|(.., result)| result.as_ref().ok());
    let others = Arc::new(BTreeMap::from_iter(models.flat_map(|it| it.model.observed.labelled.clone())));
    let (mut plans, mut earlier) = (Vec::new(), BTreeMap::new());
    for (place, (set, is_selected, follows, result)) in prepared.into_iter().enumerate() {
        let plan = match (result, conflicts.remove(&set)) {
            _ if !is_selected => None,
            (Err(Problems(errors)), _) | (_, Some(errors)) => Some(Plan { errors, ..Plan::default() }),
            (Ok(Prepared { model, goal, secrets }), None) => {
                let before = follows.iter().filter_map(|other| earlier.get(other).cloned()).collect();
                let siblings = Siblings { claims: claims.clone(), is_sync: true, ..Siblings::after(before) };
                let model = Model { others: others.clone(), ..model };
                let plan = model.plan(&goal, options, &secrets, &siblings);
                earlier.insert(place, Arc::new(EarlierSet::planned(&set, goal, &plan, &model.observed)));
                Some(without_the_unknown(plan, &model.observed))
            }
        };
        plans.push(plan);
    }
    plans
}

/// For each selected set, the errors for the objects that another has too. A set with other mistakes is left out.
pub fn conflicts(sets: &[(&SetId, &Rendered)], is_selected: impl Fn(&SetId) -> bool) -> BTreeMap<SetId, Vec<Problem>> {
    let discovery = discovery(&Vec::from_iter(sets.iter().flat_map(|(_, rendered)| rendered.all())));
    let goal = |(set, rendered): &(&SetId, &Rendered)| {
        Some(Arc::new(Goal::Sync(resolve((*rendered).clone(), set, &discovery).ok()?)))
    };
    let goals = Vec::from_iter(sets.iter().map(goal));
    Claims::of(sets.iter().zip(&goals).map(|((set, _), goal)| (*set, goal.as_ref(), is_selected(set)))).1
}

struct Prepared {
    /// It holds the base.
    model: Model,
    goal: Arc<Goal>,
    secrets: Secrets,
}

fn prepare(
    set: &SetId,
    base: Option<Rendered>,
    mut head: Option<Rendered>,
    discovery: &Discovery,
    salt: &str,
    at_base: impl Fn(Problem) -> Problem,
) -> Result<Prepared, Problems> {
    let (mut model, mut secrets) = (Model::empty(set, discovery.clone()), Secrets::default());
    for version in base.iter().chain(&head) {
        secrets.add_all(&version.secrets);
    }
    let deleted = if head.is_none() { base.clone().unwrap_or_default() } else { Rendered::default() };
    let dropped = base.as_ref().zip(head.as_mut()).map(|(old, new)| DroppedRelease::between(old, new));
    if let Some(base) = base {
        for release in head.iter_mut().flat_map(|head| &mut head.releases) {
            release.is_install = base.releases.iter().all(|old| old.id != release.id);
        }
        let marked = |problems: Vec<_>| Problems(problems.into_iter().map(&at_base).collect());
        let goal = Goal::Sync(resolve(base, set, discovery).map_err(|problems| marked(problems.0))?);
        let plan = model.plan(&goal, &Options { dry_run: true, ..Options::default() }, &secrets, &Siblings::default());
        marked(plan.errors.clone()).or(())?;
        model.install(plan, goal.desired(), salt);
    }
    let goal = match head {
        Some(head) => Goal::Sync(resolve_dropping(head, dropped.unwrap_or_default(), set, discovery)?),
        None => Goal::Delete(resolve_delete_hooks(deleted, set, discovery)?),
    };
    Ok(Prepared { model, goal: goal.into(), secrets })
}

/// The report says once that no cluster was asked.
fn without_the_unknown(mut plan: Plan, observed: &Observed) -> Plan {
    plan.warnings.retain(|warning| warning.code != Code::Unchecked);
    for step in plan.steps_mut() {
        let is_grave = |effect: &Effect| matches!(effect.r#type, EffectType::Access | EffectType::DataLoss);
        step.change.effects.retain(|effect| effect.certainty != Certainty::Unknown || is_grave(effect));
    }
    drop_outside_references(&mut plan, observed);
    plan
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
