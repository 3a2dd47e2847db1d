//! Server-side apply, worked out locally.

mod content;
mod drift;
mod field_set;
pub mod merge;
mod normalize;
mod takeover;
mod unchanged;

pub use content::{applied, content};
pub use drift::drift;
pub use field_set::FieldSet;
pub use takeover::{HANDOVER, Takeover};
pub use unchanged::is_unchanged;
