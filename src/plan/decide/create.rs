//! An object that the set does not hold.

use std::sync::Arc;

use serde_json::Value;

use super::subject::Subject;
use super::verdict::{Draft, Prerequisite};
use super::{new_namespace, prerequisite};
use crate::kinds::{namespace, service, workload};
use crate::model::{Action, ApiError, Change, Checked, Live, Note, Rejection, Target, json};
use crate::plan::fields::recreate;
use crate::plan::fingerprint::Fingerprint;
use crate::plan::{Grace, Halt, JobRecord, Prior, Question};
use crate::{diff, ssa};

pub enum Creation<'a> {
    Planned(Box<Draft>),
    /// An object of that name exists without the set's label.
    NameTaken(&'a Live),
}

/// How far a dry run could check a create, and what it has to wait for.
pub struct DryRun {
    pub checked: Checked,
    pub prerequisite: Option<Prerequisite>,
}

impl From<Checked> for DryRun {
    fn from(checked: Checked) -> Self {
        Self { checked, prerequisite: None }
    }
}

/// `terminating` is a member of the same name that is on its way out.
pub fn decide<'a>(subject: &Subject<'a>, terminating: Option<&Live>) -> Result<Creation<'a>, Halt> {
    let planned = |old, dry_run, result| Ok(Creation::Planned(Box::new(draft(subject, old, dry_run, result))));
    let new_schema = subject.changing_crd()?.is_some();
    let unless_new_schema = |checked| DryRun::from(if new_schema { Checked::Schema } else { checked });
    if subject.namespace_will_be_created()? {
        let dry_run = if new_schema { Checked::Schema.into() } else { dry_run_elsewhere(subject)? };
        return planned(terminating, dry_run, None);
    }
    if let Some(old) = terminating {
        return planned(Some(old), dry_run_recreate(subject, old)?, None);
    }
    let mut refusal = None;
    if subject.is_served() {
        let whole = subject.inputs.options.bodies;
        let question = Question::ApplyNew { target: subject.target().clone(), body: subject.body.clone(), whole };
        match subject.answers.one(question)? {
            Ok(result) => {
                // An aggregated API server may ignore the precondition, and answer with an object that it has stored.
                let is_stored = result.is_some_and(|result| !matches!(&*result.meta.resource_version, "" | "1"));
                if is_stored && let Some(live) = look_up(subject)? {
                    return Ok(Creation::NameTaken(live));
                }
                return planned(None, unless_new_schema(Checked::Server), result);
            }
            Err(error) => refusal = Some(error),
        }
    }
    // Admission can refuse before the server notices that the name is taken, so any refusal leaves that open.
    match (look_up(subject)?, refusal) {
        (Some(old), _) if old.is_terminating() => planned(Some(old), dry_run_recreate(subject, old)?, None),
        (Some(live), _) => Ok(Creation::NameTaken(live)),
        (None, Some(error)) if !new_schema => planned(None, after_refusal(subject, error)?, None),
        (None, _) => planned(None, unless_new_schema(Checked::None), None),
    }
}

/// The server refused to apply an object that does not exist.
fn after_refusal<'a>(subject: &Subject<'a>, mut error: &'a ApiError) -> Result<DryRun, Halt> {
    if recreate::may_need_post(&subject.id().kind, error) {
        match subject.answers.one(Question::Create(subject.target().clone(), subject.body.clone()))? {
            Ok(_) => return Ok(Checked::Server.into()),
            Err(refusal) => error = refusal,
        }
    }
    let prerequisite = if error.is_conflict() { None } else { prerequisite::find(subject, "create", error)? };
    Ok(DryRun { checked: Checked::None, prerequisite })
}

/// The plan for an object that the user may not read.
pub fn unreadable(subject: &Subject) -> Draft {
    let mut draft = draft(subject, None, Checked::None.into(), None);
    draft.step.change.action = Action::Update;
    draft.step.change.delta = None;
    draft.step.change.notes.push(Note::Unreadable);
    draft
}

/// The plan for an object whose kind a hook Job may install.
pub fn of_unknown_kind(subject: &Subject) -> Draft {
    let mut draft = draft(subject, None, Checked::None.into(), None);
    draft.step.change.notes.push(Note::KindNotServedYet);
    draft
}

/// The plan for an object that a hook has written earlier in the run. The executor deals with what that has left.
pub fn after_hook(subject: &Subject, action: Action, dry_run: DryRun) -> Draft {
    let mut draft = draft(subject, None, dry_run, None);
    draft.step.change.action = action;
    draft
}

/// Asks whether the object would be accepted, whatever has its name now.
pub fn dry_run_regardless_of_name(subject: &Subject) -> Result<DryRun, Halt> {
    if subject.namespace_will_be_created()? {
        return dry_run_elsewhere(subject);
    }
    if subject.changing_crd()?.is_some() {
        return Ok(Checked::Schema.into());
    }
    match look_up(subject)? {
        Some(old) => dry_run_recreate(subject, old),
        None => match subject.answers.one(Question::Create(subject.target().clone(), subject.body.clone()))? {
            Ok(_) => Ok(Checked::Server.into()),
            Err(error) => after_refusal(subject, error),
        },
    }
}

