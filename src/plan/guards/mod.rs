//! The guards of `docs/safety.md`. Each refuses the whole plan, and its file is named for the code of its error.

pub mod cascade_delete;
pub mod denied_effect;
pub mod empty_template;
pub mod foreign_object;
pub mod garbage_collection;
pub mod immutable_field;
pub mod max_deletes;
pub mod pvc_in_use;
pub mod stale_plan;
