//! What the inventory remembers of each release.

pub mod record;
pub mod wanted;