/// Asks whether the object would be accepted once `old` is gone.
pub fn dry_run_recreate(subject: &Subject, old: &Live) -> Result<DryRun, Halt> {
    if subject.changing_crd()?.is_some() {
        return Ok(Checked::Schema.into());
    }
    let body = Arc::new(recreate::dry_run_body(&subject.body, old));
    match subject.answers.one(Question::Create(subject.target().clone(), body))? {
        Err(error) if !recreate::is_only_blocked_by(old, error) => {
            Ok(DryRun { checked: Checked::None, prerequisite: prerequisite::find(subject, "recreate", error)? })
        }
        _ => Ok(Checked::Server.into()),
    }
}

/// What the server would make of the object if `old` were not there. It shows that only under a free name, so this is
/// `None` if it does not accept that name.
pub fn as_new(subject: &Subject, old: &Live) -> Result<Option<Value>, Halt> {
    let name = format!("{}x-kubeplan", old.id.name.chars().take(40).collect::<String>());
    let mut body = recreate::dry_run_body(&subject.body, old);
    json::set(&mut body, &["metadata", "name"], name.as_str().into());
    let target = Target::new(&subject.target().resource, old.id.namespace.as_deref(), &name);
    let answer = subject.answers.one(Question::ApplyNew { target, body: body.into(), whole: true })?;
    Ok(answer.ok().flatten().map(Live::body))
}

/// In another namespace only the schema and some policies mean anything: not its objects, its quota or its webhooks.
fn dry_run_elsewhere(subject: &Subject) -> Result<DryRun, Halt> {
    // Both ask side by side.
    let answer = subject.answers.one(new_namespace::question(subject, namespace::DEFAULT));
    let (denial, answer) = match (new_namespace::denial(subject), answer) {
        (Err(Halt::Ask(one)), Err(Halt::Ask(other))) => return Err(Halt::Ask([one, other].concat())),
        (denial, answer) => (denial?, answer?),
    };
    if let Some(error) = denial {
        return Ok(DryRun { checked: Checked::None, prerequisite: prerequisite::find(subject, "create", error)? });
    }
    match answer {
        // Ports and addresses belong to the whole cluster, so a conflict over one is real.
        Err(error) if matches!(error.status(), Some(400 | 422)) && !is_by_admission(error) => {
            Ok(DryRun { checked: Checked::Schema, prerequisite: prerequisite::find(subject, "create", error)? })
        }
        Err(error) if !error.is_conflict() => Ok(Checked::None.into()),
        _ => Ok(Checked::Schema.into()),
    }
}

fn is_by_admission(error: &ApiError) -> bool {
    error.is_denied() || matches!(error.rejection(), Rejection::WebhookRefusesDryRun(_))
}

pub fn look_up<'a>(subject: &Subject<'a>) -> Result<Option<&'a Live>, Halt> {
    let any_version = subject.inputs.observed.discovery.preferred(&subject.id().kind);
    let Some(resource) = (if subject.is_served() { Some(&subject.target().resource) } else { any_version }) else {
        return Ok(None);
    };
    let target = Target { resource: resource.clone(), id: subject.id().clone() };
    subject.answers.one(Question::Get(target))?.map_err(|error| subject.refusal("read", error))
}

/// `result` is the object as a dry run returned it.
fn draft(subject: &Subject, terminating: Option<&Live>, dry_run: DryRun, result: Option<&Live>) -> Draft {
    let Subject { inputs, body, .. } = subject;
    let target = subject.target();
    let mut change = Change { checked: dry_run.checked, ..Change::new(Action::Create, target) };
    if terminating.is_some() {
        change.notes.push(Note::AwaitsTerminating);
    }
    if subject.desired.runs() && matches!(inputs.observed.job_record(&target.id), Some(JobRecord::Due(_))) {
        change.notes.push(Note::NeverSucceeded);
    }
    if inputs.options.bodies {
        let mut shown = match result {
            // For Jobs and Pods the server makes up names and selectors that the real create will not repeat.
            Some(result) if !workload::can_complete(&target.id.kind) => ssa::content(result, target),
            _ => (**body).clone(),
        };
        service::hide_dry_run_addresses(&mut shown, &[body]);
        change.delta = Some(diff::delta(Value::Null, shown, inputs.secrets));
    }
    let stable = subject.desired.without_random_fields(&subject.written);
    let awaits_crd = dry_run.checked != Checked::Server && inputs.crd_of(&target.id.kind).is_some();
    let prior = terminating.cloned().map_or(Prior::Nothing, Prior::Terminating);
    let apply = subject.apply(prior, if awaits_crd { Grace::ForCaches } else { Grace::None });
    subject.draft(change, apply, Fingerprint::new(&stable, &[body])).with(dry_run.prerequisite)
}
