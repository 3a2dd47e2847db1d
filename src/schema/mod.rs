//! Checks objects against schemas, with no cluster.

mod all;
mod built_in;
mod check;
mod custom;
mod findings;
mod misfits;
mod names;
mod node;
mod pod;
mod preflight;
mod required;
#[cfg(test)]
mod tests;

pub use all::check_all;
pub use built_in::{is_cluster_scoped, kubernetes_version, resources};
pub use custom::check_custom;
pub use misfits::{Misfit, misfits};
pub use node::Schema;
pub use preflight::preflight;
