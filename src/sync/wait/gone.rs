//! Waits for deleted objects to be gone.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use serde_json::json;
use tokio::time::Instant;

use super::blockers::{Blockers, blockers_of, grace_left, held_by};
use super::diagnose;
use super::follow::{Follower, Seen, WaitEvent};
use crate::cluster::{Patch, Write};
use crate::kinds::finalizers::{is_kubernetes_own, third_party};
use crate::kinds::workload;
use crate::model::words::some_of;
use crate::model::{Code, Found, KubeContext, Live, ObjectId, Problem, Problems, Query, patch};
use crate::sync::{Event, Fault, RunContext};

/// An empty Namespace takes five seconds, so there is nothing to look into before that.
const FIRST_DIAGNOSIS: Duration = Duration::from_secs(7);
/// Pods that are not gone by then are using their grace period.
const FIRST_LOOK_AT_PODS: Duration = Duration::from_secs(1);
const DIAGNOSIS_INTERVAL: Duration = Duration::from_secs(15);

/// A terminating object, and what was last found to block it.
struct Terminating {
    index: usize,
    found: Found,
    blockers: Blockers,
}

type Remaining = BTreeMap<ObjectId, Terminating>;

/// Waits until each UID is gone; a new object of the same name is left alone. `gone` is given each one's index.
pub async fn await_gone(context: &RunContext, objects: Vec<Found>, mut gone: impl FnMut(usize)) -> Result<(), Fault> {
    // A watch by label would report an object that only loses its label as deleted.
    let mut follower = Follower::default();
    follower.follow(&context.cluster, objects.iter().map(|found| &found.target), Query::metadata_only);
    let mut remaining = Remaining::new();
    for (index, found) in objects.into_iter().enumerate() {
        remaining.insert(found.target.id.clone(), Terminating { index, found, blockers: Blockers::default() });
    }
    let mut deadline = context.deadline();
    let has_pods = remaining.keys().any(|id| workload::makes_pods(&id.kind));
    let mut next_diagnosis = Instant::now() + if has_pods { FIRST_LOOK_AT_PODS } else { FIRST_DIAGNOSIS };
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
                        _ => gone(one.index),
                    }
                }
            }
            WaitEvent::Tick if Instant::now() >= next_diagnosis => {
                find_blockers(context, &mut remaining).await;
                next_diagnosis = Instant::now() + DIAGNOSIS_INTERVAL;
            }
            WaitEvent::Tick | WaitEvent::PodsChanged(_) => {}
            WaitEvent::Deadline => {
                let forced = may_force && force_finalizers(context, &remaining).await?;
                if !forced {
                    find_blockers(context, &mut remaining).await;
                    context.emit(Event::Waiting(Vec::new()));
                    return Err(Problems(remaining.values().map(|one| one.problem(context)).collect()).into());
                }
                deadline = context.deadline();
                may_force = false;
            }
        }
        if follower.is_due_to_report() || remaining.is_empty() {
            let reasons = remaining.iter().map(|(id, one)| (id.clone(), one.reasons(context).join("; ")));
            context.emit(Event::Waiting(reasons.collect()));
        }
    }
    Ok(())
}

impl Terminating {
    fn reasons(&self, context: &RunContext) -> Vec<String> {
        let now = context.cluster.now();
        let draining = &self.blockers.draining;
        let last = draining.iter().max_by_key(|pod| pod.meta.deletion_timestamp);
        if let Some(left) = last.and_then(|pod| grace_left(pod, now)) {
            let pods = some_of(&Vec::from_iter(draining.iter().map(|pod| &pod.id)));
            return vec![format!("{left} are left of the grace period of {pods}")];
        }
        let held = context.secrets.scrub(&held_by(&self.found.live, now));
        std::iter::once(held).chain(self.blockers.lines.iter().cloned()).collect()
    }

    fn problem(&self, context: &RunContext) -> Problem {
        let live = &self.found.live;
        let message =
            format!("{} is not gone after {}: {}", live.id, context.timeout(), self.reasons(context).join("\n"));
        let is_draining = !self.blockers.draining.is_empty() || grace_left(live, context.cluster.now()).is_some();
        let hint = if is_draining {
            "run again when the grace period is over, or raise --timeout above it".into()
        } else {
            way_out(live, context.cluster.kube_context())
        };
        Problem::new(Code::DeleteStuck, message).object(&live.id).hint(hint)
    }
}

async fn find_blockers(context: &RunContext, remaining: &mut Remaining) {
    let mut diagnoses = Vec::new();
    for Terminating { found, blockers, .. } in remaining.values_mut().take(diagnose::MOST) {
        diagnoses.push(async move { *blockers = blockers_of(context, found).await });
    }
    join_all(diagnoses).await;
}

/// Only from our own members. Returns whether any had a finalizer to remove.
async fn force_finalizers(context: &RunContext, remaining: &Remaining) -> Result<bool, Fault> {
    let label = context.set.label();
    let mut removals = Vec::new();
    for Terminating { found, .. } in remaining.values() {
        if found.live.is_member(&label) && !third_party(&found.live).is_empty() {
            removals.push(remove_finalizers(context, found));
        }
    }
    Ok(!try_join_all(removals).await?.is_empty())
}

fn way_out(live: &Live, context: &KubeContext) -> String {
    if third_party(live).is_empty() {
        return "clear what blocks it, and run again; --force-finalizers leaves Kubernetes' own finalizers alone, \
                since removing them strands data"
            .into();
    }
    format!(
        "restore the controller that owns the finalizer, and run again; if it is gone for good, add \
         --force-finalizers. To look: {}",
        context.kubectl("describe", &live.id, &[])
    )
}

/// `--force-finalizers`: removes those of third parties.
async fn remove_finalizers(context: &RunContext, Found { target, live }: &Found) -> Result<(), Fault> {
    let kept: Vec<_> = live.meta.finalizers.iter().filter(|finalizer| is_kubernetes_own(finalizer)).collect();
    let patch = json_patch::Patch(vec![
        patch::test(&["metadata", "uid"], &*live.meta.uid),
        patch::test(&["metadata", "finalizers"], live.meta.finalizers.clone()),
        patch::replace(&["metadata", "finalizers"], json!(kept)),
    ]);
    match context.cluster.patch(target, Patch::Json(&patch), Write::default()).await {
        Ok(_) => {
            let removed = context.secrets.scrub(&third_party(live).join(", "));
            let message = format!("removed finalizer {removed} from {}", live.id);
            let warning = Problem::new(Code::FinalizerRemoved, message).object(&live.id);
            context.emit(Event::Warning(warning.hint("whatever it was to clean up may be left behind")));
            Ok(())
        }
        // Its controller has come back, or it is gone.
        Err(error) if matches!(error.status(), Some(404 | 422)) && !error.is_denied() => Ok(()),
        Err(error) => Err(context.fault_with(error, "remove the finalizers of", &live.id)),
    }
}
