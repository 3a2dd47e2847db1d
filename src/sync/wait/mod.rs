//! The waits of a run, for objects to be ready, to stay so, to finish and to be gone, and what explains them.

mod diagnose;
mod follow;
pub mod gone;
mod logs;
mod pods;
pub mod ready;
mod steady;
pub mod tracked;
pub mod unused;
