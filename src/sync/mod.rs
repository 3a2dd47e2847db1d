//! Observes a set, asks the planner's questions, executes the plan and tears down. It emits events and prints nothing.

mod apply;
mod execute;
mod explain;
mod follow;
mod lock;
mod observe;
mod probe;
mod readiness;
mod run_state;
mod set_run;
mod teardown;

use std::fmt::Display;
use std::time::Duration;

pub use observe::{SetHeader, list_sets, observe, survey};
pub use readiness::{Readiness, Tracked};
pub use set_run::Run;

use crate::cluster::Cluster;
use crate::model::{Action, ApiError, ObjectId, Problem, Problems, Secrets, SetId};

/// What every part of a run needs.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub cluster: &'a Cluster,
    pub set: &'a SetId,
    pub secrets: &'a Secrets,
    pub settings: Settings,
    pub emit: &'a (dyn Fn(Event) + Sync),
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The deadline of each wait.
    pub timeout: Duration,
    /// Wait for every member to be ready, and destroy only after that.
    pub wait: bool,
    pub force_finalizers: bool,
    /// False in the sandbox, where waits that need a Pod are skipped.
    pub pods_run: bool,
}

pub enum Event {
    /// A batch of requests begins.
    Began {
        doing: Activity,
        total: usize,
    },
    /// One request of the batch has its answer.
    Advanced,
    Done(Action, ObjectId),
    /// All that is being waited for now, each with the reason. It replaces the last such event.
    Waiting(Vec<(ObjectId, String)>),
    Note(String),
    Warning(Problem),
}

#[derive(Clone, Copy, Debug)]
pub enum Activity {
    Checking,
    Applying { phase: usize, of: usize },
    TearingDown { phase: usize, of: usize },
}

/// Why a run ends early.
#[derive(Debug)]
pub enum Fault {
    /// It was interrupted, or lost its lock.
    Stopped,
    Failed(Problems),
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem.into())
    }
}

impl From<Problems> for Fault {
    fn from(problems: Problems) -> Self {
        Self::Failed(problems)
    }
}

impl Fault {
    fn of(error: ApiError, doing: impl Display) -> Self {
        match error {
            ApiError::Stopped => Self::Stopped,
            error => error.problem(doing).into(),
        }
    }
}

impl Context<'_> {
    fn fault(&self, error: ApiError, doing: impl Display) -> Fault {
        match error {
            ApiError::Stopped => Fault::Stopped,
            error => error.scrubbed(self.secrets).problem(doing).into(),
        }
    }

    fn deadline(&self) -> tokio::time::Instant {
        tokio::time::Instant::now() + self.settings.timeout
    }

    fn timeout(&self) -> impl Display {
        humantime::format_duration(self.settings.timeout)
    }
}
