//! What is known about built-in kinds, one file for each family.

pub mod admission;
pub mod annotations;
pub mod cascade;
pub mod conditions;
pub mod controller;
pub mod crd;
pub mod defaults;
pub mod finalizers;
pub mod immutable;
pub mod mentions;
pub mod namespace;
pub mod node;
pub mod order;
pub mod pod;
pub mod quota;
pub mod rbac;
pub mod references;
pub mod repeated_env;
pub mod secret;
pub mod service;
pub mod storage;
pub mod strategy;
pub mod workload;
