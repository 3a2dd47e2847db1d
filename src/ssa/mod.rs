//! Server-side apply, worked out locally.

mod content;
pub mod edits;
mod field_set;
pub mod ignore;
pub mod merge;
mod normalize;
mod takeover;
mod unchanged;

pub use content::{applied, body_with, content};
pub use edits::drift;
pub use field_set::FieldSet;
pub use takeover::{HANDOVER, Prediction, REWRITER, Takeover};
pub use unchanged::{is_unchanged, is_unchanged_beside};
