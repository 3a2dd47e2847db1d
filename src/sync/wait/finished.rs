//! Waits for the last run of a Job to end, so that the next one does not cut a migration short.

use super::follow::{Follower, Seen, WaitEvent};
use crate::kinds::workload;
use crate::model::{Code, Live, Problem, Query, Resource, Target};
use crate::sync::{Event, Fault, RunContext};

/// Ends when nothing of `earlier` runs, whether it succeeded, failed or was deleted.
pub async fn await_finished(context: &RunContext, target: &Target, earlier: &Live) -> Result<(), Fault> {
    let id = &target.id;
    let deadline = context.deadline();
    let has_ended = |live: &Live| live.is_terminating() || !workload::is_running(&id.kind, &live.body());
    if !context.settings.pods_run
        || !workload::can_complete(&id.kind)
        || workload::has_finished(&id.kind, &earlier.body())
    {
        return Ok(());
    }
    let mut follower = Follower::default();
    follower.follow(&context.cluster, [target].into_iter(), |query| query);
    loop {
        let is_over = match follower.next(deadline).await.map_err(|error| context.fault_with(error, "watch", id))? {
            WaitEvent::Saw(states) => states.iter().any(|(_, seen)| match seen {
                Seen::Present(live) => live.meta.uid != earlier.meta.uid || has_ended(live),
                Seen::Gone(_) => true,
            }),
            WaitEvent::Tick | WaitEvent::PodsChanged(_) => id.kind.is_job() && no_pod_can_start(context, earlier).await,
            WaitEvent::Deadline => break,
        };
        if is_over {
            context.emit(Event::Waiting(Vec::new()));
            return Ok(());
        }
        context.emit(Event::Waiting(vec![(id.clone(), "its last run has not finished".into())]));
    }
    context.emit(Event::Waiting(Vec::new()));
    let message = format!("{id} is still running after {}, so the next run does not start", context.timeout());
    let command = context.cluster.kube_context().kubectl("delete", id, &[]);
    let hint = format!("let it finish and run again, or raise --timeout; to stop it on purpose: {command}");
    Err(Problem::new(Code::NotReady, message).object(id).hint(hint).into())
}

/// The new Job is often the fix for an image that cannot be pulled. Pods that cannot be listed count as running.
async fn no_pod_can_start(context: &RunContext, job: &Live) -> bool {
    let query = Query::new(&Resource::pods(), job.id.namespace.as_deref())
        .labels(format!("batch.kubernetes.io/controller-uid={}", job.meta.uid));
    let pods = context.cluster.best_effort().list(&query).await.unwrap_or_default();
    !pods.is_empty() && pods.iter().all(|pod| !workload::is_running(&pod.id.kind, &pod.body()))
}
