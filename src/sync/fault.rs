//! Why a run ends early.

use crate::model::{ApiError, Code, ObjectId, Problem, Problems};

#[derive(Clone, Debug)]
pub enum Fault {
    /// It was interrupted, or lost its lock.
    Stopped,
    Failed(Problems),
}

impl Fault {
    /// `problem` describes `error`.
    pub fn unless_stopped(error: &ApiError, problem: Problem) -> Self {
        if *error == ApiError::Stopped { Self::Stopped } else { problem.into() }
    }

    pub fn unusable_cluster(error: ApiError) -> Self {
        Self::unless_stopped(&error, error.problem("use the cluster"))
    }

    /// The error for a run that a signal has stopped.
    pub fn interrupted() -> Problem {
        Problem::new(Code::Interrupted, "interrupted").hint("run the same command again to finish")
    }

    /// The faults of work that ran side by side, as one. A failure says more than a stop, which it may have caused.
    pub(super) fn any(faults: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        let mut problems = Vec::new();
        let mut stopped = false;
        for fault in faults {
            match fault {
                Self::Failed(more) => problems.extend(more.0),
                Self::Stopped => stopped = true,
            }
        }
        Problems(problems).or(())?;
        if stopped { Err(Self::Stopped) } else { Ok(()) }
    }

    /// The object changed between the plan and its turn. `how` completes "the object …".
    pub(super) fn object_changed(id: &ObjectId, how: &str) -> Self {
        let problem = Problem::new(Code::ObjectChanged, format!("since the plan was made, {id} {how}"));
        problem.object(id).hint("run again, to plan afresh").into()
    }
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
