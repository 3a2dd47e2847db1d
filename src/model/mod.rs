//! The plain data that every other module speaks in. Nothing here does I/O.

mod api_error;
mod change;
mod discovery;
mod id;
pub mod json;
mod live;
mod manifest;
mod naming;
mod path;
mod problem;
mod quantity;
mod secrets;
mod selector;
mod source;
pub mod words;
pub mod yaml;

pub use api_error::ApiError;
pub use change::{Action, Change, Checked, Delta, Edit, Hunk, Line, Outcome, Sign, Span};
pub use discovery::{Discovery, Query, Resource, Target};
pub use id::{GroupKind, Gvk, ObjectId, SetId};
pub use live::{Live, MANAGER, ManagedEntry, PART_OF};
pub use manifest::Manifest;
pub use naming::Naming;
pub use path::{FieldPath, Segment};
pub use problem::{Excerpt, Location, Problem, Problems};
pub use quantity::Quantity;
pub use secrets::{SECRET_FIELDS, Secrets};
pub use selector::Selector;
pub use source::{Extent, Origin, Places, SourceFile};
