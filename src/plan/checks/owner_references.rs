//! Whether the owner that an ownerReference names keeps its dependent from the garbage collector.

use std::fmt;

use crate::model::{ObjectId, OwnerReference, Target};
use crate::plan::{Answers, Halt, Inputs, Question};

/// Why an owner holds nothing. It reads as the end of "Kubernetes would delete it".
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum LostOwner {
    Deleted(ObjectId),
    Terminating(ObjectId),
    Absent { kind: String, name: String, uid: String },
}

/// `None` if the owner holds its dependent, as things stand.
pub fn lost(
    inputs: Inputs,
    dependent: &ObjectId,
    reference: &OwnerReference,
    answers: &Answers,
) -> Result<Option<LostOwner>, Halt> {
    let kind = reference.group_kind();
    let absent =
        LostOwner::Absent { kind: kind.kind.clone(), name: reference.name.clone(), uid: reference.uid.clone() };
    // The garbage collector leaves alone what it cannot look up.
    let Some(target) = target(inputs, dependent, reference) else {
        let is_new_kind = inputs.observed.discovery.preferred(&kind).is_none() && inputs.crd_of(&kind).is_some();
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
            Some(LostOwner::Terminating(owner.id.clone()))
        }
        Some(_) => None,
    })
}

/// What [`lost`] will ask, for a caller that asks about many owners at once.
pub fn question(inputs: Inputs, dependent: &ObjectId, reference: &OwnerReference) -> Option<Question> {
    target(inputs, dependent, reference).filter(|target| inputs.observed.live(&target.id).is_none()).map(Question::Get)
}

/// An owner is in its dependent's namespace, or in none.
pub fn target(inputs: Inputs, dependent: &ObjectId, reference: &OwnerReference) -> Option<Target> {
    let resource = inputs.observed.discovery.preferred(&reference.group_kind())?;
    let namespace = dependent.namespace.as_deref();
    (namespace.is_some() || !resource.namespaced).then(|| Target::new(resource, namespace, &reference.name))
}

impl fmt::Display for LostOwner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Deleted(owner) => write!(f, "with its owner {owner}"),
            Self::Terminating(owner) => write!(f, "with its owner {owner}, which is terminating"),
            Self::Absent { kind, name, uid } => {
                write!(f, "at once: its owner, the {kind} {name} with UID {uid}, does not exist")
            }
        }
    }
}
