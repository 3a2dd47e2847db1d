//! Plans with no server: the cluster is taken to hold what an earlier version of the template made, and nothing else.

mod kinds;
mod model;

pub use kinds::{discovery, stand_in_crds, without_definition};
pub use model::{Model, drop_outside_references, drop_unknown};
