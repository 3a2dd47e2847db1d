//! Helm and kustomize.

pub mod capabilities;
pub mod charts;
mod debug;
