//! Gathers the objects of files, includes, kustomizations and charts.

mod batch;
mod chart;
mod include;
mod loader;
mod search;

pub use loader::{Expressions, Loader};
