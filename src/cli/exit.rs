//! The exit codes of `docs/output.md`.

/// How a command ends. An `Err` of problems is printed, and ends as `Failed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    ChangesPending = 3,
    Interrupted = 130,
}
