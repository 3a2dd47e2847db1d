//! What the plan of one set knows of the other sets on its cluster.

pub mod context;
pub mod handover;
pub mod membership;
pub mod object_owners;
