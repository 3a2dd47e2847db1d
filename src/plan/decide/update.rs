//! An object that exists: unchanged, or updated in place.

use std::sync::Arc;

use serde_json::Value;

use super::proposal::Proposal;
use super::subject::Subject;
use super::verdict::Draft;
use super::{create, prerequisite, retention};
use crate::diff;
use crate::kinds::{crd, service};
use crate::model::{Action, ApiError, Change, Checked, FieldPath, Live, Note, Owner, Rejection, json};
use crate::plan::fields::immutable::{Immutable, replace_for_retained};
use crate::plan::fingerprint::Fingerprint;
use crate::plan::question::SeenVersion;
use crate::plan::{Apply, Grace, Halt, HashablePatch, Prior, Question, Update, annotations};
use crate::ssa::{self, Prediction};

/// What comes of applying the template to the object as it stands.
pub enum InPlace {
    Unchanged,
    Update(Box<Draft>),
    Immutable(Immutable),
    /// It runs to completion, so a change means another run.
    JobChanged,
    /// It was deleted since it was read.
    Vanished,
}

type Answer<'a> = Result<Option<&'a Live>, &'a ApiError>;

/// `owner` is who it is being adopted from.
pub fn decide(subject: &Subject, live: &Live, owner: Option<&Owner>) -> Result<InPlace, Halt> {
    let desired = subject.desired;
    // A keep mark must reach even an object that is never updated, since it is read from there.
    if subject.is_create_only
        && owner.is_none()
        && annotations::keeps(&subject.body) == annotations::is_marked_to_keep(live)
    {
        return Ok(InPlace::Unchanged);
    }
    if !subject.is_create_only
        && let Some(change) = replace_for_retained(subject.inputs, desired, live)
    {
        return Ok(InPlace::Immutable(change));
    }
    let options = subject.inputs.options;
    let may_skip = owner.is_none() && !options.recheck;
    let is_reclaimed = subject.reclaims
        && live.meta.managed_fields.iter().any(|entry| options.reclaim.iter().any(|it| it.covers(entry)));
    if may_skip && !is_reclaimed && subject.state.is_known_unchanged(subject.index, &subject.body, live) {
        return Ok(InPlace::Unchanged);
    }
    let stored = live.body();
    if may_skip && !is_reclaimed && is_as_applied(subject, live, &stored) {
        return Ok(InPlace::Unchanged);
    }
    let mut proposal = Proposal::new(subject, live, &stored, owner)?;
    let theirs = proposal.takeover.theirs(live);
    if may_skip && !proposal.takeover.is_needed() && ssa::is_unchanged_beside(&proposal.body, live, &stored, &theirs) {
        return Ok(InPlace::Unchanged);
    }
    let new_schema = subject.changing_crd()?.is_some();
    let answer = if subject.is_served() { dry_run_around_obstacles(subject, &mut proposal)? } else { Ok(None) };
    let mut prerequisite = None;
    if let Err(error) = answer {
        if error.rejection() == Rejection::Immutable && !may_become_mutable(subject)? {
            // No edit is worth a replace.
            if is_reclaimed {
                return decide(&subject.without_reclaim(), live, owner);
            }
            if owner.is_none() && has_stored_its_nulls(subject, live)? {
                return Ok(InPlace::Unchanged);
            }
            return Ok(InPlace::Immutable(immutable(subject, &proposal, error)));
        }
        if !new_schema {
            if error.is_conflict() && read_again(subject, live)?.is_none() {
                return Ok(InPlace::Vanished);
            }
            prerequisite = prerequisite::find(subject, "update", error)?;
        }
    }
    let result = answer.unwrap_or_default();
    let checked = match result {
        _ if new_schema => Checked::Schema,
        Some(_) => Checked::Server,
        None => Checked::None,
    };
    let Some(draft) = draft(subject, proposal, result, checked)? else { return Ok(InPlace::Unchanged) };
    if desired.runs() && !subject.is_create_only && owner.is_none() && live.our_entry().is_some() {
        return Ok(if has_stored_its_nulls(subject, live)? { InPlace::Unchanged } else { InPlace::JobChanged });
    }
    Ok(InPlace::Update(Box::new(draft.with(prerequisite))))
}

