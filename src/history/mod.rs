//! Revisions: what each run that wrote has applied, kept as Secrets beside the inventory. `docs/history.md` has the rules.

mod content;
mod delete_hooks;
mod destination;
mod draft;
mod read;
mod record;
mod rename;
mod retention;
mod revision;
mod rolled_back;
mod store;
mod timeline;
mod withhold;

use content::Content;
pub use delete_hooks::{for_delete, for_dropped_releases};
pub use destination::{Destination, WayBack};
pub use read::History;
pub use record::Recorder;
pub use revision::{Chart, Provenance, Revision, RunError, RunResult, new_run_id};
pub use rolled_back::{BroughtBack, RolledBack};
pub use store::erase;
pub use timeline::{Choice, Reason, Standing, Timeline};
