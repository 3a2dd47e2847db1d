//! An object that exists: unchanged, or updated in place.

use std::sync::Arc;

use serde_json::json;

use super::proposal::{Prediction, Proposal};
use super::subject::Subject;
use super::verdict::{Draft, Verdict};
use super::{prerequisite, retention};
use crate::kinds::{crd, service};
use crate::model::kind::CONFIG_MAP;
use crate::model::words::some_of;
use crate::model::{Action, ApiError, Change, Checked, Code, Live, Note, Owner, OwnerReference, Problem, Rejection};
use crate::plan::desired::Desired;
use crate::plan::fingerprint::Fingerprint;
use crate::plan::question::SeenVersion;
use crate::plan::{Apply, Grace, Halt, Prior, Question, Update, annotations};
use crate::{diff, ssa};

/// What comes of applying the template to the object as it stands.
pub enum InPlace<'a> {
    Unchanged,
    Update(Box<Draft>),
    Immutable(&'a ApiError),
    /// It runs to completion, so a change means another run.
    JobChanged,
    /// It was deleted since it was read.
    Vanished,
}

type Answer<'a> = Result<Option<&'a Live>, &'a ApiError>;

/// `owner` is who it is being adopted from.
pub fn decide<'a>(subject: &Subject<'a>, live: &Live, owner: Option<&Owner>) -> Result<InPlace<'a>, Halt> {
    let desired = subject.desired;
    // A keep mark must reach even an object that is never updated, since it is read from there.
    if subject.is_create_only() && owner.is_none() && annotations::keeps(&subject.body) == annotations::is_kept(live) {
        return Ok(InPlace::Unchanged);
    }
    // A hook is only written when its release changes anyway.
    if !desired.unstable.is_empty() && !subject.is_create_only() && !desired.is_hook() {
        return Err(unstable(desired).into());
    }
    let stored = live.body();
    let may_skip = owner.is_none() && !subject.inputs.options.recheck;
    if may_skip && ssa::is_unchanged(&subject.body, live, &stored) {
        return Ok(InPlace::Unchanged);
    }
    let mut proposal = Proposal::new(subject, live, &stored, owner)?;
    if may_skip && !Arc::ptr_eq(&proposal.body, &subject.body) && ssa::is_unchanged(&proposal.body, live, &stored) {
        return Ok(InPlace::Unchanged);
    }
    let new_schema = subject.changing_crd()?.is_some();
    let answer = if subject.is_served() { dry_run_around_conflicts(subject, &mut proposal)? } else { Ok(None) };
    let mut prerequisite = None;
    if let Err(error) = answer {
        if error.rejection() == Rejection::Immutable && !may_become_mutable(subject)? {
            return Ok(InPlace::Immutable(error));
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
    if desired.runs() && !subject.is_create_only() && owner.is_none() && live.our_entry().is_some() {
        return Ok(InPlace::JobChanged);
    }
    Ok(InPlace::Update(Box::new(draft.with(prerequisite))))
}

fn unstable(desired: &Desired) -> Problem {
    let (id, first) = (desired.id(), desired.unstable.first().map_or("", String::as_str));
    let name =
        |pointer: &String| pointer.trim_start_matches('/').replace('/', ".").replace("~1", "/").replace("~0", "~");
    let fields =
        if first.is_empty() { "its name".into() } else { some_of(&Vec::from_iter(desired.unstable.iter().map(name))) };
    let message = format!("the chart renders {id} differently each time, so it would never settle: {fields}");
    // Frozen, a workload or a webhook would miss every later upgrade.
    let hint = if id.kind.is_secret() || id.kind == CONFIG_MAP {
        "give the chart a fixed value, or keep the first one: patch the object with the annotation \
         kubeplan.dev/create-only: \"true\""
            .into()
    } else {
        format!(
            "give the chart a fixed value, or patch that field to one: json: [{{op: replace, path: {first:?}, value: …}}]"
        )
    };
    desired.problem(Code::UnstableChart, message).hint(hint)
}

/// Whether the plan first drops or rewrites a rule of this object's CRD that makes a field immutable.
fn may_become_mutable(subject: &Subject) -> Result<bool, Halt> {
    let Some(index) = subject.changing_crd()? else { return Ok(false) };
    let stored = subject.state.verdict(index)?.and_then(Verdict::staying).map(Live::body).unwrap_or_default();
    let (old, new) = (crd::transition_rules(&stored), crd::transition_rules(&subject.inputs.desired()[index].body));
    Ok(new.len() < old.len() || old.iter().any(|rule| !new.contains(rule)))
}

/// A field that another manager added can be invalid beside the template's. Then it is removed too, if that helps.
fn dry_run_around_conflicts<'a>(subject: &Subject<'a>, proposal: &mut Proposal) -> Result<Answer<'a>, Halt> {
    let answer = dry_run(subject, proposal)?;
    if let Err(error) = answer
        && error.is_invalid()
        && error.rejection() != Rejection::Immutable
    {
        let merged = proposal.predict(proposal.live, subject.target()).after;
        for takeover in proposal.takeover.candidates(proposal.live, &merged, error) {
            let wider = Proposal { takeover, body: proposal.body.clone(), ..*proposal };
            if let Ok(result) = dry_run(subject, &wider)? {
                *proposal = wider;
                return Ok(Ok(result));
            }
        }
    }
    Ok(answer)
}

