//! The PVCs that a StatefulSet's retention policy deletes when it is scaled down or deleted.

use serde_json::Value;

use crate::kinds::storage::{self, When};
use crate::kinds::workload::Workload;
use crate::model::kind::{POD, STATEFUL_SET};
use crate::model::{CascadeRisk, Code, Live, Note, OwnerReference, Problem, Query, Resource};
use crate::plan::guards::garbage_collection;
use crate::plan::{Answers, Halt, Inputs, Question, question};

pub fn on_delete(inputs: Inputs, live: &Live, answers: &Answers) -> Result<Option<Note>, Halt> {
    if live.id.kind != STATEFUL_SET {
        return Ok(None);
    }
    let body = live.body();
    if !storage::deletes_pvcs(&body, When::Deleted) {
        return Ok(None);
    }
    // Those that an earlier scale-down left behind still have their ownerReference.
    let goes =
        |pvc: &Live, ordinal| storage::ordinals(&body).contains(&ordinal) || !pvc.meta.owner_references.is_empty();
    deleted_pvcs(inputs, live, "whenDeleted", goes, answers)
}

/// `after` is the StatefulSet once it is updated, with the policy that the controller then goes by.
pub fn on_update(inputs: Inputs, live: &Live, after: &Value, answers: &Answers) -> Result<Option<Note>, Halt> {
    if !storage::deletes_pvcs(after, When::Scaled) {
        return Ok(None);
    }
    let before = live.body();
    let mut old = storage::ordinals(&before);
    let new = storage::ordinals(after);
    // A new policy also reaches the Pods that an earlier scale-down has yet to stop.
    if !storage::deletes_pvcs(&before, When::Scaled) {
        old.end = old.end.max(old.start.saturating_add_signed(Workload(&before).counts().replicas));
    }
    if old.is_empty() || new.start <= old.start && old.end <= new.end {
        return Ok(None);
    }
    deleted_pvcs(inputs, live, "whenScaled", |_, ordinal| old.contains(&ordinal) && !new.contains(&ordinal), answers)
}

/// `goes` is given each PVC of the StatefulSet, and its ordinal.
fn deleted_pvcs(
    inputs: Inputs,
    stateful_set: &Live,
    policy: &str,
    goes: impl Fn(&Live, u64) -> bool,
    answers: &Answers,
) -> Result<Option<Note>, Halt> {
    let id = &stateful_set.id;
    let body = stateful_set.body();
    let query = Query::new(&Resource::pvcs(), id.namespace.as_deref()).metadata_only();
    let pvcs = match answers.many(Question::List(query.clone()))? {
        Ok(pvcs) => pvcs,
        Err(error) if inputs.options.allow_cascade => {
            return Ok(Some(Note::Cascades(CascadeRisk::ListFailed(format!("cannot list {query}: {error}")))));
        }
        Err(error) => {
            let message =
                format!("{id} would delete PVCs by its policy {policy}, but {query} cannot be listed: {error}");
            let hint = "run again once you can list them, or add --allow-cascade to delete them unseen";
            return Err(Problem::new(Code::CascadeDelete, message).object(id).hint(hint).into());
        }
    };
    let mut ids = Vec::new();
    let mut refusals = Vec::new();
    for (pvc, ordinal) in question::pvcs_of(pvcs, &body).into_iter().filter(|(pvc, _)| !pvc.is_terminating()) {
        // Any other owner holds it.
        let is_own = |owner: &OwnerReference| owner.uid == stateful_set.meta.uid || owner.group_kind() == POD;
        if goes(pvc, ordinal) && pvc.meta.owner_references.iter().all(is_own) {
            let cause = format!("by the retention policy of {id}");
            let hint = format!("first sync that with persistentVolumeClaimRetentionPolicy.{policy}: Retain");
            refusals.extend(garbage_collection::check_dependent(inputs, pvc, &cause, &hint).err());
            ids.push(pvc.id.clone());
        }
    }
    if !refusals.is_empty() {
        return Err(Halt::Refuse(refusals));
    }
    Ok((!ids.is_empty()).then_some(Note::DeletesPvcs(ids)))
}
