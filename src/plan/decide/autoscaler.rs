//! Whether something else decides how many replicas a workload has.

use super::subject::Subject;
use crate::kinds::workload;
use crate::model::kind::{HPA, SCALED_OBJECT};
use crate::model::{KindRef, Live, ManagedEntry, Query, Resource};
use crate::plan::{Halt, Question, is_kept};

/// Unlike a HorizontalPodAutoscaler, KEDA also scales to and from zero.
pub fn has_keda(subject: &Subject, live: &Live) -> Result<bool, Halt> {
    if is_in_template(subject, SCALED_OBJECT) {
        return Ok(true);
    }
    let Some(resource) = subject.inputs.observed.discovery.preferred(&SCALED_OBJECT.into()) else { return Ok(false) };
    if let Some(found) = in_cluster(subject, Query::new(resource, live.id.namespace.as_deref()))? {
        return Ok(!found.is_empty());
    }
    let is_of_keda = |hpa: &&Live| hpa.meta.owner_references.iter().any(|owner| owner.group_kind() == SCALED_OBJECT);
    Ok(match autoscalers(subject)? {
        Some(found) => found.iter().any(is_of_keda),
        None => live.meta.managed_fields.iter().any(|entry| entry.subresource == "scale" && entry.manager == "keda"),
    })
}

pub fn has_hpa(subject: &Subject, live: &Live) -> Result<bool, Halt> {
    if is_in_template(subject, HPA) {
        return Ok(true);
    }
    let is_by_hpa = |entry: &ManagedEntry| entry.subresource == "scale" && entry.manager == "kube-controller-manager";
    Ok(autoscalers(subject)?.map_or_else(|| live.meta.managed_fields.iter().any(is_by_hpa), |found| !found.is_empty()))
}

fn autoscalers<'a>(subject: &Subject<'a>) -> Result<Option<Vec<&'a Live>>, Halt> {
    in_cluster(subject, Query::new(&Resource::autoscalers(), subject.id().namespace.as_deref()))
}

fn is_in_template(subject: &Subject, kind: KindRef) -> bool {
    let id = subject.id();
    let mut beside =
        subject.inputs.desired().ordinary().filter(|it| it.id().kind == kind && it.id().namespace == id.namespace);
    beside.any(|autoscaler| workload::is_scaled_by(id, &autoscaler.body))
}

/// The autoscalers of the workload that will still be there. `None` if the user may not list them.
fn in_cluster<'a>(subject: &Subject<'a>, query: Query) -> Result<Option<Vec<&'a Live>>, Halt> {
    let id = subject.id();
    // One of our own gets here only if the template has dropped it, or has given it another target.
    let is_ours = |autoscaler: &Live| autoscaler.is_member(&subject.inputs.observed.label) && !is_kept(autoscaler);
    let goes_with_owner = |autoscaler: &Live| {
        let mut owners = autoscaler.meta.owner_references.iter();
        owners.any(|owner| subject.state.to_delete().any(|found| found.live.meta.uid == owner.uid))
    };
    let scales_it = |it: &&Live| !is_ours(it) && !goes_with_owner(it) && workload::is_scaled_by(id, &it.body());
    match subject.answers.many(Question::List(query.clone()))? {
        Ok(autoscalers) => Ok(Some(autoscalers.iter().filter(scales_it).collect())),
        Err(error) if error.status() == Some(403) => Ok(None),
        Err(error) => Err(error.problem(format!("list {query}, to see whether one of them scales {id}")).into()),
    }
}
