//! What the runner needs from a controller.

use jiff::Timestamp;

use super::decision::Decision;
use super::state::{ObservedState, Source};

pub trait Controller {
    /// What to read, given what has been read so far. It is asked again until it names nothing new.
    ///
    /// What it names first is essential: a watch that cannot read that does not start.
    fn sources(&self, state: &ObservedState) -> Vec<Source>;

    /// One pass. The runner repeats it on the results of its writes, until it has none.
    fn decide(&self, state: &ObservedState, now: Timestamp) -> Decision;

    /// Runs once before a watch, which starts only if this succeeds.
    fn before_watch(&self) -> Option<Box<dyn Controller>> {
        None
    }

    /// Runs once, on fresh reads, when a watch is told to stop.
    fn after_watch(&self) -> Option<Box<dyn Controller>> {
        None
    }
}
