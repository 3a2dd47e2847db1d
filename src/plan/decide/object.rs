//! The verdict on one object of the template: whether to create, update or replace it, or to leave it.

use super::create::{self, Creation};
use super::state::DecisionState;
use super::subject::{Subject, definition};
use super::update::{self, InPlace};
use super::verdict::Verdict;
use super::{hooks, prerequisite, replace, shared_crd};
use crate::health;
use crate::model::{Code, FieldPath, Live, Note, Problem, Rerun};
use crate::plan::annotations::{self, Mistake, Run};
use crate::plan::guards::foreign_object;
use crate::plan::release::wanted::job_digest_in;
use crate::plan::{Answers, DesiredIndex, Halt, JobRecord};
use crate::schema::{self, Schema};

pub fn decide(state: &DecisionState, index: DesiredIndex, answers: &Answers) -> Result<Verdict, Halt> {
    let subject = &Subject::new(state, index, answers)?;
    if let Some(hook) = subject.desired.hook {
        return hooks::decide(subject, hook);
    }
    if subject.desired.unknown_kind.is_some() {
        return Ok(create::of_unknown_kind(subject).into());
    }
    let observed = subject.inputs.observed;
    if observed.is_forbidden(subject.id()) {
        return Ok(create::unreadable(subject).into());
    }
    if let Some(crd) = subject.changing_crd()? {
        let problems = schema::check_custom(&subject.desired.manifest(), crd.body);
        if !problems.is_empty() {
            return Err(Halt::Refuse(problems));
        }
    }
    let is_taken_along = subject.namespace_will_be_created()? || subject.crd_will_be_recreated();
    let verdict = match observed.live(subject.id()) {
        Some(live) if !live.is_terminating() && !is_taken_along => existing(subject, live)?,
        terminating => absent(subject, terminating)?,
    };
    let Verdict::Change(draft) = verdict else { return Ok(verdict) };
    check_ignored_fields(subject)?;
    Ok(prerequisite::order_after_holders(subject, *draft)?.into())
}

/// The cluster's CRD is read only for an object that changes, as it does when its annotation is new.
fn check_ignored_fields(subject: &Subject) -> Result<(), Halt> {
    let desired = subject.desired;
    let paths = &desired.annotations.ignore_fields;
    if paths.iter().all(|path| path.get(&desired.body).is_some()) {
        return Ok(());
    }
    let crd = definition(subject.inputs, desired, subject.answers)?;
    let schema = Schema::of(&desired.target.resource.gvk, &crd);
    annotations::check_ignore_fields(paths, &desired.body, schema).map_err(|Mistake { key, message, hint }| {
        let problem = Problem { hint, ..Problem::new(Code::InvalidAnnotation, message).about(desired.id()) };
        desired.locate(problem, &FieldPath::of(&["metadata", "annotations", &key])).into()
    })
}

/// The set does not hold the object, or holds one that is on its way out.
fn absent(subject: &Subject, terminating: Option<&Live>) -> Result<Verdict, Halt> {
    if job_intent(subject, None) == Intent::Skip {
        return Ok(Verdict::NoStep);
    }
    match create::decide(subject, terminating)? {
        Creation::Planned(draft) => Ok(Verdict::Change(draft)),
        Creation::NameTaken(live) => existing(subject, live),
    }
}

/// The object exists, as a member or as somebody else's.
fn existing(subject: &Subject, live: &Live) -> Result<Verdict, Halt> {
    if let Some(verdict) = shared_crd::decide(subject, live)? {
        return Ok(verdict);
    }
    let subject = &shared_crd::with_sharers(subject, live);
    let owner = foreign_object::check(subject.inputs, subject.desired, live, subject.answers)?;
    let mut verdict = match job_intent(subject, Some(live)) {
        Intent::Skip => Verdict::NoStep,
        Intent::RunAgain(reason) => replace::run_again(subject, live, Some(reason))?.into(),
        Intent::Apply => match update::decide(subject, live, owner.as_ref())? {
            InPlace::Unchanged => Verdict::Unchanged(live.clone()),
            InPlace::Update(draft) => Verdict::Change(draft),
            InPlace::Immutable(change) if !subject.desired.runs() => replace::decide(subject, live, &change)?.into(),
            InPlace::Immutable(_) | InPlace::JobChanged => {
                replace::run_again(subject, live, Some(Rerun::Changed))?.into()
            }
            InPlace::Vanished => vanished(subject, live)?,
        },
    };
    if let (Verdict::Change(draft), Some(owner)) = (&mut verdict, owner) {
        draft.step.change.notes.insert(0, Note::Adopted(owner));
    }
    Ok(verdict)
}

/// The object was deleted after it had been read.
fn vanished(subject: &Subject, deleted: &Live) -> Result<Verdict, Halt> {
    match create::decide(subject, None)? {
        Creation::Planned(draft) => Ok(Verdict::Change(draft)),
        Creation::NameTaken(live) if live.meta.uid != deleted.meta.uid => existing(subject, live),
        // The answers so far are of the deleted object, and would lead here again.
        Creation::NameTaken(_) => {
            let message = format!("{} was deleted while the plan was made", deleted.id);
            Err(subject.desired.problem(Code::ObjectChanged, message).hint("run again, to plan afresh").into())
        }
    }
}

/// When a Job runs that is no hook.
#[derive(Clone, Copy, PartialEq)]
enum Intent {
    /// Created if absent, and compared if not, like any object.
    Apply,
    RunAgain(Rerun),
    Skip,
}

fn job_intent(subject: &Subject, live: Option<&Live>) -> Intent {
    let desired = subject.desired;
    match live {
        Some(_) if desired.annotations.create_only => Intent::Apply,
        _ if desired.annotations.run == Some(Run::Always) => Intent::RunAgain(Rerun::Always),
        Some(live) if desired.runs() && health::has_failed(&live.body()) => Intent::RunAgain(Rerun::Failed),
        None if has_run_as_it_is(subject) => Intent::Skip,
        _ => Intent::Apply,
    }
}

fn has_run_as_it_is(subject: &Subject) -> bool {
    let inputs = subject.inputs;
    match inputs.observed.job_record(subject.id()) {
        Some(JobRecord::Ran(digest)) => Some(digest) == subject.state.job_digests[subject.index].as_ref(),
        Some(JobRecord::Due(_)) => false,
        // It may have run in another set of the Stack.
        None => {
            let mut runs = inputs.stack.owners.inventories.runs_of(subject.id());
            runs.any(|(set, digest)| *digest == job_digest_in(&set.label(), inputs, subject.desired))
        }
    }
}
