//! A verdict on each object, reached in rounds of questions.

mod create;
mod decider;
mod hooks;
mod new_namespace;
mod object;
mod prerequisite;
mod proposal;
mod prune;
mod releases;
mod replace;
mod retention;
mod shared_crd;
mod state;
mod subject;
mod update;
mod verdict;

pub use decider::Decider;
pub use verdict::{Decision, Decisions, Draft, Prerequisite, ReleaseRuns, Verdict};
