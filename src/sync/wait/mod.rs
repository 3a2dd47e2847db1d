//! The waits of a run, for objects to be ready, to stay so, to finish and to be gone, and what explains them.

mod blockers;
mod diagnose;
pub mod finished;
mod follow;
pub mod gone;
mod log_streams;
mod logs;
mod pods;
pub mod ready;
mod steady;
pub mod tracked;
pub mod unused;