/// The server's version of the result. An apply cannot dry-run a takeover, since the fields are not ours yet, so there
/// the server is given the predicted result to default and validate.
fn dry_run<'a>(subject: &Subject<'a>, proposal: &Proposal) -> Result<Answer<'a>, Halt> {
    let (answers, version) = (subject.answers, SeenVersion::new(subject.target(), proposal.live));
    let apply = Question::ApplyOver(version.clone(), proposal.body.clone());
    if !proposal.takeover.is_needed() {
        return answers.one(apply);
    }
    let Prediction { before, after } = proposal.predict(proposal.live, subject.target());
    let patch = Question::Patch(version, json!(json_patch::diff(&before, &after)));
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
    let (target, mut live) = (subject.target(), proposal.live);
    // A dry run starts from the latest version; another's edit since the list must not show as ours.
    if let Some(result) = result.filter(|result| result.meta.resource_version != live.meta.resource_version) {
        live = read_again(subject, result)?.filter(|latest| latest.meta.uid == live.meta.uid).unwrap_or(live);
    }
    let Prediction { before, after: predicted } = proposal.predict(live, target);
    let mut after = result.map_or_else(|| predicted.clone(), |result| ssa::content(result, target));
    service::hide_dry_run_addresses(&mut after, &[&before, &proposal.body]);
    if before == after && live.is_member(&subject.inputs.observed.label) {
        return Ok(None);
    }
    let Proposal { body, takeover, hands_over_replicas, .. } = proposal;
    let mut change = Change { checked, ..Change::new(Action::Update, target) };
    change.drift =
        diff::mask_drift(ssa::drift(live, &before, &after, &takeover), &before, &after, subject.inputs.secrets);
    if before == after {
        change.notes.push(Note::ManagedFieldsLost);
    }
    if body["spec"]["replicas"] != subject.body["spec"]["replicas"] && !subject.is_create_only() {
        change.notes.push(Note::ReplicasLeftToAutoscaler);
    }
    change.notes.extend(retention::on_update(subject.inputs, live, &after, subject.answers)?);
    let owners = OwnerReference::all_of(&after);
    let mut fingerprint = Fingerprint::of_edit(live, &before, &predicted);
    if result.is_some() {
        fingerprint = fingerprint.confirmed_by(Fingerprint::of_edit(live, &before, &after));
    }
    change.delta = Some(diff::delta(before, after, subject.inputs.secrets));
    let prior = Prior::Updated(Update { live: live.clone(), takeover, hands_over_replicas, owners });
    let grace = if checked == Checked::Schema { Grace::ForCaches } else { Grace::None };
    Ok(Some(subject.draft(change, Apply { body, ..subject.apply(prior, grace) }, fingerprint)))
}

/// The object as it is now, given that it is no older than `known`.
fn read_again<'a>(subject: &Subject<'a>, known: &Live) -> Result<Option<&'a Live>, Halt> {
    let answer = subject.answers.one(Question::Latest(SeenVersion::new(subject.target(), known)))?;
    answer.map_err(|error| subject.refusal("read", error))
}
