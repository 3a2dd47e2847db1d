//! What the inventory holds while a plan runs, and after it.

use crate::health;
use crate::plan::decide::{Decision, Draft, Verdict};
use crate::plan::desired::PerDesired;
use crate::plan::{Inputs, Inventory, JobRecord, Prior};

/// It covers every object that may exist at any point of the run, and each Job that is to run is due.
pub fn during(inputs: Inputs, decisions: &PerDesired<Decision>, pruned: &[Draft]) -> Inventory {
    let mut inventory = inputs.observed.inventory.clone().unwrap_or_default();
    for draft in pruned {
        inventory.add(inputs.set, &draft.step.target.id);
    }
    for (desired, Decision { verdict, job_digest, .. }) in inputs.desired().iter().zip(decisions) {
        inventory.add(inputs.set, desired.id());
        let Some(digest) = job_digest else { continue };
        let record = match (verdict, verdict.prior()) {
            (Verdict::Dormant, _) if inventory.job(desired.id()).is_none() => JobRecord::Ran(digest.clone()),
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

/// It covers the template's objects, and the kinds whose members could not be seen.
pub fn after(inputs: Inputs, decisions: &PerDesired<Decision>) -> Inventory {
    let observed = inputs.observed;
    let mut inventory = Inventory::default();
    inventory.kinds.extend(observed.unlistable_kinds().map(|(kind, _)| kind.clone()));
    if let Some(stored) = &observed.inventory
        && !inventory.kinds.is_empty()
    {
        inventory.namespaces.clone_from(&stored.namespaces);
    }
    for (desired, Decision { verdict, job_digest, .. }) in inputs.desired().iter().zip(decisions) {
        inventory.add(inputs.set, desired.id());
        let Some(digest) = job_digest else { continue };
        let record = match (verdict, observed.job_record(desired.id())) {
            (Verdict::Dormant, Some(record)) => record.clone(),
            _ if verdict.staying().is_some_and(|live| health::has_failed(&live.body())) => JobRecord::Due(None),
            _ => JobRecord::Ran(digest.clone()),
        };
        inventory.record_job(desired.id(), record);
    }
    inventory
}
