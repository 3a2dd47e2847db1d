//! Runs the steps of one phase, or those that repair a webhook.

use std::sync::atomic::{AtomicBool, Ordering};

use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::execution::LONGEST_PAUSE;
use super::{Execution, apply, delete, recheck};
use crate::cluster::Write;
use crate::model::{Action, ApiError, Checked, Found, Note, ObjectId, Outcome};
use crate::plan::{Answers, Grace, Operation, Step};
use crate::sync::wait::gone::await_gone;
use crate::sync::{Event, Fault};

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
    let mut deleted = Vec::new();
    let mut terminating = Vec::new();
    let mut faults = Vec::new();
    for (step, result) in results {
        match result {
            Ok(None) => {}
            Ok(Some(found)) => {
                run.state.record(step, Outcome::Skipped, Some(Note::StillTerminating));
                deleted.push(step);
                terminating.push(found);
            }
            Err(fault) => faults.push(fault),
        }
    }
    Fault::any(faults)?;

    let takes_lock = deleted.iter().any(|step| run.is_set_namespace(&step.target.id));
    let context = if takes_lock { run.unfenced } else { run.context };
    let result = await_gone(context, terminating, |index| run.complete(deleted[index])).await;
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
        Operation::Destroy(live) | Operation::DeleteRecord(live) => delete::destroy(run, step, live).await,
        Operation::WriteRecord(body) => write_record(run, step, body).await.map(|()| None),
    };
    if let Err(Fault::Failed(_)) = result {
        failed.store(true, Ordering::Relaxed);
        run.state.record(step, Outcome::Failed, None);
    }
    result
}

async fn write_record(run: Execution<'_>, step: &Step, body: &Value) -> Result<(), Fault> {
    let id = &step.target.id;
    let create = || run.context.cluster.create(&step.target, body, Write::default());
    run.retry_write(id, Grace::None, create).await.map_err(|error| run.context.fault_with(error, "create", id))?;
    run.complete(step);
    Ok(())
}

/// A dead webhook of the set must not block the plan that repairs it, by refusing the lock or the inventory.
pub struct WebhookRepair<'a> {
    run: Execution<'a>,
    deadline: Instant,
    attempted: bool,
}

impl<'a> WebhookRepair<'a> {
    pub fn new(run: Execution<'a>) -> Self {
        Self { run, deadline: run.context.deadline(), attempted: false }
    }

    /// Deals with the server's refusal to `verb` the object `id`. `Ok` means "try again".
    pub async fn get_past(&mut self, error: ApiError, verb: &str, id: &ObjectId) -> Result<(), Fault> {
        let run = self.run;
        let context = run.context;
        let configuration = match run.our_dead_webhook(&error) {
            Some(configuration) if Instant::now() < self.deadline => configuration,
            _ => return Err(context.fault_with(error, verb, id)),
        };
        if self.attempted {
            context.emit_retry(configuration, &error);
            sleep(LONGEST_PAUSE).await;
            return Ok(());
        }
        self.attempted = true;
        let note = format!("a webhook in {configuration} does not answer and blocks {id}, so its repair goes first");
        context.emit(Event::Note(note));
        for step in self.steps(configuration) {
            if !run.state.is_done(step) {
                perform(run, &[step]).await?;
            }
        }
        Ok(())
    }

    /// The change to the webhook's configuration, or failing that, the writes that the server has accepted and that
    /// the inventory already covers.
    fn steps(&self, configuration: &ObjectId) -> Vec<&'a Step> {
        let Execution { plan, inputs, .. } = self.run;
        if let Some(step) = plan.steps().find(|step| step.target.id == *configuration) {
            return vec![step];
        }
        let Some(stored) = &inputs.observed.inventory else { return Vec::new() };
        let is_safe = |step: &&Step| {
            step.change.checked == Checked::Server
                && step.change.hook.is_none()
                && matches!(step.change.action, Action::Create | Action::Update)
                && stored.covers(inputs.set, &step.target.id)
        };
        plan.steps().filter(is_safe).collect()
    }
}
