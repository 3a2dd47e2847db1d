//! An object that moves to another set of a Stack: it is not deleted, and its records go with it.

use crate::kinds::workload;
use crate::model::kind::STATEFUL_SET;
use crate::model::words::some_of;
use crate::model::{Action, Code, Hook, Live, Problem, SetId};
use crate::plan::release::record::ReleaseProgress;
use crate::plan::stack::membership::NAME as STACK_LABEL;
use crate::plan::{Goal, Inputs, Inventories, Inventory, Observed, Operation, Plan, ReleaseKey, Step};

/// Whatever the plan destroys may have moved to a set whose objects are unknown.
pub fn check_unseen_sets(inputs: Inputs, plan: &Plan) -> Option<Problem> {
    let unknown = &inputs.stack.owners.unknown;
    let stored = inputs.observed.inventory.as_ref().and_then(|inventory| inventory.stack.as_ref());
    let is_lone_sync = inputs.stack.membership.is_none() && matches!(inputs.goal, Goal::Sync(_));
    let (sets, hint) = match stored {
        Some(stack) if is_lone_sync => {
            let unlabel = format!("{STACK_LABEL}-");
            let leave = inputs.kube_context().kubectl("label", &Inventory::target(inputs.set).id, &[&unlabel]);
            let hint = format!(
                "sync the Stack with --only set:{}, or add --no-prune\nif the set has left the Stack for good: {leave}",
                inputs.set.name
            );
            (format!("another set of the Stack {}", stack.name), hint)
        }
        _ if unknown.is_empty() => return None,
        _ => {
            let hint = match inputs.goal {
                Goal::Sync(_) | Goal::Rollback(..) | Goal::Test(_) => {
                    "select that set too to see why, or add --no-prune"
                }
                Goal::Delete(_) => "a dry run of a sync shows why; or delete this set on its own, with --name and -n",
            };
            (format!("a set that cannot be rendered: {}", some_of(unknown)), hint.into())
        }
    };
    let destroyed = plan.steps().filter_map(|step| match &step.operation {
        Operation::Destroy(live) if !live.is_terminating() => Some(&live.id),
        _ => None,
    });
    let ids = Vec::from_iter(destroyed);
    let message = format!("the plan would delete {}, which may have moved to {sets}", some_of(&ids));
    (!ids.is_empty()).then(|| Problem::new(Code::UnmetDependency, message).hint(hint))
}

/// Adds the records of releases and Jobs that have moved, until their new set has its own: it may not run this time.
pub fn keep_records(inputs: Inputs, after: &mut Inventory) {
    let Some(stored) = &inputs.observed.inventory else { return };
    let inventories = &inputs.stack.owners.inventories.0;
    for (key, record) in &stored.releases {
        let Some(new_set) = inputs.other_set_of_release(key) else { continue };
        let taken = inventories.get(new_set).and_then(|inventory| inventory.release(key));
        if taken.is_none_or(|taken| taken.progress != ReleaseProgress::Done) {
            after.releases.entry(key.clone()).or_insert_with(|| record.clone());
        }
    }
    if stored.jobs.is_empty() {
        return;
    }
    for (new_set, job) in inputs.stack.owners.of_others(inputs.set) {
        if workload::can_complete(&job.id().kind)
            && let Some(record) = stored.job(job.id())
            && inventories.get(new_set).is_none_or(|inventory| inventory.job(job.id()).is_none())
        {
            after.record_job(job.id(), record.clone());
        }
    }
}

/// The set that has taken the release whose hook left this member. It cannot adopt what the chart rendered only once.
pub fn new_set_of_hook<'a>(inputs: Inputs<'a>, member: &Live) -> Option<&'a SetId> {
    if !Hook::is_helm_hook(member) {
        return None;
    }
    let mut records = inputs.observed.release_records();
    let (key, _) = records.find(|(_, record)| record.hook_objects.contains(&member.id.full_name()))?;
    inputs.other_set_of_release(key)
}

/// Whether a plan may be another one if it is known what the other sets have: something leaves the set, or comes from
/// another, or is for several of them.
pub fn may_concern_others(plan: &Plan, observed: &Observed, inventories: &Inventories) -> bool {
    let mut others = inventories.0.iter().filter(|(set, _)| set.label() != observed.label);
    let others_have_data = others.any(|(_, inventory)| inventory.kinds.contains(&STATEFUL_SET.into()));
    let is_own = |step: &Step| {
        // It may take the place of one that another set has dropped, and start on empty volumes.
        if others_have_data && step.target.id.kind == STATEFUL_SET && step.change.action == Action::Create {
            return false;
        }
        let is_adopted = step.apply().and_then(|it| it.prior.live()).is_some_and(|it| !it.is_member(&observed.label));
        let is_shared = step.target.id.kind.is_crd() || step.change.also_deleted().next().is_some();
        matches!(step.change.action, Action::Create | Action::Update) && !is_adopted && !is_shared
    };
    let after = &plan.inventory_after;
    let forgets = |stored: &Inventory| {
        stored.releases.keys().any(|key| after.release(key).is_none())
            || stored.jobs.keys().any(|job| !after.jobs.contains_key(job))
    };
    let mut charts = after.releases.keys().filter(|key| matches!(key, ReleaseKey::Chart(_)));
    !plan.steps().all(is_own)
        || plan.creates_namespace
        || plan.pending > 0
        || observed.inventory.as_ref().is_some_and(forgets)
        || charts.any(|key| inventories.sets_with(key).any(|set| set.label() != observed.label))
}
