//! An object that has to be deleted and created again.

use super::proposal::{Prediction, Proposal};
use super::subject::Subject;
use super::verdict::Draft;
use super::{create, retention};
use crate::kinds::workload;
use crate::model::{Action, ApiError, Change, Live, Note, Rerun, Target, json};
use crate::plan::fingerprint::Fingerprint;
use crate::plan::guards::cascade_delete::{self, CascadeImpact};
use crate::plan::guards::{immutable_field, pvc_in_use};
use crate::plan::{Grace, Halt, Prior, Question, recreate};
use crate::{diff, ssa};

/// `error` says that a field is immutable. That alone replaces nothing: the new object must also be valid.
pub fn decide(subject: &Subject, live: &Live, error: &ApiError) -> Result<Draft, Halt> {
    let Subject { inputs, answers, .. } = *subject;
    let reason = Note::Immutable(inputs.secrets.scrub(error.message()));
    let mut draft = replacement(subject, live, Prior::Replaced(live.clone()), Some(reason))?;
    check_settles(subject, live, error)?;
    immutable_field::check(inputs, subject.desired, live, error)?;
    pvc_in_use::check(inputs, live, answers)?;
    let notes = &mut draft.step.change.notes;
    notes.extend(retention::on_delete(inputs, live, answers)?);
    notes.extend(cascade_delete::check(&live.id, &CascadeImpact::of(live, inputs, answers)?, inputs.options)?);
    Ok(draft)
}

/// A hook needs no `reason`.
pub fn run_again(subject: &Subject, live: &Live, reason: Option<Rerun>) -> Result<Draft, Halt> {
    let mut draft = replacement(subject, live, Prior::EarlierRun(live.clone()), reason.map(Note::RunsAgain))?;
    if workload::is_running(&live.id.kind, &live.body()) {
        draft.step.change.notes.push(Note::AwaitsRunning);
    }
    Ok(draft)
}

/// Only under a free name does the server show what it would make of the new object. If it does not accept that name,
/// there is nothing to compare.
fn check_settles(subject: &Subject, live: &Live, error: &ApiError) -> Result<(), Halt> {
    let (id, stored) = (subject.id(), live.body());
    let name = format!("{}x-kubeplan", id.name.chars().take(40).collect::<String>());
    let mut body = recreate::dry_run_body(&subject.body, live);
    json::set(&mut body, &["metadata", "name"], name.as_str().into());
    let target = Target::new(&subject.target().resource, id.namespace.as_deref(), &name);
    let Ok(Some(created)) = subject.answers.one(Question::ApplyNew { target, body: body.into(), whole: true })? else {
        return Ok(());
    };
    let Prediction { before, after } = Proposal::new(subject, live, &stored, None)?.predict(live, subject.target());
    Ok(immutable_field::check_settles(subject.desired, error, [&before, &after, &created.body()])?)
}

fn replacement(subject: &Subject, live: &Live, prior: Prior, reason: Option<Note>) -> Result<Draft, Halt> {
    let dry_run = create::dry_run_recreate(subject, live)?;
    let before = ssa::content(live, subject.target());
    let after = ssa::merge::recreated(live, &before, &subject.body);
    let fingerprint = Fingerprint::of_edit(live, &before, &after);
    let change = Change {
        checked: dry_run.checked,
        notes: Vec::from_iter(reason),
        delta: Some(diff::delta(before, after, subject.inputs.secrets)),
        ..Change::new(Action::Replace, subject.target())
    };
    // The old object's share of a quota, or its ports, may be freed a moment after it is gone.
    Ok(subject.draft(change, subject.apply(prior, Grace::ForCaches), fingerprint).with(dry_run.prerequisite))
}
