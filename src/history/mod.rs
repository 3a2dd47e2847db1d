//! Revisions: what each run that wrote has applied, kept as Secrets beside the inventory. `docs/history.md` has the format.

mod content;
mod delete_hooks;
mod read;
mod record;
mod revision;
mod store;
mod withhold;

use content::Content;
pub use delete_hooks::{for_delete, for_dropped_releases};
pub use read::History;
pub use record::{Provenance, Recorder};
pub use revision::{Chart, Revision, RunResult};
pub use store::erase;
