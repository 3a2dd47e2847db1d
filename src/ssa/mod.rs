//! Server-side apply, worked out locally.

pub mod field_set;
pub mod merge;
pub mod normalize;
pub mod takeover;
pub mod unchanged;
