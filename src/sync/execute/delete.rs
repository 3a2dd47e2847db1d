//! The writes that remove something: the destroy or release of a member, stuck Pods, and the objects of hooks.

use std::collections::HashSet;

use futures::future::join_all;
use tokio::time::{Instant, sleep};

use super::execution::{CONFLICT_RETRIES, GRACE, LONGEST_PAUSE};
use super::{Execution, recheck};
use crate::cluster::{Mode, Patch, Precondition, Propagation, Write};
use crate::kinds::{controller, workload};
use crate::model::kind::PVC;
use crate::model::{
    ApiError, Code, Found, Live, MANAGER, Note, ObjectId, Outcome, Owner, PART_OF, Problem, Query, RELEASE_MANAGER,
    RELEASED_BY, Release, Resource, Selector, Target, helm_marks, patch,
};
use crate::plan::{Grace, Operation, SHARED_WITH, Step, is_kept, list_sharers};
use crate::sync::wait::gone::await_gone;
use crate::sync::{Event, Fault};

pub enum Deletion {
    Gone,
    Terminating(Live),
    /// It left the set after the plan was made.
    PassedTo(Owner),
}

/// Returns the object if it is still there.
pub async fn destroy(run: Execution<'_>, step: &Step, live: &Live) -> Result<Option<Found>, Fault> {
    match delete(run, &step.target, live).await? {
        Deletion::Gone => run.complete(step),
        Deletion::Terminating(live) => return Ok(Some(Found { target: step.target.clone(), live })),
        Deletion::PassedTo(owner) => {
            let note = Note::PassedTo(owner);
            let warning = Problem::new(Code::ObjectChanged, format!("{} is left alone: {note}", live.id));
            run.state.record(step, Outcome::Skipped, Some(note));
            run.context.emit(Event::Warning(warning.object(&live.id)));
        }
    }
    Ok(None)
}

/// Deletes the very object that the plan saw, if it is still ours to delete.
pub async fn delete(run: Execution<'_>, target: &Target, planned: &Live) -> Result<Deletion, Fault> {
    let has_pods = workload::has_pods(&planned.id.kind, &planned.body());
    delete_with(if has_pods { Propagation::Foreground } else { Propagation::Background }, run, target, planned).await
}

pub async fn delete_with(
    propagation: Propagation,
    run: Execution<'_>,
    target: &Target,
    planned: &Live,
) -> Result<Deletion, Fault> {
    if planned.is_terminating() {
        return Ok(Deletion::Terminating(planned.clone()));
    }
    let cluster = &run.context.cluster;
    let fault = |error| run.context.fault_with(error, "delete", &target.id);
    let mut live = planned.clone();
    for _ in 0..CONFLICT_RETRIES {
        let precondition = Precondition::same_version(&live);
        let delete = || cluster.delete(target, precondition, propagation.clone(), Mode::Real);
        match run.retry_write(&target.id, Grace::None, delete).await {
            Err(error) if error.is_conflict() => {}
            result => return Ok(result.map_err(fault)?.map_or(Deletion::Gone, Deletion::Terminating)),
        }
        live = match cluster.get_metadata(target).await.map_err(fault)? {
            Some(now) if now.meta.uid == planned.meta.uid => now,
            _ => return Ok(Deletion::Gone),
        };
        if live.is_terminating() {
            return Ok(Deletion::Terminating(live));
        }
        let is_taken_over = Owner::successor(&live) != Owner::successor(planned);
        if is_taken_over || live.label(PART_OF) != planned.label(PART_OF) {
            return Ok(Deletion::PassedTo(Owner::of(&live)));
        }
        if live.id.kind == PVC
            && let Some(step) = run.plan.steps().find(|step| step.target.id == live.id)
        {
            recheck::volume(run, step, &live.id).await?;
        }
        if is_kept(&live) && !is_kept(planned) {
            return Err(Fault::object_changed(&target.id, "was marked to be kept"));
        }
    }
    Err(Fault::object_changed(&target.id, "keeps changing"))
}

/// Only the label changes: an empty apply would erase every field that we own.
pub async fn release(run: Execution<'_>, step: &Step, live: &Live) -> Result<(), Fault> {
    let cluster = &run.context.cluster;
    let target = &step.target;
    let label = ["metadata", "labels", PART_OF];
    let mut edits = vec![patch::test(&["metadata", "uid"], &*live.meta.uid), patch::test(&label, live.label(PART_OF))];
    let reason =
        step.change.notes.iter().find_map(|it| if let Note::Released(reason) = it { Some(reason) } else { None });
    let mut manager = MANAGER;
    match reason {
        Some(Release::Shared(sets)) if !sets.is_empty() => {
            let sharers = ["metadata", "annotations", SHARED_WITH];
            edits.push(patch::add(&label, sets[0].label()));
            edits.push(if sets.len() > 1 {
                patch::add(&sharers, list_sharers(&sets[1..]))
            } else {
                patch::remove(&sharers)
            });
        }
        Some(Release::ToHelm(release)) => {
            edits.extend(helm_marks::handover(live, release));
            edits.push(patch::remove(&label));
            manager = helm_marks::MANAGER;
        }
        Some(Release::TakenOver(_)) => edits.push(patch::remove(&label)),
        _ => {
            edits.push(patch::add(&["metadata", "labels", RELEASED_BY], live.label(PART_OF)));
            edits.push(patch::remove(&label));
            manager = RELEASE_MANAGER;
        }
    }
    let patch = json_patch::Patch(edits);
    let remove_label = || cluster.patch(target, Patch::JsonAs(manager, &patch), Write::default());
    if let Err(error) = run.retry_write(&target.id, Grace::None, remove_label).await {
        let now = cluster.get_metadata(target).await;
        let has_left = now.is_ok_and(|now| now.is_none_or(|now| now.label(PART_OF) != live.label(PART_OF)));
        if !has_left {
            return Err(run.context.fault_with(error, "release", &target.id));
        }
    }
    run.complete(step);
    Ok(())
}

