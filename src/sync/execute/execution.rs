//! A plan under way, and how each of its writes is retried.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::RunState;
use crate::model::{ApiError, ObjectId, Outcome, Rejection};
use crate::plan::{Grace, Inputs, Plan, Step};
use crate::sync::{Event, RunContext};

/// How long the server's caches get to catch up with a CRD, a ServiceAccount or a quota.
pub const GRACE: Duration = Duration::from_secs(8);
pub const LONGEST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Execution<'a> {
    /// Once the run holds the lock, its writes stop when that is lost.
    pub context: &'a RunContext,
    /// It outlasts the lock, which goes with the set's own Namespace.
    pub unfenced: &'a RunContext,
    pub inputs: Inputs<'a>,
    pub plan: &'a Plan,
    pub state: &'a RunState,
}

impl<'a> Execution<'a> {
    pub fn new(context: &'a RunContext, inputs: Inputs<'a>, plan: &'a Plan, state: &'a RunState) -> Self {
        Self { context, unfenced: context, inputs, plan, state }
    }

    pub fn complete(&self, step: &Step) {
        self.state.record(step, Outcome::Done, None);
        self.context.emit(Event::Done(step.change.action, step.target.id.clone()));
    }

    /// Repeats a write while its refusal may be the plan's own doing: a webhook of ours that is not serving yet, or a
    /// cache that is behind.
    pub async fn retry_write<T, F>(&self, id: &ObjectId, grace: Grace, write: impl Fn() -> F) -> Result<T, ApiError>
    where
        F: Future<Output = Result<T, ApiError>>,
    {
        let began = Instant::now();
        let timeout = self.context.settings.timeout;
        let mut pause = Duration::from_millis(25);
        loop {
            let error = match write().await {
                Err(error) if error.status().is_some() && !error.is_conflict() => error,
                result => return result,
            };
            let retry_timeout = if self.our_dead_webhook(&error).is_some() {
                timeout
            } else if error.rejection() == Rejection::RemovedVersion {
                Duration::ZERO
            } else if grace == Grace::ForCaches || error.rejection() == Rejection::NamespaceNotReady {
                GRACE.min(timeout)
            } else {
                Duration::ZERO
            };
            if began.elapsed() >= retry_timeout {
                return Err(error);
            }
            self.context.emit_retry(id, &error);
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// The configuration of the webhook that caused `error` by not answering, if it belongs to the set.
    pub fn our_dead_webhook(&self, error: &ApiError) -> Option<&'a ObjectId> {
        self.plan.webhooks.get(error.dead_webhook()?)
    }

    pub fn is_set_namespace(&self, id: &ObjectId) -> bool {
        id.kind.is_namespace() && id.name == self.context.set.namespace
    }
}
