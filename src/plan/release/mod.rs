//! What the inventory remembers of each release.

pub mod migration;
pub mod record;
pub mod wanted;
