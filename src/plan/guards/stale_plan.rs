//! A sync with `--plan` must make the changes that were saved, and no others.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Action, Code, ObjectId, Problem, SetId};
use crate::plan::fingerprint::Fingerprint;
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
    refuse_any(&compare(saved.seals().collect(), summarise(plan, |fingerprint| fingerprint.seal(&saved.salt))))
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
    let [mut old, new] = [old, new].map(|plan| summarise(plan, |fingerprint| fingerprint.hashes));
    old.retain(|id, _| !is_done(id));
    compare(old, new)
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
