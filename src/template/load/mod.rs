//! Gathers the objects of files, includes, kustomizations and charts.

mod batch;
mod chart;
mod counterparts;
mod include;
mod loader;
mod needs;
mod search;

pub use loader::{Expressions, Loader};
