//! The built binary, run as a user would run it, against a real control plane.

mod foreign;
mod real_pods;
mod reconcile;
mod released;
mod setup;
mod support;
mod sync;
mod template;
