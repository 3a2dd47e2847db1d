//! From what the template says of an object to what is sent.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::state::DecisionState;
use super::verdict::Verdict;
use crate::diff;
use crate::kinds::annotations::OF_CONTROLLERS;
use crate::kinds::storage;
use crate::model::json;
use crate::plan::desired::Desired;
use crate::plan::fields::{pull_secrets, restart};
use crate::plan::{Answers, DesiredIndex, Halt, Inputs, Question};
use crate::schema::Schema;

/// `written` without its nulls and what only a controller should write.
pub fn to_send(inputs: Inputs, desired: &Desired, written: &Arc<Value>, answers: &Answers) -> Result<Arc<Value>, Halt> {
    let kind = &desired.id().kind;
    let mut body = written.clone();
    if json::has_null(written) {
        let crd = definition(inputs, desired, answers)?;
        Schema::of(&desired.target.resource.gvk, &crd).drop_nulls(Arc::make_mut(&mut body));
    }
    for key in OF_CONTROLLERS.into_iter().filter(|key| written["metadata"]["annotations"].get(key).is_some()) {
        json::remove(Arc::make_mut(&mut body), &["metadata", "annotations", key]);
    }
    if storage::leaves_volume_open(kind, written) {
        json::remove(Arc::make_mut(&mut body), &["spec", "volumeName"]);
    }
    if pull_secrets::is_recorded(kind, &body) {
        pull_secrets::record(Arc::make_mut(&mut body));
    }
    if let Some(changed) = Arc::get_mut(&mut body) {
        diff::strip_bookkeeping(changed);
    }
    Ok(body)
}

/// The CRD that the object will have to fit, or null.
pub fn definition(inputs: Inputs, desired: &Desired, answers: &Answers) -> Result<Arc<Value>, Halt> {
    let resource = &desired.target.resource;
    let kind = &desired.id().kind;
    if let Some(crd) = inputs.crd_of(kind) {
        return Ok(crd.clone());
    }
    if kind.is_built_in() || desired.unknown_kind.is_some() {
        return Ok(Arc::default());
    }
    match answers.one(Question::Definition(resource.clone()))? {
        Ok(crd) => Ok(Arc::new(crd.map(|crd| crd.body()).unwrap_or_default())),
        Err(error) => Err(error.problem(format!("read the schema of {kind}")).into()),
    }
}

/// The template's body with its restart stamp.
pub fn stamped(state: &DecisionState, index: DesiredIndex) -> Result<Arc<Value>, Halt> {
    let objects = state.inputs.desired();
    let observed = state.inputs.observed;
    let desired = &objects[index];
    if !desired.restarts() {
        return Ok(desired.body.clone());
    }
    let sources = &desired.links.restart_on;
    let mut uids = HashMap::new();
    for &source in sources {
        // The verdict on a hook depends on this one.
        let live = if objects[source].is_hook() {
            observed.live(objects[source].id())
        } else {
            state.verdict(source)?.and_then(Verdict::staying)
        };
        if let Some(live) = live {
            uids.insert(source, live.meta.uid.clone());
        }
    }
    let mut body = (*desired.body).clone();
    restart::stamp(&mut body, objects, index, |source| uids.get(&source).cloned());
    if let Some(live) = observed.live(desired.id())
        && sources.iter().any(|source| observed.is_forbidden(objects[*source].id()))
    {
        restart::keep_stamp(&mut body, &live.body());
    }
    Ok(Arc::new(body))
}
