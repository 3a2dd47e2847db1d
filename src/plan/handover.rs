//! An object that moves to another set of a Stack: it is not deleted, and its records go with it.

use std::collections::BTreeMap;

use super::release_record::{Progress, ReleaseKey};
use super::stack_mark::NAME as STACK_LABEL;
use super::{Goal, Inputs, Inventory, JobRecord, Operation, Plan};
use crate::kinds::workload;
use crate::model::words::some_of;
use crate::model::{Code, Hook, Live, ObjectId, Problem, SetId};

/// The inventories of a Stack on one cluster, as they were before the run.
#[derive(Default)]
pub struct Inventories(pub BTreeMap<SetId, Inventory>);

impl Inventories {
    pub fn sets_with(&self, release: &ReleaseKey) -> impl Iterator<Item = &SetId> {
        self.0.iter().filter(|(_, inventory)| inventory.release(release).is_some()).map(|(set, _)| set)
    }

    /// The sets in which a Job has run, each with the digest of that run.
    pub(super) fn runs_of(&self, job: &ObjectId) -> impl Iterator<Item = (&SetId, &String)> {
        self.0.iter().filter_map(|(set, inventory)| match inventory.job(job)? {
            JobRecord::Ran(digest) => Some((set, digest)),
            JobRecord::Due(_) => None,
        })
    }
}

/// Whatever the plan destroys may have moved to a set whose objects are unknown.
pub fn check_unseen_sets(inputs: Inputs, plan: &Plan) -> Option<Problem> {
    let unknown = &inputs.siblings.claims.unknown;
    let stored = inputs.observed.inventory.as_ref().and_then(|inventory| inventory.stack.as_ref());
    let is_lone_sync = inputs.siblings.mark.is_none() && !inputs.goal.is_delete() && !inputs.desired().is_rollback;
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
                Goal::Sync(_) => "select that set too to see why, or add --no-prune",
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
    let inventories = &inputs.siblings.inventories.0;
    for (name, record) in stored.releases.iter().flatten() {
        let Some(taker) = inputs.other_set_of_release(name) else { continue };
        let taken = inventories.get(taker).and_then(|inventory| inventory.releases.as_ref()?.get(name));
        if taken.is_none_or(|taken| taken.progress != Progress::Done) {
            after.releases.get_or_insert_default().entry(name.clone()).or_insert_with(|| record.clone());
        }
    }
    if stored.jobs.is_empty() {
        return;
    }
    for (taker, job) in
        inputs.siblings.claims.of_others(inputs.set).filter(|(_, it)| workload::can_complete(&it.id().kind))
    {
        if let Some(record) = stored.job(job.id())
            && inventories.get(taker).is_none_or(|inventory| inventory.job(job.id()).is_none())
        {
            after.record_job(job.id(), record.clone());
        }
    }
}

/// The set that has taken the release whose hook left this member. It cannot adopt what the chart rendered only once.
pub fn taker_of_hook<'a>(inputs: Inputs<'a>, member: &Live) -> Option<&'a SetId> {
    let records = inputs.observed.inventory.as_ref().filter(|_| Hook::is_helm_hook(member))?.releases.as_ref()?;
    let (name, _) = records.iter().find(|(_, record)| record.hook_objects.contains(&member.id.full_name()))?;
    inputs.other_set_of_release(name)
}
