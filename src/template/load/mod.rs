//! Gathers the objects of files, includes, kustomizations and charts.

mod batch;
mod chart;
mod include;
mod loader;

pub use loader::{Expressions, Loader};