/// An object may also have been applied with the nulls in its template.
fn is_as_applied(subject: &Subject, live: &Live, stored: &Value) -> bool {
    let differs = live.id.kind.is_built_in() && !Arc::ptr_eq(&subject.body, &subject.written);
    ssa::is_unchanged(&subject.body, live, stored) || differs && ssa::is_unchanged(&subject.written, live, stored)
}

/// Applied as it is, a null in a map of strings is stored as an empty one. That alone must not replace an object.
fn has_stored_its_nulls(subject: &Subject, live: &Live) -> Result<bool, Halt> {
    if !live.id.kind.is_built_in() || !json::has_null(&subject.written) {
        return Ok(false);
    }
    let target = subject.target();
    let result = subject.answers.one(Question::ApplyOver(SeenVersion::new(target, live), subject.written.clone()))?;
    Ok(matches!(result, Ok(Some(result)) if ssa::content(result, target) == ssa::content(live, target)))
}

fn immutable(subject: &Subject, proposal: &Proposal, error: &ApiError) -> Immutable {
    let kind = &subject.id().kind;
    let Prediction { before, mut after } = proposal.predict(proposal.live, subject.target());
    ssa::merge::restore_defaults(kind, "", &mut after, &before);
    Immutable::of_refusal(kind, error, &before, &after)
}

/// Whether the plan first drops or rewrites a rule of this object's CRD that makes a field immutable.
fn may_become_mutable(subject: &Subject) -> Result<bool, Halt> {
    let Some(changing) = subject.changing_crd()? else { return Ok(false) };
    let stored = changing.live.map(Live::body).unwrap_or_default();
    let old = crd::transition_rules(&stored);
    let new = crd::transition_rules(changing.body);
    Ok(new.len() < old.len() || old.iter().any(|rule| !new.contains(rule)))
}

/// What the server refuses may be no fault of the template's. Then the proposal is widened, if that helps.
fn dry_run_around_obstacles<'a>(subject: &Subject<'a>, proposal: &mut Proposal) -> Result<Answer<'a>, Halt> {
    let mut answer = dry_run(subject, proposal)?;
    if answer.is_err_and(|error| error.rejection() == Rejection::RemovedVersion) {
        proposal.takeover.repairs_versions = true;
        answer = dry_run(subject, proposal)?;
    }
    let Err(error) = answer else { return Ok(answer) };
    if error.rejection() == Rejection::Immutable {
        let chosen = chosen_again(subject, proposal, error)?;
        if !chosen.is_empty() {
            *proposal = proposal.leaving(chosen);
            return dry_run(subject, proposal);
        }
    } else if error.is_invalid() {
        // A default, or a field that another manager added, can be invalid beside the template's.
        let merged = proposal.predict(proposal.live, subject.target()).after;
        for takeover in proposal.takeover.candidates(proposal.live, &merged, error) {
            let wider = Proposal { takeover, ..proposal.clone() };
            if !wider.removes_what_is_left(subject)
                && let Ok(result) = dry_run(subject, &wider)?
            {
                *proposal = wider;
                return Ok(Ok(result));
            }
        }
    }
    Ok(answer)
}

/// The immutable fields that the template drops, and for which a new object would get the same value anyway.
fn chosen_again(subject: &Subject, proposal: &Proposal, error: &ApiError) -> Result<Vec<FieldPath>, Halt> {
    let mut dropped = immutable(subject, proposal, error).fields;
    dropped.retain(|path| path.get(&subject.body).is_none());
    if dropped.is_empty() {
        return Ok(dropped);
    }
    let stored = proposal.live.body();
    let new = create::as_new(subject, proposal.live)?.unwrap_or_default();
    dropped.retain(|path| path.get(&new).is_some() && path.get(&new) == path.get(&stored));
    Ok(dropped)
}

/// The server's version of the result. An apply cannot dry-run a takeover, since the fields are not ours yet, so there
/// the server is given the predicted result to default and validate.
fn dry_run<'a>(subject: &Subject<'a>, proposal: &Proposal) -> Result<Answer<'a>, Halt> {
    let answers = subject.answers;
    let version = SeenVersion::new(subject.target(), proposal.live);
    let apply = Question::ApplyOver(version.clone(), proposal.body.clone());
    if !proposal.takeover.is_needed() {
        return answers.one(apply);
    }
    let Prediction { before, after } = proposal.predict(proposal.live, subject.target());
    let patch = Question::Patch(version, HashablePatch(json_patch::diff(&before, &after)));
    if proposal.takeover.repairs_versions {
        return answers.one(patch);
    }
    answers.require([apply.clone(), patch.clone()])?;
    match answers.one(apply)? {
        Err(error) if error.status() == Some(500) && !error.is_invalid() => Ok(Err(error)),
        _ => answers.one(patch),
    }
}

