//! Deletes and releases members, and watches them until they are gone.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use tokio::time::Instant;

use super::apply::{CONFLICT_RETRIES, stale};
use super::execute::Executor;
use super::follow::{Follower, Seen, WaitEvent};
use super::{Context, Event, Fault, explain, probe};
use crate::cluster::{Mode, Patch, Precondition, Propagation, Write};
use crate::kinds::workload;
use crate::model::{Code, Live, ObjectId, Outcome, PART_OF, Problem, Problems, Query, Target};
use crate::plan::owner::Owner;
use crate::plan::{Answers, Found, Halt, Step, cascade, finalizers, is_kept};

/// An empty Namespace takes five seconds, so there is nothing to look into before that.
const FIRST_INQUIRY: Duration = Duration::from_secs(7);
const INQUIRY_INTERVAL: Duration = Duration::from_secs(15);

pub enum Deletion {
    Gone,
    Terminating(Live),
    /// It left the set after the plan was made.
    PassedTo(Owner),
}

impl Deletion {
    /// For a replace, which cannot go on around an object that is no longer ours.
    pub fn lingering(self, target: &Target) -> Result<Option<Live>, Fault> {
        match self {
            Self::Gone => Ok(None),
            Self::Terminating(live) => Ok(Some(live)),
            Self::PassedTo(owner) => Err(stale(target, &format!("has passed to {owner}"))),
        }
    }
}

impl Executor<'_> {
    /// Returns the object if it is still there.
    pub(super) async fn destroy(&self, step: &Step, live: &Live) -> Result<Option<Found>, Fault> {
        match self.delete(&step.target, live).await? {
            Deletion::Gone => self.complete(step),
            Deletion::Terminating(live) => return Ok(Some(Found { target: step.target.clone(), live })),
            Deletion::PassedTo(owner) => {
                let state = format!("since the plan was made it has passed to {owner}");
                self.state.record(step, Outcome::Skipped, Some(&state));
                (self.context.emit)(Event::Warning(Problem::new(
                    Code::Rejected,
                    format!("{} is left alone: {state}", live.id),
                )));
            }
        }
        Ok(None)
    }

    /// Deletes the very object that the plan saw, if it is still ours to delete.
    pub(super) async fn delete(&self, target: &Target, planned: &Live) -> Result<Deletion, Fault> {
        if planned.is_terminating() {
            return Ok(Deletion::Terminating(planned.clone()));
        }
        self.guard_content_again(planned).await?;
        let cluster = self.context.cluster;
        let fault = |error| self.context.fault(error, format!("delete {}", target.id));
        let propagation = if workload::has_pods(&planned.id.kind, &planned.body()) {
            Propagation::Foreground
        } else {
            Propagation::Background
        };
        let mut live = planned.clone();
        for _ in 0..CONFLICT_RETRIES {
            let precondition =
                Precondition { uid: &live.meta.uid, resource_version: Some(&live.meta.resource_version) };
            match self.persist(target, false, || cluster.delete(target, precondition, propagation, Mode::Real)).await {
                Err(error) if error.is_conflict() => {}
                result => return Ok(result.map_err(fault)?.map_or(Deletion::Gone, Deletion::Terminating)),
            }
            live =
                match cluster.get_metadata(target).await.map_err(fault)?.filter(|now| now.meta.uid == planned.meta.uid)
                {
                    None => return Ok(Deletion::Gone),
                    Some(now) if now.is_terminating() => return Ok(Deletion::Terminating(now)),
                    Some(now) if now.label(PART_OF) != planned.label(PART_OF) => {
                        return Ok(Deletion::PassedTo(Owner::of(&now)));
                    }
                    Some(now) if is_kept(&now) && !is_kept(planned) => {
                        return Err(stale(target, "was marked to be kept"));
                    }
                    Some(now) => now,
                };
        }
        Err(stale(target, "keeps changing"))
    }

    /// Only the label goes: an empty apply would erase every field that we own.
    pub(super) async fn release(&self, target: &Target, live: &Live) -> Result<(), Fault> {
        let cluster = self.context.cluster;
        let label = format!("/metadata/labels/{}", PART_OF.replace('/', "~1"));
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": live.meta.uid},
            {"op": "test", "path": label, "value": live.label(PART_OF)},
            {"op": "remove", "path": label},
        ]);
        let Err(error) =
            self.persist(target, false, || cluster.patch(target, Patch::Json(&patch), Write::default())).await
        else {
            return Ok(());
        };
        match cluster.get_metadata(target).await {
            Ok(now) if now.as_ref().is_none_or(|now| now.label(PART_OF) != live.label(PART_OF)) => Ok(()),
            _ => Err(self.context.fault(error, format!("release {}", target.id))),
        }
    }

    /// Minutes may have passed since the plan looked inside a Namespace or a CRD.
    async fn guard_content_again(&self, live: &Live) -> Result<(), Fault> {
        if !cascade::is_container(&live.id) || self.inputs.options.allow_cascade {
            return Ok(());
        }
        let (mut answers, quiet) = (Answers::default(), Context { emit: &|_| {}, ..self.context });
        loop {
            match cascade::casualties(self.inputs, live, &answers) {
                Ok(casualties) => return Ok(casualties.guard(&live.id, false).map(drop)?),
                Err(Halt::Ask(questions)) => probe::ask(quiet, questions, &mut answers).await?,
                Err(Halt::Refuse(problems)) => return Err(Problems(problems).into()),
            }
        }
    }
}

