//! What is said of an object's readiness, and what is assumed for it.

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Ready,
    Pending(String),
    /// Waiting longer would not help.
    Failed(String),
}

/// What the object alone does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expectation {
    /// A Job or Pod that only counts once it has succeeded.
    pub runs: bool,
    /// A custom resource whose controller will write a status.
    pub reports_status: bool,
    /// A PVC that is bound only when a Pod uses it.
    pub binds_late: bool,
}

/// One rule: `Ok` if it finds nothing against the object.
pub type Check = Result<(), Health>;

pub fn require(holds: bool, otherwise: &str) -> Check {
    if holds { Ok(()) } else { Err(Health::Pending(otherwise.into())) }
}
