//! Another tool's files or records, as a Stack.

mod argocd;
mod flux;
pub mod follow;
pub mod helm_release;
pub mod helmfile;
mod kustomize_edits;
mod release;
mod set_flag;
pub mod unit;
pub mod values;

pub use release::{OBJECTS_FILE, Origin, Release, set_names};
