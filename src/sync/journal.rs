//! How a run lets its caller keep a record of it.

use super::{Fault, RunContext};
use crate::model::{Change, Summary};
use crate::plan::{Inputs, Plan};

/// A run calls it under the lock, in this order. It can only warn.
#[expect(async_fn_in_trait, reason = "no caller needs to name the futures")]
pub trait Journal {
    /// Beside the reads with which the plan is checked again.
    async fn prepare(&mut self, context: &RunContext);

    /// Before the first member is written. It is not called for an empty plan.
    async fn begin(&mut self, context: &RunContext, entry: Entry<'_>);

    /// However the run has ended.
    async fn end(&mut self, context: &RunContext, changes: &[Change], result: &Result<(), Fault>);
}

pub struct Entry<'a> {
    pub inputs: Inputs<'a>,
    pub plan: &'a Plan,
    pub changes: Vec<Change>,
    pub summary: Summary,
    pub inventory_uid: &'a str,
}

impl<J: Journal> Journal for Option<J> {
    async fn prepare(&mut self, context: &RunContext) {
        if let Some(journal) = self {
            journal.prepare(context).await;
        }
    }

    async fn begin(&mut self, context: &RunContext, entry: Entry<'_>) {
        if let Some(journal) = self {
            journal.begin(context, entry).await;
        }
    }

    async fn end(&mut self, context: &RunContext, changes: &[Change], result: &Result<(), Fault>) {
        if let Some(journal) = self {
            journal.end(context, changes, result).await;
        }
    }
}
