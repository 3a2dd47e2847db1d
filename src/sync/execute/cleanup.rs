//! Deletes the objects of hooks that have run, as their delete policy asks.

use std::collections::HashSet;

use futures::future::join_all;

use super::Execution;
use super::delete::{self, Deletion};
use crate::model::{Found, ObjectId, Outcome};
use crate::plan::{Operation, Step};
use crate::sync::wait::gone::await_gone;
use crate::sync::{Event, Fault};

/// Deletes what this run has written under these names. The hooks have done their work, so a failure only warns.
pub async fn clean_up(run: Execution<'_>, ids: &[ObjectId]) -> Result<(), Fault> {
    let objects: Vec<_> = ids.iter().filter_map(|id| run.state.take_written(id)).collect();
    let deletions = join_all(objects.iter().map(|found| delete::delete(run, &found.target, &found.live))).await;
    let mut terminating = Vec::new();
    let mut faults = Vec::new();
    for (Found { target, .. }, deletion) in objects.into_iter().zip(deletions) {
        match deletion {
            Ok(Deletion::Terminating(live)) => terminating.push(((), Found { target, live })),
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
