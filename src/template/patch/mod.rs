//! Patches: changes to objects that come from elsewhere.

mod apply;
mod steps;
mod strategic;

pub use apply::{Loaded, Patching};
