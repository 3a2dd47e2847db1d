//! What `diff`, `sync`, `rollback` and `delete` have in common: load, plan, show, ask, execute, report.

mod charts;
mod command;
mod flags;
mod load;
mod plan_file;
mod prepare;
mod request;

pub use command::run;
pub use flags::{HistoryFlags, PlanFlags, RunFlags, WriteFlags};
pub use load::load;
pub use request::{Request, Verb};
