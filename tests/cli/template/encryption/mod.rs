//! Files that sops has encrypted, and what other tools should have resolved.

pub mod sops;
mod sops_properties;
mod unresolved;
