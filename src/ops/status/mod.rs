//! The health of a set: each member's own readiness, the objects that it lacks, and the members about to vanish.

mod gaps;
mod look;
mod row;
mod snapshot;
mod vanishing;

pub use look::{SetStatus, StackStatus, StatusObserver, StatusRequest, of_set, of_stack};
pub use row::{Row, RowState};
