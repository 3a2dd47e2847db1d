//! What is known about built-in kinds, one file for each family.

pub mod defaults;
pub mod quota;
pub mod service;
pub mod workload;
