//! An object that is to stay must not be left for the garbage collector to delete.

use crate::model::{Code, Live, ObjectId, OwnerReference, Problem, Target};
use crate::plan::dependents::Dependents;
use crate::plan::{Answers, Halt, Inputs, Plan, Question, is_kept};

/// Refuses to lose an object that a controller would delete because of the plan. `cause` completes "would delete it".
pub fn check_dependent(inputs: Inputs, dependent: &Live, cause: &str, hint: &str) -> Result<(), Problem> {
    let id = &dependent.id;
    let reason = if is_kept(dependent) {
        "is marked to be kept"
    } else if inputs.desired().has(id) {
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
    let unseen = staying.iter().flat_map(|(id, owners)| owners.iter().filter_map(|it| unseen_owner(inputs, id, it)));
    answers.require(unseen.map(Question::Get))?;
    for (id, owners) in staying {
        let mut fates = Vec::new();
        for owner in &owners {
            fates.push(fate(inputs, id, owner, dependents, answers)?);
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
    Ok(problems)
}

/// Why an owner does not hold its dependent, to complete "would delete it". `None` if it does.
fn fate(
    inputs: Inputs,
    dependent: &ObjectId,
    reference: &OwnerReference,
    dependents: &Dependents,
    answers: &Answers,
) -> Result<Option<String>, Halt> {
    if let Some(owner) = dependents.deleted(&reference.uid) {
        return Ok(Some(format!("with its owner {owner}")));
    }
    let kind = reference.group_kind();
    let absent =
        format!("at once: its owner, the {} {} with UID {}, does not exist", kind.kind, reference.name, reference.uid);
    // The garbage collector leaves alone what it cannot look up.
    let Some(target) = owner_target(inputs, dependent, reference) else {
        let is_new_kind =
            inputs.observed.discovery.preferred(&kind).is_none() && inputs.desired().crd_of(&kind).is_some();
        return Ok(is_new_kind.then_some(absent));
    };
    let owner = match inputs.observed.live(&target.id) {
        Some(member) => Some(member),
        None => match answers.one(Question::Get(target.clone()))? {
            Ok(owner) => owner,
            Err(error) if error.is_forbidden() => return Ok(None),
            Err(error) => return Err(error.problem(format!("read {}, which owns {dependent}", target.id)).into()),
        },
    };
    Ok(match owner.filter(|owner| owner.meta.uid == reference.uid) {
        None => Some(absent),
        Some(owner) if owner.is_terminating() && !owner.meta.finalizers.iter().any(|name| name == "orphan") => {
            Some(format!("with its owner {}, which is terminating", owner.id))
        }
        Some(_) => None,
    })
}

fn unseen_owner(inputs: Inputs, dependent: &ObjectId, reference: &OwnerReference) -> Option<Target> {
    owner_target(inputs, dependent, reference).filter(|target| inputs.observed.live(&target.id).is_none())
}

/// An owner is in its dependent's namespace, or in none.
fn owner_target(inputs: Inputs, dependent: &ObjectId, reference: &OwnerReference) -> Option<Target> {
    let resource = inputs.observed.discovery.preferred(&reference.group_kind())?;
    let namespace = dependent.namespace.as_deref();
    (namespace.is_some() || !resource.namespaced).then(|| Target::new(resource, namespace, &reference.name))
}