/// A terminating object, and what was last found to block it.
struct Held {
    place: usize,
    found: Found,
    blockers: Vec<String>,
}

/// Waits until each UID is gone; a successor of the same name is left alone. `gone` is given each one's place.
pub async fn await_gone(
    context: Context<'_>,
    terminating: Vec<Found>,
    mut gone: impl FnMut(usize),
) -> Result<(), Fault> {
    if terminating.is_empty() {
        return Ok(());
    }
    // A watch by label would report an object that only loses its label as deleted.
    let mut follower = Follower::default();
    follower.follow(context.cluster, terminating.iter().map(|found| &found.target), Query::metadata_only);
    let held = terminating
        .into_iter()
        .enumerate()
        .map(|(place, found)| (found.target.id.clone(), Held { place, found, blockers: Vec::new() }));
    let mut held: BTreeMap<ObjectId, Held> = held.collect();
    let (mut deadline, mut inquiry, mut may_force) =
        (context.deadline(), Instant::now() + FIRST_INQUIRY, context.settings.force_finalizers);
    while !held.is_empty() {
        match follower.next(deadline).await.map_err(|error| context.fault(error, "watch the teardown"))? {
            WaitEvent::Saw(sightings) => {
                for (id, seen) in sightings {
                    match (held.get_mut(&id), seen) {
                        (Some(one), Seen::Present(live)) if live.meta.uid == one.found.live.meta.uid => {
                            one.found.live = live
                        }
                        _ => held.remove(&id).into_iter().for_each(|one| gone(one.place)),
                    }
                }
            }
            WaitEvent::Tick if Instant::now() >= inquiry => {
                inquire(context, &mut held).await;
                inquiry = Instant::now() + INQUIRY_INTERVAL;
            }
            WaitEvent::Tick => {}
            WaitEvent::Deadline if std::mem::take(&mut may_force) && force(context, &held).await? => {
                deadline = context.deadline()
            }
            WaitEvent::Deadline => {
                inquire(context, &mut held).await;
                (context.emit)(Event::Waiting(Vec::new()));
                return Err(Problems(held.values().map(|one| one.problem(context)).collect()).into());
            }
        }
        if follower.is_due_to_report() || held.is_empty() {
            (context.emit)(Event::Waiting(
                held.iter().map(|(id, one)| (id.clone(), one.reasons(context).join("; "))).collect(),
            ));
        }
    }
    Ok(())
}

impl Held {
    fn reasons(&self, context: Context) -> Vec<String> {
        std::iter::once(finalizers::held_by(&self.found.live, context.cluster.now()))
            .chain(self.blockers.iter().cloned())
            .collect()
    }

    fn problem(&self, context: Context) -> Problem {
        let live = &self.found.live;
        let message =
            format!("{} is not gone after {}: {}", live.id, context.timeout(), self.reasons(context).join("\n"));
        Problem::new(Code::Rejected, message).hint(finalizers::way_out(live))
    }
}

async fn inquire(context: Context<'_>, held: &mut BTreeMap<ObjectId, Held>) {
    let inquiries = held
        .values_mut()
        .take(explain::MOST)
        .map(async |one| one.blockers = explain::blockers(context, &one.found).await);
    join_all(inquiries).await;
}

/// Removes the finalizers of third parties from our own members. Returns whether there were any.
async fn force(context: Context<'_>, held: &BTreeMap<ObjectId, Held>) -> Result<bool, Fault> {
    let label = context.set.label();
    let ours = held.values().map(|one| &one.found).filter(|found| found.live.is_member(&label));
    let forced =
        ours.filter(|found| !finalizers::forcible(&found.live).is_empty()).map(async |Found { target, live }| {
            let kept: Vec<_> =
                live.meta.finalizers.iter().filter(|finalizer| finalizers::is_kubernetes_own(finalizer)).collect();
            let patch = json!([
                {"op": "test", "path": "/metadata/uid", "value": live.meta.uid},
                {"op": "test", "path": "/metadata/finalizers", "value": live.meta.finalizers},
                {"op": "replace", "path": "/metadata/finalizers", "value": kept},
            ]);
            match context.cluster.patch(target, Patch::Json(&patch), Write::default()).await {
                Ok(_) => {
                    let message =
                        format!("removed finalizer {} from {}", finalizers::forcible(live).join(", "), live.id);
                    (context.emit)(Event::Warning(
                        Problem::new(Code::Rejected, message).hint("whatever it was to clean up may be left behind"),
                    ));
                    Ok(())
                }
                // Its controller has come back, or it is gone.
                Err(error) if matches!(error.status(), Some(404 | 422)) && !error.is_denied() => Ok(()),
                Err(error) => Err(context.fault(error, format!("remove the finalizers of {}", live.id))),
            }
        });
    Ok(!futures::future::try_join_all(forced).await?.is_empty())
}
