//! Carries out a plan.

mod apply;
mod delete;
mod execution;
mod inventory;
mod phases;
mod recheck;
pub mod soak;
mod steps;

pub use execution::{Execution, RunState};
pub use phases::{execute, finish_waiting};
pub use steps::{WebhookRepair, perform};
