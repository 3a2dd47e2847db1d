//! Many sets on many clusters: which of them a command covers, and in which order they go.

mod connect;
mod graph;
pub(super) mod last_run;
mod rollout;
mod scope;
mod selection;

pub(super) use connect::{left_stack, open, open_existing, require_one_set};
pub(super) use graph::Graph;
pub(super) use rollout::{Rollout, is_watched};
pub use scope::{Scope, run_name};
pub use selection::{ClusterSets, Selection, Selector};
