//! The two waits of a run, for objects to be ready and to be gone, and what explains them.

mod diagnose;
mod finalizers;
mod follow;
pub mod gone;
pub mod ready;