/// Deletes the Pods that keep a StatefulSet from going on to its new template.
/// The StatefulSet has been written, so a failure only warns.
pub async fn delete_stuck_pods(run: Execution<'_>, stateful_set: &Target) {
    let id = &stateful_set.id;
    let problem = match try_to_delete_stuck_pods(run, stateful_set).await {
        Ok(true) | Err(ApiError::Stopped) => return,
        Ok(false) => Problem::new(Code::NotReady, format!("the controller of {id} has not seen its new template")),
        Err(error) => error.problem(format!("delete the stuck Pods of {id}")),
    };
    run.context.emit(Event::Warning(problem.object(id).hint("if it stays stuck, delete its Pod that is not ready")));
}

/// Returns whether the controller has seen the template. A Pod that is deleted sooner would come back as it was.
async fn try_to_delete_stuck_pods(run: Execution<'_>, target: &Target) -> Result<bool, ApiError> {
    let cluster = &run.context.cluster;
    let began = Instant::now();
    let stateful_set = loop {
        let Some(body) = cluster.get(target).await?.as_ref().map(Live::body) else { return Ok(true) };
        if body["status"]["observedGeneration"] == body["metadata"]["generation"] {
            break body;
        }
        if began.elapsed() > GRACE {
            return Ok(false);
        }
        sleep(LONGEST_PAUSE / 5).await;
    };
    let selector = Selector::from_json(&stateful_set["spec"]["selector"]).unwrap_or_default();
    let pods = Resource::pods();
    let namespace = target.id.namespace.as_deref();
    for pod in cluster.list(&Query::new(&pods, namespace).labels(selector.to_string())).await? {
        if controller::is_stuck_pod(&stateful_set, &pod) {
            let precondition = Precondition::same_object(&pod.meta.uid);
            let address = Target::new(&pods, namespace, &pod.id.name);
            match cluster.delete(&address, precondition, Propagation::Background, Mode::Real).await {
                Err(error) if !error.is_conflict() => return Err(error),
                _ => run.context.emit(Event::Note(format!("deleted {}, which was stuck", pod.id))),
            }
        }
    }
    Ok(true)
}

/// Deletes the objects that this run has written for these hooks. They have done their work, so a failure only warns.
pub async fn clean_up(run: Execution<'_>, ids: &[ObjectId]) -> Result<(), Fault> {
    let objects: Vec<_> = ids.iter().filter_map(|id| run.state.take_written(id)).collect();
    let deletions = join_all(objects.iter().map(|found| delete(run, &found.target, &found.live))).await;
    let mut terminating = Vec::new();
    let mut faults = Vec::new();
    for (Found { target, .. }, deletion) in objects.into_iter().zip(deletions) {
        match deletion {
            Ok(Deletion::Terminating(live)) => terminating.push(Found { target, live }),
            Ok(Deletion::Gone | Deletion::PassedTo(_)) => {}
            Err(fault) => faults.push(fault),
        }
    }
    faults.extend(await_gone(run.context, terminating, drop).await.err());
    let problems = match Fault::any(faults) {
        Err(Fault::Failed(problems)) => problems,
        result => return result,
    };
    for problem in problems.0 {
        run.context.emit(Event::Warning(problem.about("cannot clean up after a hook")));
    }
    Ok(())
}

/// What is left to delete when the run ends, well or badly. A Job that may still be running stays.
pub fn due_at_end(run: Execution) -> Vec<ObjectId> {
    let begun: Vec<(&Step, _)> = run.plan.steps().filter_map(|step| Some((step, run.state.outcome(step)?))).collect();
    let mut seen = HashSet::new();
    let mut ids = Vec::new();
    for (step, outcome) in begun.into_iter().rev() {
        let Operation::Apply(apply) = &step.operation else { continue };
        let is_due = match outcome {
            Outcome::Done => apply.cleanup.on_success,
            Outcome::Failed => apply.cleanup.on_failure,
            Outcome::Planned | Outcome::Skipped => false,
        };
        // The last step that wrote an object decides.
        if seen.insert(&step.target.id) && is_due {
            ids.push(step.target.id.clone());
        }
    }
    ids
}
