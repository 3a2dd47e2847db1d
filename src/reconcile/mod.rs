//! Controllers, run by hand. Each is a pure function from observed state to writes, in a folder of its own; one
//! [`Runner`] does the reading, writing, retrying and watching for all of them.

pub mod credentials;
mod decision;
pub mod experiment;
mod field;
pub mod inputs;
pub mod operator;
pub mod profiles;
mod runner;
mod state;
#[cfg(test)]
mod testing;

pub use decision::{Controller, Finding};
use decision::{Decision, Operation, Task, Write};
pub use runner::{Round, Runner};
pub use state::Scope;
use state::{ObservedState, Source};
