//! Whether an object is ready: kstatus's rules, made stricter where they pass what is not ready.

mod conditions;
mod pod;
mod rollout;
mod rules;
mod verdict;

pub use conditions::{explanation, has_failed};
pub use pod::{can_never_start, pod_trouble};
pub use rules::{health, needs_no_pod};
pub use verdict::{Expectation, Health};

#[cfg(test)]
mod tests;
