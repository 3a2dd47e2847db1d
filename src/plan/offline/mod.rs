//! Plans with no server: the cluster is taken to hold what an earlier version of the template made, and nothing else.

mod compare;
mod kinds;
mod model;

pub use compare::{Comparison, compare, conflicts, drop_outside_references};
pub use kinds::{stand_in_crds, without_definition};
