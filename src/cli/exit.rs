//! The exit codes of `docs/output.md`.

use crate::model::Problems;
use crate::sync::Fault;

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

    /// `reports_changes` is that `--exit-code` was given, and there are some.
    pub fn of_run(succeeded: bool, is_interrupted: bool, reports_changes: bool) -> Self {
        match succeeded {
            false if is_interrupted => Self::Interrupted,
            false => Self::Failed,
            true if reports_changes => Self::ChangesPending,
            true => Self::Done,
        }
    }
}
