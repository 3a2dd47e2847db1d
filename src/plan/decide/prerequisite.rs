//! Writes that the server would refuse only because the rest of the plan has not happened yet.

use serde_json::Value;

use super::subject::Subject;
use super::verdict::{Draft, Prerequisite};
use crate::kinds::{quota, rbac, service};
use crate::model::kind::{ADMISSION_POLICY, ADMISSION_POLICY_BINDING, PVC, RESOURCE_QUOTA};
use crate::model::{ApiError, Code, Live, Note, ObjectId, Query, Rejection, rejection};
use crate::plan::checks::quotas;
use crate::plan::{DesiredIndex, Halt, Question};

/// The step that has to come first for the server not to answer `error`. Gives `None` if the write can go ahead with
/// no such step, and refuses it if the plan does nothing about the error.
pub fn find(subject: &Subject, verb: &str, error: &ApiError) -> Result<Option<Prerequisite>, Halt> {
    let refusal = || subject.refusal(verb, error);
    if error.is_forbidden() {
        return if subject.inputs.options.dry_run { Ok(None) } else { Err(refusal()) };
    }
    if error.rejection() == Rejection::AddressTaken {
        let body = body_without_conflicts(subject)?.ok_or_else(refusal)?;
        return behind_address_conflict(subject, body);
    }
    if let Rejection::WebhookRefusesDryRun(_) = error.rejection() {
        return Ok(None);
    }
    let found = admission_change(subject, error)?.or_else(|| missing_object(subject, error));
    if found.is_none() && is_blocked_by_revisions(subject, error)? {
        return Ok(Some(Prerequisite::FewerRevisions));
    }
    found.or_else(|| blocking_members(subject, error)).map(Some).ok_or_else(refusal)
}

fn is_blocked_by_revisions(subject: &Subject, error: &ApiError) -> Result<bool, Halt> {
    let id = subject.id();
    let inputs = subject.inputs;
    let Rejection::QuotaExceeded { shortfalls, .. } = error.rejection() else { return Ok(false) };
    let shares_quota = id.kind.is_secret() && id.namespace.as_ref() == Some(&inputs.set.namespace);
    Ok(shares_quota
        && quota::is_freed_by(&shortfalls, &vec![Value::Null; quotas::revision_secrets(inputs, subject.answers)?]))
}

/// A taken address hides any other mistake, and its holder may be destroyed for this Service, so the server is asked
/// again without it. Whether the holder lets go is for [`order_after_holders`] to see.
fn behind_address_conflict(subject: &Subject, body: Value) -> Result<Option<Prerequisite>, Halt> {
    match subject.answers.one(Question::Create(subject.target().clone(), body.into()))? {
        Err(error) if (error.is_invalid() || error.is_denied()) && error.rejection() != Rejection::AddressTaken => {
            find(subject, "apply", error)
        }
        _ => Ok(None),
    }
}

/// The plan changes or deletes the webhook, policy or quota that refused.
fn admission_change(subject: &Subject, error: &ApiError) -> Result<Option<Prerequisite>, Halt> {
    for admission in rejecting_admission(subject, error) {
        let Some(index) = subject.inputs.desired().find(&admission) else {
            if subject.state.deletes(&admission) {
                return Ok(Some(Prerequisite::Destroyed(vec![admission])));
            }
            let earlier = &subject.inputs.stack.earlier;
            if let Some(name) = error.dead_webhook()
                && earlier.body(&admission).is_some()
            {
                return Ok(Some(Prerequisite::AppliedEarlier(Note::WebhookRetried(name.into()))));
            }
            if earlier.pending(&admission).is_some() {
                return Ok(Some(Prerequisite::AppliedEarlier(Note::AdmissionChangesFirst(admission))));
            }
            continue;
        };
        if let Some(name) = error.dead_webhook() {
            return Ok(Some(Prerequisite::Applied(index, Note::WebhookRetried(name.into()))));
        }
        if index != subject.index && subject.state.changes(index)? {
            return Ok(Some(Prerequisite::Applied(index, Note::AdmissionChangesFirst(admission))));
        }
    }
    Ok(None)
}

/// The objects that a refusal names as its source. Of webhook configurations, only those of the set and the sets
/// that it needs are known.
fn rejecting_admission(subject: &Subject, error: &ApiError) -> Vec<ObjectId> {
    match error.rejection() {
        Rejection::DeniedByWebhook(name) | Rejection::WebhookDown(name) => {
            Vec::from_iter(subject.state.webhooks.get(name).cloned())
        }
        Rejection::DeniedByPolicy { policy, binding } => {
            let binding = binding.map(|name| ObjectId::new(ADMISSION_POLICY_BINDING, None, name));
            binding.into_iter().chain([ObjectId::new(ADMISSION_POLICY, None, policy)]).collect()
        }
        Rejection::QuotaExceeded { quota, .. } => {
            vec![ObjectId::new(RESOURCE_QUOTA, subject.id().namespace.as_deref(), quota)]
        }
        _ => Vec::new(),
    }
}

