//! What `status` finds beyond each member's own readiness: objects that the set lacks, and members about to vanish.

mod gaps;
mod look_up;
mod row;
mod survey;
mod vanishing;

pub use gaps::resolve;
pub use row::{Row, State};
pub use survey::Survey;
