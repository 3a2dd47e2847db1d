//! What `diff`, `sync`, `rollback` and `delete` have in common: load, plan, show, ask, execute, report.

mod command;
mod confirm;
mod execute;
mod flags;
mod load;
pub mod plan_file;
mod prepare;
mod request;
mod view;

pub use command::run;
pub use confirm::{confirm, confirm_again};
pub use execute::PlannedSet;
pub use flags::{HistoryFlags, Only, PlanFlags, RunFlags, WriteFlags};
pub use load::load;
pub use prepare::{Preparation, Prepared};
pub use request::{Request, Verb};
pub use view::SetView;
