//! The `Stack` document: its clusters, their stages, and the sets that each gets.

mod clusters;
mod document;
mod sets;

pub use clusters::{ClusterEntry, Stage};
pub use document::Stack;
pub use sets::SetEntry;
