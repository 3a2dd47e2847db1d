//! Observes a set, asks the planner's questions, and executes the plan. It emits events and prints nothing.

mod context;
mod event;
mod execute;
mod fault;
mod header;
mod journal;
mod lock;
mod observe;
mod precondition;
mod probe;
mod set_run;
mod still_ready;
mod wait;

pub use context::{RunContext, Settings};
pub use event::{Activity, Event, Listener};
pub use fault::Fault;
pub use header::SetHeader;
pub use journal::{Entry, Journal};
pub use observe::{list_together, observe};
pub use set_run::{Intent, Planned, SetRun};
pub use still_ready::RecheckMode;
pub use wait::ready::Readiness;
pub use wait::tracked::Tracked;

#[cfg(test)]
mod tests;
