//! The life of a release, and what the inventory remembers of it.

pub mod life_cycle;
pub mod record;
pub mod wanted;
