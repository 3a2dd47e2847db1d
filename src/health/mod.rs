//! Whether an object is ready. `docs/readiness.md` has the rules in words.

mod annotations;
pub mod cause;
mod conventions;
mod operators;
mod pod;
mod rules;
mod signs;
pub mod stability;
mod values;
mod verdict;
mod wording;

pub use annotations::{FAILED_WHEN, READY_WHEN, WAIT, opts_out};
pub use pod::{Suspect, Suspicion, is_failing, started_containers};
pub use rules::{health, needs_no_pod};
pub use signs::states_generation;
pub use verdict::{Expectation, Health, explanation, has_failed};

#[cfg(test)]
mod tests;
