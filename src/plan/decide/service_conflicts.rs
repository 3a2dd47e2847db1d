//! A Service that asks for an address or port that another one has.

use serde_json::Value;

use super::subject::Subject;
use super::verdict::{Draft, Prerequisite};
use crate::kinds::service;
use crate::model::{Code, Live, Note, Query};
use crate::plan::{DesiredIndex, Halt, Question};

/// Puts the write after whatever has to let go, and refuses it if something does not. A dry run cannot be left to find
/// these: it passes a cluster IP that is taken.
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
        draft = draft.with(Some(prerequisite));
    }
    Ok(draft)
}

/// The body without the addresses and ports that are allocated now. `None` if no other Service is seen to have one.
pub fn body_without_conflicts(subject: &Subject) -> Result<Option<Value>, Halt> {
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
