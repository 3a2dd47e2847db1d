//! An object that has to be deleted and created again.

use super::create;
use super::subject::Subject;
use super::verdict::Draft;
use crate::kinds::storage;
use crate::model::{Action, ApiError, Change, Live, Note, Rerun};
use crate::plan::fingerprint::Fingerprint;
use crate::plan::guards::cascade_delete::{self, CascadeImpact};
use crate::plan::guards::{immutable_field, pvc_in_use};
use crate::plan::{Grace, Halt, Prior};
use crate::{diff, ssa};

/// `error` says that a field is immutable. That alone replaces nothing: the new object must also be valid.
pub fn decide(subject: &Subject, live: &Live, error: &ApiError) -> Result<Draft, Halt> {
    let Subject { inputs, answers, .. } = *subject;
    let reason = Note::Immutable(inputs.secrets.scrub(error.message()));
    let mut draft = replacement(subject, live, Prior::Replaced(live.clone()), reason)?;
    immutable_field::check(inputs, subject.desired, live, error)?;
    pvc_in_use::check(inputs, live, answers)?;
    let notes = &mut draft.step.change.notes;
    notes.extend(storage::pvcs_deleted_with(live).map(Note::DeletesPvcs));
    notes.extend(cascade_delete::check(&live.id, &CascadeImpact::of(live, inputs, answers)?, inputs.options)?);
    Ok(draft)
}

pub fn run_again(subject: &Subject, live: &Live, reason: Rerun) -> Result<Draft, Halt> {
    replacement(subject, live, Prior::EarlierRun(live.clone()), Note::RunsAgain(reason))
}

fn replacement(subject: &Subject, live: &Live, prior: Prior, reason: Note) -> Result<Draft, Halt> {
    let dry_run = create::dry_run_recreate(subject, live)?;
    let before = ssa::content(live, subject.target());
    let after = ssa::merge::recreated(live, &before, &subject.body);
    let fingerprint = Fingerprint::of_edit(live, &before, &after);
    let change = Change {
        checked: dry_run.checked,
        notes: vec![reason],
        delta: Some(diff::delta(before, after, subject.inputs.secrets)),
        ..Change::new(Action::Replace, subject.target())
    };
    // The old object's share of a quota, or its ports, may be freed a moment after it is gone.
    Ok(subject.draft(change, subject.apply(prior, Grace::ForCaches), fingerprint).with(dry_run.prerequisite))
}
