//! Checks objects against schemas, with no cluster.

mod all;
mod built_in;
mod check;
mod deprecated;
mod findings;
mod names;
mod node;
mod preflight;
mod pruner;
#[cfg(test)]
mod tests;

pub use all::{check_all, check_custom, invalid_fields};
pub use built_in::{is_cluster_scoped, kubernetes_version, resources};
pub use node::Schema;
pub use preflight::preflight;
pub use pruner::{DroppedField, Pruner};
