//! A sync with `--plan` must make the changes that were saved, and no others.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Action, Code, ObjectId, Problem, SetId};
use crate::plan::fingerprint::Fingerprint;
use crate::plan::saved::full_name;
use crate::plan::{ClusterId, Plan, SavedPlan};

pub fn check(saved: &SavedPlan, cluster: &ClusterId, set: &SetId, plan: &Plan) -> Result<(), Problem> {
    let wrong_subject =
        |message| Err(Problem::new(Code::StalePlan, message).hint("check --context, --name and -n, or plan again"));
    let ClusterId { context, server, uid } = &saved.cluster;
    let same_cluster = uid.as_ref().zip(cluster.uid.as_ref()).map_or(*server == cluster.server, |(a, b)| a == b);
    if !same_cluster {
        return wrong_subject(format!("the saved plan is for another cluster: context {context} ({server})"));
    }
    if saved.set != *set {
        return wrong_subject(format!("the saved plan is for the set {}, not {set}", saved.set));
    }
    let mut differences = compare(saved.seals().collect(), summarise(plan, |it| it.seal(&saved.salt)));
    if let Some(reviewed) = &saved.also_deletes {
        differences.extend(further_losses(plan, reviewed));
    }
    refuse_any(&differences)
}

pub fn refuse_any(differences: &[String]) -> Result<(), Problem> {
    if differences.is_empty() {
        return Ok(());
    }
    let message = format!("the plan is no longer the saved one:\n{}", differences.join("\n"));
    Err(Problem::new(Code::StalePlan, message).hint("plan again with --save-plan, and review the new plan"))
}

/// How the changes of `new` differ from those of `old` that are not done yet, one line each.
pub fn differences(old: &Plan, new: &Plan, is_done: impl Fn(&ObjectId) -> bool) -> Vec<String> {
    let [mut old_steps, new_steps] = [old, new].map(|plan| summarise(plan, |fingerprint| fingerprint.hashes));
    old_steps.retain(|id, _| !is_done(id));
    [compare(old_steps, new_steps), further_losses(new, &old.also_deleted().map(full_name).collect())].concat()
}

fn further_losses(plan: &Plan, reviewed: &BTreeSet<String>) -> Vec<String> {
    let further = plan.also_deleted().filter(|id| !reviewed.contains(&full_name(id)));
    further.map(|id| format!("{id}: would now be deleted too, which was not planned")).collect()
}

fn summarise<T>(plan: &Plan, digest: impl Fn(&Fingerprint) -> T) -> BTreeMap<ObjectId, (Action, T)> {
    plan.steps().map(|step| (step.target.id.clone(), (step.change.action, digest(&step.fingerprint)))).collect()
}

fn compare<T: PartialEq>(old: BTreeMap<ObjectId, (Action, T)>, new: BTreeMap<ObjectId, (Action, T)>) -> Vec<String> {
    let ids: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let describe = |id| match (old.get(id), new.get(id)) {
        (old, new) if old == new => None,
        (Some((old, _)), Some((new, _))) if old == new => Some(format!("{id}: the {} is not the same", new.name())),
        (Some((old, _)), Some((new, _))) => Some(format!("{id}: was to {}, is now to {}", old.name(), new.name())),
        (Some((old, _)), None) => Some(format!("{id}: is no longer to {}", old.name())),
        (None, new) => new.map(|(new, _)| format!("{id}: is now to {}, which was not planned", new.name())),
    };
    ids.into_iter().filter_map(describe).collect()
}
