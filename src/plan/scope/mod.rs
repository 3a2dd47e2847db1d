//! Rollbacks and partial syncs. Each narrows a template to one in which some objects are held: they are as the cluster
//! has them, and get no step. That template is then planned like any other.

mod filter;
mod hold;
mod leftovers;
mod made_up;
mod partial;
mod rollback;
mod undo;

pub use filter::Filter;
pub(super) use hold::as_applied;
pub use leftovers::deleting_data;
pub use partial::{Partial, Postponed, Previous};
pub use rollback::handed_over;
pub use undo::{RunProgress, undo};
