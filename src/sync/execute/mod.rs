//! Carries out a plan.

mod apply;
mod cleanup;
mod delete;
mod execution;
mod inventory;
mod phases;
mod recheck;
mod run_state;
mod steps;
mod webhook_repair;

pub use execution::Execution;
pub use phases::{execute, finish_waiting};
pub use run_state::RunState;
pub use steps::perform;
pub use webhook_repair::WebhookRepair;