/// The plan creates the object that the server did not find.
fn missing_object(subject: &Subject, error: &ApiError) -> Option<Prerequisite> {
    let message = error.message();
    if !rejection::says_not_found(message) {
        return None;
    }
    let is_missed = |id: &ObjectId| {
        let is_new = subject.inputs.observed.live(id).is_none() && id != subject.id();
        let in_reach = id.namespace.is_none() || id.namespace == subject.id().namespace;
        is_new && in_reach && (rejection::mentions_kind_and_name(message, id) || rbac::binds_role(&subject.body, id))
    };
    if let Some(missed) = subject.inputs.stack.earlier.all_created().filter(|id| is_missed(id)).min() {
        return Some(Prerequisite::AppliedEarlier(Note::NeedsCreated(missed.clone())));
    }
    let (index, missed) = subject.inputs.desired().iter_enumerated().find(|(_, other)| is_missed(other.id()))?;
    Some(Prerequisite::Applied(index, Note::NeedsCreated(missed.id().clone())))
}

/// The plan deletes members of the same kind that hold what this object is refused for.
fn blocking_members(subject: &Subject, error: &ApiError) -> Option<Prerequisite> {
    let id = subject.id();
    let same_kind = subject.state.to_delete().map(|found| &found.live).filter(|other| other.id.kind == id.kind);
    let ids: Vec<_> = match error.rejection() {
        // A PVC is never given up early to make room.
        Rejection::QuotaExceeded { shortfalls, .. } if id.kind != PVC => {
            let neighbours = same_kind.filter(|other| other.id.namespace == id.namespace);
            let (ids, bodies): (Vec<_>, Vec<_>) = neighbours
                .map(|other| (other.id.clone(), other.body()))
                .filter(|(_, body)| quota::is_used_by(&shortfalls, body))
                .unzip();
            if quota::is_freed_by(&shortfalls, &bodies) { ids } else { Vec::new() }
        }
        Rejection::DeniedByWebhook(_) | Rejection::DeniedByPolicy { .. } => {
            let named = same_kind.filter(|other| rejection::mentions_namespace_and_name(error.message(), &other.id));
            named.map(|other| other.id.clone()).collect()
        }
        _ => Vec::new(),
    };
    if ids.is_empty() { None } else { Some(Prerequisite::Destroyed(ids)) }
}

/// Puts a Service after whatever has to let go of its address, and refuses it if something does not.
/// A dry run cannot be left to find these: it passes a cluster IP that is taken.
pub fn order_after_holders(subject: &Subject, mut draft: Draft) -> Result<Draft, Halt> {
    let objects = subject.inputs.desired();
    for holder in holders(subject)? {
        let id = &holder.id;
        let lets_go = |index: &DesiredIndex| {
            let other = &objects[*index];
            !other.annotations.create_only
                && !service::overlap(&subject.body, &service::after_apply(&holder.body(), &other.body))
        };
        let prerequisite = if let Some(index) = objects.find(id).filter(lets_go) {
            Prerequisite::Applied(index, Note::TakesAddressFrom(id.clone()))
        } else if subject.state.deletes(id) {
            Prerequisite::Destroyed(vec![id.clone()])
        } else {
            let message = format!("{} asks for an address or port that is already allocated to {id}", subject.id());
            let hint = "choose another, or first give that Service another";
            return Err(subject.desired.problem(Code::AddressConflict, message).hint(hint).into());
        };
        draft.require(prerequisite);
    }
    Ok(draft)
}

/// The body without the addresses and ports that are allocated now. `None` if no other Service is seen to have one.
fn body_without_conflicts(subject: &Subject) -> Result<Option<Value>, Halt> {
    let holders = holders(subject)?;
    if holders.is_empty() {
        return Ok(None);
    }
    let mut body = (*subject.body).clone();
    for holder in holders.into_iter().chain(subject.inputs.observed.live(subject.id())) {
        body = service::without_those_of(&body, &holder.body());
    }
    Ok(Some(body))
}

/// The other Services that have what this one asks for, as far as the user may see them.
fn holders<'a>(subject: &Subject<'a>) -> Result<Vec<&'a Live>, Halt> {
    let id = subject.id();
    if !service::asks_for_any(&subject.body) {
        return Ok(Vec::new());
    }
    let own = subject.inputs.observed.live(id).map(Live::body).unwrap_or_default();
    let wanted = service::without_those_of(&subject.body, &own);
    if !service::asks_for_any(&wanted) {
        return Ok(Vec::new());
    }
    for namespace in [None, id.namespace.as_deref()] {
        let query = Query::new(&subject.target().resource, namespace);
        let holds = |other: &&Live| other.id != *id && service::overlap(&wanted, &other.body());
        match subject.answers.many(Question::List(query.clone()))? {
            Ok(services) => return Ok(services.iter().filter(holds).collect()),
            Err(error) if error.is_forbidden() => {}
            Err(error) => return Err(error.problem(format!("list {query}, to see which addresses are free")).into()),
        }
    }
    Ok(Vec::new())
}
