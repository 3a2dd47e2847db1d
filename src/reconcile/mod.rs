//! Controllers, run by hand. Each is a pure function from observed state to writes, in a folder of its own; one
//! [`Runner`] does the reading, writing, retrying and watching for all of them.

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

use jiff::Timestamp;

pub use decision::Finding;
use decision::{Decision, Operation, Task, Write};
pub use runner::{Round, Runner};
pub use state::Scope;
use state::{Source, State};

pub trait Controller {
    /// What to read, given what has been read so far. It is asked again until it names nothing new.
    ///
    /// What it names first is essential: a watch that cannot read that does not start.
    fn sources(&self, state: &State) -> Vec<Source>;

    /// One pass. The runner repeats it on the results of its writes, until it has none.
    fn decide(&self, state: &State, now: Timestamp) -> Decision;

    /// Runs once before a watch, which starts only if this succeeds.
    fn before_watch(&self) -> Option<Box<dyn Controller>> {
        None
    }

    /// Runs once, on fresh reads, when a watch is told to stop.
    fn after_watch(&self) -> Option<Box<dyn Controller>> {
        None
    }
}