/// `result` is the object as a dry run returned it. Gives `None` if nothing would change.
fn draft(
    subject: &Subject,
    proposal: Proposal,
    result: Option<&Live>,
    checked: Checked,
) -> Result<Option<Draft>, Halt> {
    let target = subject.target();
    let mut live = proposal.live;
    let later = fingerprint_under_new_crd(subject, &proposal)?;
    // A dry run starts from the latest version; another's edit since the list must not show as ours.
    if let Some(result) = result.filter(|result| result.meta.resource_version != live.meta.resource_version) {
        live = read_again(subject, result)?.filter(|latest| latest.meta.uid == live.meta.uid).unwrap_or(live);
    }
    let Prediction { before, after: mut predicted } = proposal.predict(live, target);
    let mut after = result.map_or_else(|| predicted.clone(), |result| ssa::content(result, target));
    service::hide_dry_run_addresses(&mut after, &[&before, &proposal.body]);
    if live.meta.resource_version != proposal.live.meta.resource_version {
        for state in [&mut after, &mut predicted] {
            *state = proposal.left_to_others.hide_race(live, &before, state);
        }
    }
    let Proposal { wanted, takeover, left_to_others, hands_over_replicas, leaves_replicas, mut notes, .. } = proposal;
    if takeover.repairs_versions {
        notes.push(Note::ManagedFieldsRepaired);
    }
    if before == after && !live.is_member(&subject.inputs.observed.label) {
        notes.push(Note::ManagedFieldsLost);
    }
    if before == after && notes.is_empty() {
        return Ok(None);
    }
    let mut change = Change { checked, notes, ..Change::new(Action::Update, target) };
    let mut drift = ssa::drift(live, &before, &after, &takeover);
    left_to_others.drop_kept_edits(&mut drift);
    change.drift = diff::mask_drift(drift, &before, &after, subject.inputs.secrets);
    if leaves_replicas {
        change.notes.push(Note::ReplicasLeftToAutoscaler);
    }
    change.notes.extend(retention::on_update(subject.inputs, live, &after, subject.answers)?);
    let stored_after = Live::predicted(&live.gvk, &after);
    let mut fingerprint = subject.fingerprint_of_edit(live, &before, &predicted);
    if result.is_some() {
        fingerprint = fingerprint.confirmed_by(subject.fingerprint_of_edit(live, &before, &after));
    }
    change.delta = Some(diff::delta(before, after, subject.inputs.secrets));
    let prior = Prior::Updated(Update { live: live.clone(), takeover, left_to_others, hands_over_replicas });
    let grace = if checked == Checked::Schema { Grace::ForCaches } else { Grace::None };
    let apply = Apply { body: wanted, after: stored_after, ..subject.apply(prior, grace) };
    Ok(Some(subject.draft(change, apply, later.unwrap_or(fingerprint))))
}

/// A set is planned again once an earlier one has changed the CRD, whose new defaults the object then shows.
fn fingerprint_under_new_crd(subject: &Subject, proposal: &Proposal) -> Result<Option<Fingerprint>, Halt> {
    let live = proposal.live;
    let Some(changing) = subject.changing_crd()? else { return Ok(None) };
    if subject.inputs.desired().crd_of(&subject.id().kind).is_some() {
        return Ok(None);
    }
    let defaulted = crd::with_defaults(live.body_with_managed_fields(), changing.body, &live.gvk.version);
    let Some(later) = Live::predicted(&live.gvk, &defaulted) else { return Ok(None) };
    let Prediction { before, after } = proposal.predict(&later, subject.target());
    Ok(Some(subject.fingerprint_of_edit(live, &before, &after)))
}

/// The object as it is now, given that it is no older than `known`.
fn read_again<'a>(subject: &Subject<'a>, known: &Live) -> Result<Option<&'a Live>, Halt> {
    let answer = subject.answers.one(Question::Latest(SeenVersion::new(subject.target(), known)))?;
    answer.map_err(|error| subject.refusal("read", error))
}
