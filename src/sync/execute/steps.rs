//! Runs the steps of one phase.

use std::sync::atomic::{AtomicBool, Ordering};

use futures::{StreamExt, stream};

use super::{Execution, apply, delete, recheck};
use crate::model::{Found, Note, Outcome};
use crate::plan::{Answers, Operation, Step};
use crate::sync::Fault;
use crate::sync::wait::gone::await_gone;

/// Runs steps side by side, and then waits for what they deleted to be gone. After a failure no further step begins.
pub async fn perform(run: Execution<'_>, steps: &[&Step]) -> Result<(), Fault> {
    // What a Namespace holds is checked again before its delete, and that must cover the kinds that are new.
    if steps.iter().any(|step| step.operation.deleted().is_some_and(|live| live.id.kind.is_namespace())) {
        run.context.cluster.forget_discovery().await;
    }
    let mut answers = Answers::default();
    for step in steps {
        let checked = recheck::step(run, step, &mut answers).await;
        if let Err(Fault::Failed(_)) = checked {
            run.state.record(step, Outcome::Failed, None);
        }
        checked?;
    }
    drop(answers);
    let failed = &AtomicBool::new(false);
    let begin = |index: usize| async move { (steps[index], perform_one(run, steps[index], failed).await) };
    let results: Vec<_> =
        stream::iter(0..steps.len()).map(begin).buffer_unordered(run.context.cluster.concurrency()).collect().await;
    let mut terminating = Vec::new();
    let mut faults = Vec::new();
    for (step, result) in results {
        match result {
            Ok(None) => {}
            Ok(Some(found)) => {
                run.state.record(step, Outcome::Skipped, Some(Note::StillTerminating));
                terminating.push((step, found));
            }
            Err(fault) => faults.push(fault),
        }
    }
    Fault::any(faults)?;
    let deleted: Vec<_> = terminating.iter().map(|(step, _)| *step).collect();
    let takes_lock = deleted.iter().any(|step| run.is_set_namespace(&step.target.id));
    let context = if takes_lock { run.unfenced } else { run.context };
    let result = await_gone(context, terminating, |step| run.complete(step)).await;
    if let Err(Fault::Failed(_)) = result {
        for step in deleted.into_iter().filter(|step| !run.state.is_done(step)) {
            run.state.record(step, Outcome::Failed, None);
        }
    }
    result
}

/// Returns the object if it was deleted and is still there.
async fn perform_one(run: Execution<'_>, step: &Step, failed: &AtomicBool) -> Result<Option<Found>, Fault> {
    if failed.load(Ordering::Relaxed) {
        return Err(Fault::Stopped);
    }
    let result = match &step.operation {
        Operation::Apply(apply) => apply::apply(run, step, apply).await.map(|()| None),
        Operation::Release(live) => delete::release(run, step, live).await.map(|()| None),
        Operation::Destroy(live) => delete::destroy(run, step, live).await,
    };
    if let Err(Fault::Failed(_)) = result {
        failed.store(true, Ordering::Relaxed);
        run.state.record(step, Outcome::Failed, None);
    }
    result
}
