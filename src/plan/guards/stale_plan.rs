//! A sync with `--plan` must make the changes that were saved, and no others.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::model::{Action, Code, ObjectId, Problem, SetId};
use crate::plan::fingerprint::Fingerprint;
use crate::plan::{ClusterId, Plan, SavedPlan, Step};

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
    let mut differences = compare(numbered(saved.seals()), summarise(plan.steps(), |it| it.seal(&saved.salt)));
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
pub fn differences(old: &Plan, new: &Plan, is_done: impl Fn(&Step) -> bool) -> Vec<String> {
    let old_steps = summarise(old.steps().filter(|step| !is_done(step)), |fingerprint| fingerprint.hashes);
    let new_steps = summarise(new.steps(), |fingerprint| fingerprint.hashes);
    [compare(old_steps, new_steps), further_losses(new, &old.also_deleted().map(ObjectId::full_name).collect())]
        .concat()
}

fn further_losses(plan: &Plan, reviewed: &BTreeSet<String>) -> Vec<String> {
    let further = plan.also_deleted().filter(|id| !reviewed.contains(&id.full_name()));
    further.map(|id| format!("{id}: would now be deleted too, which was not planned")).collect()
}

/// Hooks can give one object several steps, so each has its number among those.
type Summary<T> = BTreeMap<(ObjectId, usize), (Action, T)>;

fn summarise<'a, T>(steps: impl Iterator<Item = &'a Step>, digest: impl Fn(&Fingerprint) -> T) -> Summary<T> {
    numbered(steps.map(|step| (step.target.id.clone(), (step.change.action, digest(&step.fingerprint)))))
}

fn numbered<T>(steps: impl Iterator<Item = (ObjectId, (Action, T))>) -> Summary<T> {
    let (mut summary, mut counts) = (Summary::new(), HashMap::new());
    for (id, step) in steps {
        let number = *counts.entry(id.clone()).and_modify(|count| *count += 1).or_insert(0);
        summary.insert((id, number), step);
    }
    summary
}

fn compare<T: PartialEq>(old: Summary<T>, new: Summary<T>) -> Vec<String> {
    let ids: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let describe = |key @ (id, _): &(ObjectId, usize)| match (old.get(key), new.get(key)) {
        (old, new) if old == new => None,
        (Some((old, _)), Some((new, _))) if old == new => Some(format!("{id}: the {} is not the same", new.name())),
        (Some((old, _)), Some((new, _))) => Some(format!("{id}: was to {}, is now to {}", old.name(), new.name())),
        (Some((old, _)), None) => Some(format!("{id}: is no longer to {}", old.name())),
        (None, new) => new.map(|(new, _)| format!("{id}: is now to {}, which was not planned", new.name())),
    };
    ids.into_iter().filter_map(describe).collect()
}
