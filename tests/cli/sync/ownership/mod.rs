//! Objects and fields that others manage too.

mod adoption;
mod hotfixes;
pub mod ignored_fields;
mod taken_over;
