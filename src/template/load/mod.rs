//! Gathers the objects of files, includes, kustomizations, charts and modules.

mod batch;
mod chart;
mod clock;
mod finish;
mod include;
mod loader;
mod module;
mod patches;
mod search;
mod values;

pub use loader::{Expressions, Gathered, Loader, Module};
pub use search::mask_texts;
