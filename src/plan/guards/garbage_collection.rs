//! An object that is to stay must not be left for the garbage collector, or another controller of Kubernetes, to delete.

use std::collections::{BTreeMap, HashSet};

use crate::kinds::{cascade, secret, storage};
use crate::model::kind::{PV, PVC};
use crate::model::{Code, Live, ObjectId, OwnerReference, Problem, Target};
use crate::plan::checks::dependents::{Dependents, LostOwner, lost_owner, owner_question};
use crate::plan::{Answers, Apply, Halt, Inputs, Plan, Prior, Question, Step, annotations, is_kept};

/// Refuses to lose an object that a controller would delete because of the plan. `cause` completes "would delete it".
pub fn check_dependent(inputs: Inputs, dependent: &Live, cause: &str, hint: &str) -> Result<(), Problem> {
    let id = &dependent.id;
    let reason = if is_kept(dependent) {
        annotations::why_kept(dependent)
    } else if inputs.is_wanted(id) {
        "is to stay".into()
    } else {
        return Ok(());
    };
    let message = format!("{id} {reason}, but Kubernetes would delete it {cause}");
    Err(Problem::new(Code::GarbageCollection, message).object(id).hint(hint))
}

/// Every object that stays must keep an owner, if it has any, whether the plan removes its owners or writes its
/// ownerReferences.
pub fn check(inputs: Inputs, plan: &Plan, dependents: &Dependents, answers: &Answers) -> Result<Vec<Problem>, Halt> {
    let hint = |id: &ObjectId| {
        format!("remove its metadata.ownerReferences first: {}", inputs.kube_context().kubectl("edit", id, &[]))
    };
    let mut problems = Vec::new();
    for (owner, dependent) in dependents.all() {
        let cause = format!("with its owner {owner}");
        problems.extend(check_dependent(inputs, dependent, &cause, &hint(&dependent.id)).err());
    }
    let staying = plan.owners_afterwards();
    let unseen = staying.iter().flat_map(|(id, all)| all.iter().filter_map(|it| owner_question(inputs, id, it)));
    answers.require(unseen)?;
    for (id, references) in staying {
        let mut fates = Vec::new();
        for reference in &references {
            fates.push(match dependents.deleted(&reference.uid) {
                Some(owner) => Some(LostOwner::Deleted(owner.clone())),
                None => lost_owner(inputs, id, reference, answers)?,
            });
        }
        let Some(Some(fate)) = fates.iter().min() else { continue };
        let message = format!("{id} is to stay, but Kubernetes would delete it {fate}");
        let desired = inputs.desired().ordinary_named(id);
        problems.push(match desired.filter(|desired| !OwnerReference::all_of(&desired.body).is_empty()) {
            Some(desired) => desired
                .problem(Code::GarbageCollection, message)
                .hint("remove its metadata.ownerReferences from the template: a UID is valid for one object only"),
            None => Problem::new(Code::GarbageCollection, message).object(id).hint(hint(id)),
        });
    }
    problems.extend(check_companions(inputs, plan, dependents, answers)?);
    problems.extend(check_released_volumes(plan));
    problems.extend(check_tokens(inputs, plan, answers)?);
    Ok(problems)
}

/// Controllers delete a Service's Endpoints and a PVC's volume, with no ownerReference.
fn check_companions(
    inputs: Inputs,
    plan: &Plan,
    dependents: &Dependents,
    answers: &Answers,
) -> Result<Vec<Problem>, Halt> {
    let mut problems = Vec::new();
    let mut deleted = Vec::from_iter(plan.steps().filter_map(|step| step.operation.deleted()));
    let taken_along = plan.also_deleted().chain(dependents.all().map(|(_, live)| &live.id));
    deleted.extend(read_all(inputs, taken_along.filter(|id| id.kind == PVC), answers, &mut problems)?);
    let companions = BTreeMap::from_iter(deleted.iter().filter_map(|live| Some((cascade::companion(live)?, &live.id))));
    for live in read_all(inputs, companions.keys(), answers, &mut problems)? {
        let mut written = plan.steps().filter(|it| it.target.id == live.id).filter_map(Step::applied_body);
        if live.id.kind != PV || storage::is_wiped_on_release(&live.body()) || written.any(storage::is_wiped_on_release)
        {
            let hint = "keep both or neither; a volume also stays with persistentVolumeReclaimPolicy: Retain";
            problems.extend(check_dependent(inputs, live, &format!("with {}", companions[&live.id]), hint).err());
        }
    }
    Ok(problems)
}

/// Those that exist, and that the user may read. Any other failure is added to `problems`.
fn read_all<'a, 'b>(
    inputs: Inputs,
    ids: impl Iterator<Item = &'b ObjectId>,
    answers: &'a Answers,
    problems: &mut Vec<Problem>,
) -> Result<Vec<&'a Live>, Halt> {
    let target = |id: &ObjectId| {
        Some(Target { resource: inputs.observed.discovery.preferred(&id.kind)?.clone(), id: id.clone() })
    };
    let targets = Vec::from_iter(ids.filter_map(target));
    answers.require(targets.iter().cloned().map(Question::Get))?;
    let mut found = Vec::new();
    for target in targets {
        match answers.one(Question::Get(target.clone()))? {
            Ok(live) => found.extend(live),
            Err(error) if error.is_forbidden() => {}
            Err(error) => problems.push(error.problem_with("read", &target.id)),
        }
    }
    Ok(found)
}

/// A volume whose claim is gone is wiped as soon as it gets such a policy.
fn check_released_volumes(plan: &Plan) -> Vec<Problem> {
    let mut problems = Vec::new();
    for step in plan.steps().filter(|step| step.target.id.kind == PV) {
        let Some(Apply { prior: Prior::Updated(update), after: Some(after), .. }) = step.apply() else { continue };
        let before = update.live.body();
        let is_wiped_now = storage::is_wiped_on_release(&after.body()) && !storage::is_wiped_on_release(&before);
        if is_wiped_now && storage::is_released(&before) && is_kept(after) {
            let id = &step.target.id;
            let message =
                format!("{id} is marked to be kept, but Kubernetes would delete it by its new reclaim policy");
            let hint = "leave its persistentVolumeReclaimPolicy at Retain, or remove the mark";
            problems.push(Problem::new(Code::GarbageCollection, message).object(id).hint(hint));
        }
    }
    problems
}

/// The token controller deletes a token Secret whose ServiceAccount does not exist.
fn check_tokens(inputs: Inputs, plan: &Plan, answers: &Answers) -> Result<Vec<Problem>, Halt> {
    let deleted: HashSet<_> = plan.steps().filter(|step| step.change.is_loss()).map(|step| &step.target.id).collect();
    let mut problems = Vec::new();
    for token in inputs.desired().ordinary() {
        let Some(account) = secret::account_of_token(token.id(), &token.body) else { continue };
        let Some(resource) = inputs.observed.discovery.preferred(&account.kind) else { continue };
        let is_provided =
            inputs.desired().has(&account) || inputs.stack.earlier.creates(&account) || account.name == "default";
        let question = Question::Get(Target { resource: resource.clone(), id: account.clone() });
        if deleted.contains(&account) || !is_provided && matches!(answers.one(question)?, Ok(None)) {
            let message = format!("{} is to stay, but Kubernetes would delete it without {account}", token.id());
            problems.push(token.problem(Code::GarbageCollection, message).hint("put both in the template, or neither"));
        }
    }
    Ok(problems)
}
