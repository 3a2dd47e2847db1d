//! An object that has to be deleted and created again.

use serde_json::Value;

use super::subject::Subject;
use super::verdict::Draft;
use super::{create, retention};
use crate::kinds::{storage, workload};
use crate::model::kind::STATEFUL_SET;
use crate::model::words::{shell_word, some_of};
use crate::model::{Action, Change, Code, FieldPath, KubeContext, Live, Note, Owner, Quantity, Rerun, json};
use crate::plan::fields::immutable::Immutable;
use crate::plan::fields::manual_edits;
use crate::plan::guards::cascade_delete::{self, CascadeImpact};
use crate::plan::guards::{immutable_field, pvc_in_use};
use crate::plan::{Apply, Grace, Halt, Operation, Prior};
use crate::{diff, ssa};

/// A change to an immutable field alone replaces nothing: the new object must also be valid.
pub fn decide(subject: &Subject, live: &Live, change: &Immutable) -> Result<Draft, Halt> {
    let Subject { inputs, answers, .. } = *subject;
    let mut reason = inputs.secrets.scrub(&change.reason);
    if !change.names_fields() {
        let fields = some_of(&manual_edits::masked(&change.fields, live, inputs.secrets));
        reason = format!("{fields} would change: {reason}");
    }
    let mut draft = replacement(subject, live, Prior::Replaced(live.clone()), Some(Note::Immutable(reason.clone())))?;
    if let Some(new) = create::as_new(subject, live)? {
        immutable_field::check_settles(subject.desired, change, &live.body(), &new)?;
    }
    immutable_field::check(inputs, subject.desired, live, &reason, &change.named)?;
    pvc_in_use::check(inputs, &subject.state.pvc_users, live, answers)?;
    let notes = &mut draft.step.change.notes;
    if let Operation::Apply(apply) = &mut draft.step.operation
        && keeps_pods(live, &subject.body, change)
    {
        apply.keeps_pods = true;
        notes.extend(claim_template_notes(live, &subject.body, &inputs.kube_context()));
        notes.extend(retention::on_update(inputs, live, &subject.body, answers)?);
        return Ok(draft);
    }
    notes.extend(retention::on_delete(inputs, live, answers)?);
    notes.extend(cascade_delete::check(&live.id, &CascadeImpact::of(live, inputs, answers)?, inputs.options)?);
    Ok(draft)
}

/// A hook needs no `reason`.
pub fn run_again(subject: &Subject, live: &Live, reason: Option<Rerun>) -> Result<Draft, Halt> {
    if reason.is_some()
        && let Some(owner) = Owner::successor(live)
        && !subject.inputs.options.adopt.iter().any(|adopt| adopt.covers(&owner))
    {
        let message = format!("{} would be deleted to run again, and {owner} has taken it over", live.id);
        let hint = format!("remove it from the template, which releases it; or take it back with {}", owner.flag());
        return Err(subject.desired.problem(Code::TakenOver, message).hint(hint).into());
    }
    let mut draft = replacement(subject, live, Prior::EarlierRun(live.clone()), reason.map(Note::RunsAgain))?;
    if workload::is_running(&live.id.kind, &live.body()) {
        draft.step.change.notes.push(Note::AwaitsRunning);
    }
    Ok(draft)
}

fn replacement(subject: &Subject, live: &Live, prior: Prior, reason: Option<Note>) -> Result<Draft, Halt> {
    let dry_run = create::dry_run_recreate(subject, live)?;
    let before = ssa::content(live, subject.target());
    let after = ssa::merge::recreated(live, &before, &subject.body);
    let fingerprint = subject.fingerprint_of_edit(live, &before, &after);
    // The old object's share of a quota, or its ports, may be freed a moment after it is gone.
    let apply = Apply { after: Live::predicted(&live.gvk, &after), ..subject.apply(prior, Grace::ForCaches) };
    let change = Change {
        checked: dry_run.checked,
        notes: Vec::from_iter(reason),
        delta: Some(diff::delta(before, after, subject.inputs.secrets)),
        ..Change::new(Action::Replace, subject.target())
    };
    Ok(subject.draft(change, apply, fingerprint).with(dry_run.prerequisite))
}

/// A StatefulSet that is replaced only for its claim templates. Its Pods are left running, for the new one to adopt.
/// With another set of claims its controller would try to change the volumes of running Pods, and get stuck.
fn keeps_pods(live: &Live, wanted: &Value, change: &Immutable) -> bool {
    let templates = FieldPath::of(&["spec", "volumeClaimTemplates"]);
    live.id.kind == STATEFUL_SET
        && !change.fields.is_empty()
        && change.fields.iter().all(|path| path.0.starts_with(&templates.0))
        && storage::pvc_prefixes(&live.body()) == storage::pvc_prefixes(wanted)
}

fn claim_template_notes(live: &Live, wanted: &Value, context: &KubeContext) -> Vec<Note> {
    let stored = live.body();
    let mut notes = vec![Note::KeepsPods, Note::KeepsClaims];
    let templates = |object: &Value| json::items(&object["spec"]["volumeClaimTemplates"]).to_vec();
    let size = |claim: &Value| Quantity::from_json(&claim["spec"]["resources"]["requests"]["storage"]);
    for ((old, new), prefix) in templates(&stored).iter().zip(templates(wanted)).zip(storage::pvc_prefixes(&stored)) {
        let claims: Vec<_> =
            storage::ordinals(&stored).map(|ordinal| shell_word(&format!("{prefix}-{ordinal}"))).collect();
        if let Some(larger) = size(&new).filter(|larger| Some(*larger) > size(old) && !claims.is_empty()) {
            let namespace = shell_word(live.id.namespace.as_deref().unwrap_or_default());
            let claims = claims.join(" ");
            let patch = format!(r#"{{"spec":{{"resources":{{"requests":{{"storage":"{larger}"}}}}}}}}"#);
            let command = format!("kubectl patch pvc -n {namespace} {claims} -p '{patch}'");
            notes.push(Note::GrowClaims(context.command(&command)));
        }
    }
    notes
}
