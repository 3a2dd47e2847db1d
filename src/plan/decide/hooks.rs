//! The verdict on one hook at one of its events.

use super::create::{self, Creation};
use super::replace;
use super::subject::Subject;
use super::update::{self, InPlace};
use super::verdict::{Draft, Verdict};
use crate::health;
use crate::kinds::storage;
use crate::model::{Action, Checked, Cleanup, Hook, HookEvent, Note};
use crate::plan::desired::HookUse;
use crate::plan::fingerprint::Fingerprint;
use crate::plan::guards::foreign_object;
use crate::plan::{DesiredIndex, Halt, Operation, annotations, is_kept};

pub fn decide(subject: &Subject, hook: HookUse) -> Result<Verdict, Halt> {
    let Subject { state, desired, .. } = *subject;
    let objects = subject.inputs.desired();
    let mut running = Vec::new();
    for &index in objects.hooks_named(subject.id()) {
        if state.is_due(index)? {
            running.push(index);
        }
    }
    let has_ordinary_namesake = objects.has(subject.id());
    if !running.contains(&subject.index) {
        let is_first = objects.hooks_named(subject.id()).first() == Some(&subject.index);
        let may_adopt = is_first && running.is_empty() && !has_ordinary_namesake;
        return if may_adopt { adopt(subject) } else { Ok(Verdict::NoStep) };
    }
    let order = |&index: &DesiredIndex| {
        let other = &objects[index];
        (!other.event().is_some_and(HookEvent::is_pre), other.release_key(), other.hook_order(), index)
    };
    let previous = running.into_iter().filter(|other| order(other) < order(&subject.index)).max_by_key(order);
    let follows_namesake = has_ordinary_namesake && !hook.event.is_pre();
    let live = subject.inputs.observed.live(subject.id());
    // A test must not touch an ordinary object that has its name.
    if hook.event == HookEvent::Test && live.is_some_and(|live| !Hook::is_helm_hook(live)) {
        return Ok(Verdict::NoStep);
    }
    let is_precious = storage::holds_data(&subject.id().kind, &desired.body)
        || annotations::keeps(&desired.body)
        || live.is_some_and(is_kept);
    // Deleting it would cut its run short.
    let is_left_running = desired.runs() && health::opts_out(&desired.body) && !hook.event.is_delete();
    let cleanup =
        if is_precious || is_left_running || has_ordinary_namesake { Cleanup::default() } else { hook.cleanup };
    // Only a Job or a Pod does anything by being made again.
    let is_in_place =
        follows_namesake || previous.is_some_and(|it| objects[it].body == desired.body && !cleanup.on_success);
    if is_in_place && !desired.runs() {
        return Ok(Verdict::NoStep);
    }
    let is_torn_down = hook.event == HookEvent::PostDelete && live.is_some_and(|live| !Hook::is_helm_hook(live));
    let draft = if desired.unknown_kind.is_some() {
        Some(create::of_unknown_kind(subject))
    } else if subject.inputs.observed.is_forbidden(subject.id()) {
        Some(create::unreadable(subject))
    } else if previous.is_some() || follows_namesake || is_torn_down {
        Some(create::after_hook(subject, Action::Create, create::dry_run_regardless_of_name(subject)?))
    } else {
        first_use(subject, cleanup)?
    };
    let Some(mut draft) = draft else { return Ok(Verdict::NoStep) };
    let step = &mut draft.step;
    step.change.hook = Some(hook.event);
    if cleanup != Cleanup::default() {
        step.change.notes.push(Note::CleanedUp(cleanup));
    } else if (is_precious || is_left_running) && hook.cleanup.on_success {
        step.change.notes.push(Note::NotCleanedUp);
    }
    if let Operation::Apply(apply) = &mut step.operation {
        apply.cleanup = cleanup;
    }
    if !desired.random_fields.is_empty() {
        step.fingerprint = Fingerprint::new(&desired.without_random_fields(&subject.written), &[&subject.body]);
    }
    Ok(draft.into())
}

/// No earlier step of the plan has touched its object. `None` if that is as it should be.
fn first_use(subject: &Subject, cleanup: Cleanup) -> Result<Option<Draft>, Halt> {
    let live = match subject.inputs.observed.live(subject.id()) {
        Some(live) if !live.is_terminating() && !subject.namespace_will_be_created()? => live,
        terminating => match create::decide(subject, terminating)? {
            Creation::Planned(draft) => return Ok(Some(*draft)),
            Creation::NameTaken(live) => live,
        },
    };
    let desired = subject.desired;
    let owner = foreign_object::check(subject.inputs, subject.desired, live, subject.answers)?;
    let is_precious = storage::holds_data(&live.id.kind, &live.body()) || is_kept(live);
    let mut draft = if desired.runs() && !subject.is_create_only || cleanup.on_success {
        replace::run_again(subject, live, None)?
    } else {
        match update::decide(subject, live, owner.as_ref())? {
            InPlace::Unchanged => return Ok(None),
            InPlace::Update(draft) => *draft,
            InPlace::Immutable(change) if is_precious || subject.inputs.desired().has(&live.id) => {
                replace::decide(subject, live, &change)?
            }
            InPlace::Immutable(_) | InPlace::JobChanged | InPlace::Vanished => replace::run_again(subject, live, None)?,
        }
    };
    draft.step.change.notes.extend(owner.map(Note::Adopted));
    Ok(Some(draft))
}

/// Takes over what an earlier run of the hook under another tool or set has left, without running it. The next upgrade would
/// find it in its way.
fn adopt(subject: &Subject) -> Result<Verdict, Halt> {
    let Subject { inputs, desired, .. } = *subject;
    let record = inputs.observed.release_record(&desired.release_key());
    let may_have_moved = record.is_none() && inputs.stack.owners.has_several_sets();
    if inputs.options.adopt.is_empty() && !may_have_moved
        || desired.unknown_kind.is_some()
        || inputs.observed.live(subject.id()).is_some()
    {
        return Ok(Verdict::NoStep);
    }
    let Some(live) = create::look_up(subject)?.filter(|live| !live.is_terminating()) else {
        return Ok(Verdict::NoStep);
    };
    let owner = match foreign_object::check(inputs, desired, live, subject.answers) {
        Ok(Some(owner)) => owner,
        Ok(None) | Err(Halt::Refuse(_)) => return Ok(Verdict::NoStep),
        Err(questions) => return Err(questions),
    };
    let InPlace::Update(mut draft) = update::decide(&subject.create_only(true), live, Some(&owner))? else {
        return Ok(Verdict::NoStep);
    };
    draft.step.change.notes.push(Note::Adopted(owner));
    Ok(Verdict::Change(draft))
}

/// The step that puts an unchanged object back after a hook of the same name.
pub fn restore(subject: &Subject) -> Draft {
    let mut draft = create::after_hook(subject, Action::Update, Checked::Server.into());
    draft.step.change.notes.push(Note::RestoredAfterHook);
    draft
}
