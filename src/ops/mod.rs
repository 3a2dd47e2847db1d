//! The operations. Each takes a request, emits events, and returns an outcome.
//!
//! A Template is a Stack of one. `sync` takes a sync, a rollback or a delete through `prepare`, `plan` and
//! `stack/rollout`, which has `execute` run each set. A preview takes the same path as far as the plan.

mod chart_cluster;
mod execute;
mod helm_handover;
pub mod history;
pub mod import;
pub mod lock;
mod offline;
mod outcome;
mod plan;
mod plan_file;
mod prepare;
mod preview;
mod request;
mod run;
mod session;
pub mod stack;
pub mod status;
mod sync;
pub mod validate;

pub use offline::{Loaded, OfflineSet};
pub use outcome::{
    Comparison, Observer, Outcome, RollbackOutcome, RunName, SetEvent, SetOutcome, SetResult, Shown, Verdict,
};
pub use preview::{PreviewRequest, preview};
pub use request::{Request, Sets, Subject, Verb};
pub use session::{Connector, Session};
pub use sync::sync;
