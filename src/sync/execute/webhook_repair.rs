//! A dead webhook of the set must not block the plan that repairs it, by refusing the lock or the inventory.

use tokio::time::{Instant, sleep};

use super::execution::LONGEST_PAUSE;
use super::{Execution, perform};
use crate::model::{Action, ApiError, Checked, ObjectId};
use crate::plan::Step;
use crate::sync::{Event, Fault};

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
        let context = self.run.context;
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
