//! The waits of a run, for objects to be ready, to finish and to be gone, and what explains them.

mod diagnose;
mod follow;
pub mod gone;
mod logs;
pub mod ready;
pub mod tracked;
