//! Checks objects against schemas, with no cluster.

mod all;
mod built_in;
mod check;
mod custom;
mod findings;
mod names;
mod node;
mod pod;
mod preflight;
mod pruner;
mod required;
#[cfg(test)]
mod tests;

pub use all::check_all;
pub use built_in::{is_cluster_scoped, kubernetes_version, resources};
pub use custom::{check_custom, invalid_fields};
pub use node::Schema;
pub use preflight::preflight;
pub use pruner::{DroppedField, Pruner};
