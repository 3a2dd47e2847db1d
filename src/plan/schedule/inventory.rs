//! What the inventory holds while a plan runs, and after it.

use crate::health;
use crate::model::Policy;
use crate::model::kind::CONFIG_MAP;
use crate::plan::decide::{Decision, Draft, ReleaseRuns, Verdict};
use crate::plan::desired::PerDesired;
use crate::plan::stack::handover;
use crate::plan::{Goal, Inputs, Inventory, JobRecord, Prior, StackMembership};

/// It covers every object that may exist at any point of the run, and each Job that is to run is due.
pub fn during(inputs: Inputs, decisions: &PerDesired<Decision>, pruned: &[Draft], releases: &ReleaseRuns) -> Inventory {
    let mut inventory = inputs.observed.inventory.clone().unwrap_or_default();
    inventory.stack = stack(inputs);
    inventory.policy = policy(inputs);
    for (key, run) in releases {
        inventory.record_release(key, run.during.clone());
    }
    for draft in pruned {
        inventory.add(inputs.set, &draft.step.target.id);
    }
    for (desired, Decision { verdict, job_digest }) in inputs.desired().iter().zip(decisions) {
        if desired.is_ordinary() || verdict.draft().is_some() {
            inventory.add(inputs.set, desired.id());
        }
        let Some(digest) = job_digest else { continue };
        let record = match (verdict, verdict.prior()) {
            (Verdict::NoStep, _) if inventory.job(desired.id()).is_none() => JobRecord::Ran(digest.clone()),
            (_, Some(Prior::EarlierRun(old) | Prior::Replaced(old) | Prior::Terminating(old))) => {
                JobRecord::Due(Some(old.meta.uid.clone()))
            }
            (_, Some(Prior::Nothing)) => JobRecord::Due(None),
            _ => continue,
        };
        inventory.record_job(desired.id(), record);
    }
    inventory
}

/// It covers the template's objects, what hooks have left, and the kinds whose members could not be seen.
pub fn after(inputs: Inputs, decisions: &PerDesired<Decision>, pruned: &[Draft], releases: &ReleaseRuns) -> Inventory {
    if inputs.goal.is_test() {
        return during(inputs, decisions, pruned, releases);
    }
    let all = inputs.desired();
    let observed = inputs.observed;
    let mut inventory = Inventory::of_stack(stack(inputs));
    if let Some(stored) = &observed.inventory {
        inventory.uid = stored.uid.clone();
        inventory.changed_at = stored.changed_at;
        inventory.last_run = stored.last_run.clone();
        // A Job that has run must not run again because it was held, or left the set for a while.
        if inputs.options.is_partial() || inputs.goal.is_rollback() {
            inventory.jobs.clone_from(&stored.jobs);
        }
        inventory.kinds.extend(observed.unlistable_kinds().map(|(kind, _)| kind.clone()));
        if !inventory.kinds.is_empty() {
            inventory.namespaces.clone_from(&stored.namespaces);
        }
    }

    for member in observed.live_members().filter(|live| inputs.stays(live) && !all.has(&live.id)) {
        inventory.add(inputs.set, &member.id);
    }
    // An inventory from before it held the policy gets that with the first plan that writes anyway.
    let writes = !pruned.is_empty() || decisions.iter().any(|decision| decision.verdict.draft().is_some());
    if writes || changes_policy(inputs) || observed.inventory.as_ref().is_none_or(|stored| stored.policy.is_some()) {
        inventory.policy = policy(inputs);
    }
    inventory.releases.clone_from(&all.other_records);
    for (key, run) in releases {
        if all.drops(key) {
            inventory.releases.remove(key);
        } else {
            inventory.record_release(key, run.after.clone());
        }
    }
    for (desired, Decision { verdict, job_digest }) in all.iter().zip(decisions) {
        let id = desired.id();
        if all.drops(&desired.release_key()) && desired.is_hook() {
            continue;
        }
        let is_covered = observed.inventory.as_ref().is_some_and(|stored| stored.covers(inputs.set, id));
        // An inventory with no kind at all would look damaged.
        let stays_listed = is_covered && desired.unknown_kind.is_none() || inventory.kinds.is_empty();
        if desired.is_ordinary() || verdict.draft().is_some() || stays_listed {
            inventory.add(inputs.set, id);
        }
        let Some(digest) = job_digest else { continue };
        let record = match (verdict, observed.job_record(desired.id())) {
            (Verdict::NoStep, Some(record)) => record.clone(),
            _ if verdict.staying().is_some_and(|live| health::has_failed(&live.body())) => JobRecord::Due(None),
            _ => JobRecord::Ran(digest.clone()),
        };
        inventory.record_job(desired.id(), record);
    }
    // The same for charts that render nothing.
    if inventory.kinds.is_empty() && all.releases.values().any(|release| release.chart.is_some()) {
        inventory.kinds.insert(CONFIG_MAP.into());
    }
    handover::keep_records(inputs, &mut inventory);
    inventory
}

/// A set that is synced on its own stays in its Stack.
fn stack(inputs: Inputs) -> Option<StackMembership> {
    inputs.stack.membership.clone().or_else(|| inputs.observed.inventory.as_ref()?.stack.clone())
}

/// Only a sync changes it: a rollback from an older checkout must not lift a guard.
fn policy(inputs: Inputs) -> Option<Policy> {
    if !matches!(inputs.goal, Goal::Sync(_)) {
        return inputs.observed.inventory.as_ref()?.policy.clone();
    }
    Some(inputs.policy())
}

pub fn changes_policy(inputs: Inputs) -> bool {
    let Some(stored) = &inputs.observed.inventory else { return false };
    !inputs.options.is_preview && policy(inputs).unwrap_or_default() != stored.policy.clone().unwrap_or_default()
}
