//! Whether an object is ready. `docs/readiness.md` has the rules in words.

mod annotations;
mod conventions;
mod operators;
mod pod;
mod rules;
mod signs;
mod verdict;
mod wording;

pub use annotations::{FAILED_WHEN, READY_WHEN, WAIT, opts_out};
pub use pod::{Suspicion, can_never_start, pod_trouble, started_containers, suspect_container};
pub use rules::{health, needs_no_pod};
pub use signs::states_generation;
pub use verdict::{Expectation, Health, explanation, has_failed};

#[cfg(test)]
mod operator_tests;
#[cfg(test)]
mod tests;
