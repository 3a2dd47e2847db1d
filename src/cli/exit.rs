//! The exit codes of `docs/output.md`.

use kubeplan::model::Problems;
use kubeplan::sync::Fault;

/// How a command ends. An `Err` of problems is printed, and ends as `Failed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    ChangesPending = 3,
    Interrupted = 130,
}

impl Exit {
    pub fn of_fault(fault: Fault) -> Result<Self, Problems> {
        match fault {
            Fault::Stopped => Ok(Self::Interrupted),
            Fault::Failed(problems) => Err(problems),
        }
    }
}
