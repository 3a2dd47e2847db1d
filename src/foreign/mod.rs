//! Another tool's files or records, as a Stack.

pub mod helm_release;
pub mod helmfile;
mod release;
pub mod values;

pub use release::{Origin, Release, set_names};
