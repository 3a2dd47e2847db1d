//! What the commands do with a Stack. Each set goes through the same steps as a set on its own.

mod checks;
mod command;
mod connect;
mod plan;
mod rollout;
mod runs;
mod scope;

pub use command::run;
pub use connect::{Connected, Located, connect};
pub use scope::{Scope, run_name};
