//! Observes a set, asks the planner's questions, and executes the plan. It emits events and prints nothing.

mod context;
mod execute;
mod fault;
mod header;
mod lock;
mod observe;
mod probe;
mod set_run;
mod wait;

pub use context::{Activity, Entry, Event, Journal, Listener, RunContext, Settings};
pub use fault::Fault;
pub use header::SetHeader;
pub use observe::{list_together, observe};
pub use set_run::{Intent, Planned, RenderAgain, SetRun};
pub use wait::ready::Readiness;
pub use wait::tracked::Tracked;

#[cfg(test)]
mod tests;
