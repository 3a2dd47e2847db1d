//! An object that is to stay must not be left for the garbage collector, or another controller of Kubernetes, to delete.

use std::collections::HashSet;

use crate::kinds::{cascade, secret};
use crate::model::{Code, Live, OwnerReference, Problem, Target};
use crate::plan::dependents::Dependents;
use crate::plan::owners::{self, LostOwner};
use crate::plan::{Answers, Halt, Inputs, Plan, Question, is_kept};

/// Refuses to lose an object that a controller would delete because of the plan. `cause` completes "would delete it".
pub fn check_dependent(inputs: Inputs, dependent: &Live, cause: &str, hint: &str) -> Result<(), Problem> {
    let id = &dependent.id;
    let reason = if is_kept(dependent) {
        "is marked to be kept"
    } else if inputs.is_wanted(id) {
        "is to stay"
    } else {
        return Ok(());
    };
    let message = format!("{id} {reason}, but Kubernetes would delete it {cause}");
    Err(Problem::new(Code::GarbageCollection, message).object(id).hint(hint))
}

/// Every object that stays must keep an owner, if it has any, whether the plan removes its owners or writes its
/// ownerReferences.
pub fn check(inputs: Inputs, plan: &Plan, dependents: &Dependents, answers: &Answers) -> Result<Vec<Problem>, Halt> {
    const HINT: &str = "remove its metadata.ownerReferences first, for example with `kubectl edit`";
    let mut problems = Vec::new();
    for (owner, dependent) in dependents.all() {
        problems.extend(check_dependent(inputs, dependent, &format!("with its owner {owner}"), HINT).err());
    }
    let staying = plan.owners_afterwards();
    let unseen = staying.iter().flat_map(|(id, all)| all.iter().filter_map(|it| owners::question(inputs, id, it)));
    answers.require(unseen)?;
    for (id, references) in staying {
        let mut fates = Vec::new();
        for reference in &references {
            fates.push(match dependents.deleted(&reference.uid) {
                Some(owner) => Some(LostOwner::Deleted(owner.clone())),
                None => owners::lost(inputs, id, reference, answers)?,
            });
        }
        let Some(Some(fate)) = fates.iter().min() else { continue };
        let message = format!("{id} is to stay, but Kubernetes would delete it {fate}");
        let desired = inputs.desired().find(id).map(|index| &inputs.desired()[index]);
        problems.push(match desired.filter(|desired| !OwnerReference::all_of(&desired.body).is_empty()) {
            Some(desired) => desired
                .problem(Code::GarbageCollection, message)
                .hint("remove its metadata.ownerReferences from the template: a UID is valid for one object only"),
            None => Problem::new(Code::GarbageCollection, message).object(id).hint(HINT),
        });
    }
    problems.extend(check_companions(inputs, plan, answers)?);
    problems.extend(check_tokens(inputs, plan, answers)?);
    Ok(problems)
}

/// Controllers delete a Service's Endpoints and a PVC's volume, with no ownerReference.
fn check_companions(inputs: Inputs, plan: &Plan, answers: &Answers) -> Result<Vec<Problem>, Halt> {
    let mut companions = Vec::new();
    for deleted in plan.steps().filter_map(|step| step.operation.deleted()) {
        let Some(id) = cascade::companion(deleted) else { continue };
        let Some(resource) = inputs.observed.discovery.preferred(&id.kind) else { continue };
        companions.push((deleted, Target { resource: resource.clone(), id }));
    }
    answers.require(companions.iter().map(|(_, target)| Question::Get(target.clone())))?;
    let mut problems = Vec::new();
    for (deleted, target) in companions {
        match answers.one(Question::Get(target.clone()))? {
            Ok(Some(live)) if cascade::goes_with_companion(live) => {
                let hint = "keep both or neither; a volume also stays with persistentVolumeReclaimPolicy: Retain";
                problems.extend(check_dependent(inputs, live, &format!("with {}", deleted.id), hint).err());
            }
            Err(error) if !error.is_forbidden() => problems.push(error.problem_with("read", &target.id)),
            _ => {}
        }
    }
    Ok(problems)
}

/// The token controller deletes a token Secret whose ServiceAccount does not exist.
fn check_tokens(inputs: Inputs, plan: &Plan, answers: &Answers) -> Result<Vec<Problem>, Halt> {
    let deleted: HashSet<_> = plan.steps().filter(|step| step.change.is_loss()).map(|step| &step.target.id).collect();
    let mut problems = Vec::new();
    for token in inputs.desired().ordinary() {
        let Some(account) = secret::account_of_token(token.id(), &token.body) else { continue };
        let Some(resource) = inputs.observed.discovery.preferred(&account.kind) else { continue };
        let is_provided =
            inputs.desired().has(&account) || inputs.siblings.creates(&account) || account.name == "default";
        let question = Question::Get(Target { resource: resource.clone(), id: account.clone() });
        if deleted.contains(&account) || !is_provided && matches!(answers.one(question)?, Ok(None)) {
            let message = format!("{} is to stay, but Kubernetes would delete it without {account}", token.id());
            problems.push(token.problem(Code::GarbageCollection, message).hint("put both in the template, or neither"));
        }
    }
    Ok(problems)
}
