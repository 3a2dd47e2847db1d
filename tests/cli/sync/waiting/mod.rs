//! Readiness, `status` and logs.

mod logs;
mod operators;
mod readiness;
mod soak;
mod status;
