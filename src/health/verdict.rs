//! What is said of an object's readiness, and what is assumed for it.

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Ready,
    /// It counts as ready, because it was told not to progress or opts out.
    NotAwaited(String),
    Pending(String),
    /// Something is wrong that its controller may yet mend.
    Failing(String),
    /// Waiting longer would not help.
    Failed(String),
}

impl Health {
    pub fn is_ready(&self) -> bool {
        matches!(self, Self::Ready | Self::NotAwaited(_))
    }

    /// Why it is not ready.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Ready | Self::NotAwaited(_) => None,
            Self::Pending(reason) | Self::Failing(reason) | Self::Failed(reason) => Some(reason),
        }
    }

    pub fn map_text(self, change: impl Fn(&str) -> String) -> Self {
        match self {
            Self::Ready => Self::Ready,
            Self::NotAwaited(text) => Self::NotAwaited(change(&text)),
            Self::Pending(text) => Self::Pending(change(&text)),
            Self::Failing(text) => Self::Failing(change(&text)),
            Self::Failed(text) => Self::Failed(change(&text)),
        }
    }
}

/// What the object alone does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expectation {
    /// A Job or Pod that only counts once it has succeeded.
    pub runs: bool,
    /// A delete hook, which would be cut short by the deletes that follow it.
    pub cannot_opt_out: bool,
    /// A custom resource whose controller will write a status.
    pub reports_status: bool,
    /// A custom resource whose status will have a `Ready` condition.
    pub reports_ready: bool,
    /// A PVC that is bound only when a Pod uses it.
    pub binds_late: bool,
    /// The status has not changed since the spec did, so it may tell of the old spec.
    pub status_is_old: bool,
}

/// One rule: `Ok` if it finds nothing against the object.
pub type Check = Result<(), Health>;

pub fn require(holds: bool, otherwise: &str) -> Check {
    if holds { Ok(()) } else { Err(Health::Pending(otherwise.into())) }
}
