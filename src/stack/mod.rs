//! Many sets on many clusters: which of them a command covers, and in which order they go.

mod departed;
mod graph;
mod selection;
mod stages;

pub use departed::{Departed, find_inventories};
pub use graph::Graph;
pub use selection::{ClusterSets, Selection, Selector};
pub use stages::{is_watched, soak_left};
