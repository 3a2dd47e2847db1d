//! Waits for deleted objects to be gone.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use tokio::time::Instant;

use super::follow::{Follower, Seen, WaitEvent};
use super::{diagnose, finalizers};
use crate::kinds::finalizers::third_party;
use crate::model::{Code, Found, ObjectId, Problem, Problems, Query};
use crate::sync::{Event, Fault, RunContext};

/// An empty Namespace takes five seconds, so there is nothing to look into before that.
const FIRST_DIAGNOSIS: Duration = Duration::from_secs(7);
const DIAGNOSIS_INTERVAL: Duration = Duration::from_secs(15);

/// A terminating object, and what was last found to block it.
struct Terminating<T> {
    tag: T,
    found: Found,
    blockers: Vec<String>,
}

type Remaining<T> = BTreeMap<ObjectId, Terminating<T>>;

/// Waits until each UID is gone; a new object of the same name is left alone. `gone` is given each one's tag.
pub async fn await_gone<T>(
    context: &RunContext,
    objects: Vec<(T, Found)>,
    mut gone: impl FnMut(T),
) -> Result<(), Fault> {
    // A watch by label would report an object that only loses its label as deleted.
    let mut follower = Follower::default();
    follower.follow(&context.cluster, objects.iter().map(|(_, found)| &found.target), Query::metadata_only);
    let mut remaining = Remaining::new();
    for (tag, found) in objects {
        remaining.insert(found.target.id.clone(), Terminating { tag, found, blockers: Vec::new() });
    }
    let mut deadline = context.deadline();
    let mut next_diagnosis = Instant::now() + FIRST_DIAGNOSIS;
    let mut may_force = context.settings.force_finalizers;
    while !remaining.is_empty() {
        match follower.next(deadline).await.map_err(|error| context.fault(error, "watch the teardown"))? {
            WaitEvent::Saw(states) => {
                for (id, seen) in states {
                    let Some(mut one) = remaining.remove(&id) else { continue };
                    match seen {
                        Seen::Present(live) if live.meta.uid == one.found.live.meta.uid => {
                            one.found.live = live;
                            remaining.insert(id, one);
                        }
                        _ => gone(one.tag),
                    }
                }
            }
            WaitEvent::Tick if Instant::now() >= next_diagnosis => {
                find_blockers(context, &mut remaining).await;
                next_diagnosis = Instant::now() + DIAGNOSIS_INTERVAL;
            }
            WaitEvent::Tick => {}
            WaitEvent::Deadline => {
                let forced = may_force && force_finalizers(context, &remaining).await?;
                if !forced {
                    find_blockers(context, &mut remaining).await;
                    context.emit(Event::Waiting(Vec::new()));
                    return Err(Problems(remaining.values().map(|one| one.problem(context)).collect()).into());
                }
                (deadline, may_force) = (context.deadline(), false);
            }
        }
        if follower.is_due_to_report() || remaining.is_empty() {
            let reasons = remaining.iter().map(|(id, one)| (id.clone(), one.reasons(context).join("; ")));
            context.emit(Event::Waiting(reasons.collect()));
        }
    }
    Ok(())
}

impl<T> Terminating<T> {
    fn reasons(&self, context: &RunContext) -> Vec<String> {
        let held = context.secrets.scrub(&finalizers::held_by(&self.found.live, context.cluster.now()));
        std::iter::once(held).chain(self.blockers.iter().cloned()).collect()
    }

    fn problem(&self, context: &RunContext) -> Problem {
        let live = &self.found.live;
        let message =
            format!("{} is not gone after {}: {}", live.id, context.timeout(), self.reasons(context).join("\n"));
        Problem::new(Code::DeleteStuck, message)
            .object(&live.id)
            .hint(finalizers::way_out(live, context.cluster.kube_context()))
    }
}

async fn find_blockers<T>(context: &RunContext, remaining: &mut Remaining<T>) {
    let mut diagnoses = Vec::new();
    for Terminating { found, blockers, .. } in remaining.values_mut().take(diagnose::MOST) {
        diagnoses.push(async move { *blockers = diagnose::blockers(context, found).await });
    }
    join_all(diagnoses).await;
}

/// Only from our own members. Returns whether any had a finalizer to remove.
async fn force_finalizers<T>(context: &RunContext, remaining: &Remaining<T>) -> Result<bool, Fault> {
    let label = context.set.label();
    let mut removals = Vec::new();
    for Terminating { found, .. } in remaining.values() {
        if found.live.is_member(&label) && !third_party(&found.live).is_empty() {
            removals.push(finalizers::force(context, found));
        }
    }
    Ok(!try_join_all(removals).await?.is_empty())
}
