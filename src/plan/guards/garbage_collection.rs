//! An object that stays must not lose all its owners, or the garbage collector would delete it.

use std::collections::HashMap;

use crate::model::{Code, Problem};
use crate::plan::{Operation, Plan};

pub fn check(plan: &Plan) -> Vec<Problem> {
    let deleted: HashMap<_, _> =
        plan.steps().filter_map(|step| step.operation.deleted()).map(|live| (&live.meta.uid, &live.id)).collect();
    let members = plan.members.values().filter_map(|member| member.live.as_ref());
    let released = plan.steps().filter_map(|step| match &step.operation {
        Operation::Release(live) => Some(live),
        _ => None,
    });
    let mut problems = Vec::new();
    for live in members.chain(released) {
        let owners: Option<Vec<_>> = live.meta.owner_references.iter().map(|owner| deleted.get(&owner.uid)).collect();
        let Some([owner, ..]) = owners.as_deref() else { continue };
        let mut edits =
            plan.steps().filter(|step| step.target.id == live.id).flat_map(|step| step.change.edited_paths());
        if !edits.any(|path| path.starts_with("/metadata/ownerReferences")) {
            let message = format!("{} is to stay, but Kubernetes would delete it with its owner {owner}", live.id);
            let hint = "remove its metadata.ownerReferences first, for example with `kubectl edit`";
            problems.push(Problem::new(Code::GarbageCollection, message).object(&live.id).hint(hint));
        }
    }
    problems
}
