//! Rollbacks and partial syncs. Each narrows a template to one in which some objects are held: they are as the cluster
//! has them, and get no step. That template is then planned like any other.

mod filter;
mod hold;
mod hook_objects;
mod no_prune;
mod partial;
mod rollback;
mod stuck_pods;
mod undo;
mod withheld;

pub use filter::Filter;
pub(super) use hold::as_applied;
pub use no_prune::Postponed;
pub use partial::{Partial, Previous};
pub use rollback::{Rollback, deleting_data};
pub use stuck_pods::note_stuck_pods;
pub use undo::{Progress, undo};
