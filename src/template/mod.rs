//! From files to validated objects that know where they were written. Nothing here speaks to a cluster.

mod command_line;
mod decoy;
mod digest;
mod expr;
mod field;
mod files;
pub mod git;
mod header;
mod helm;
mod known_fields;
mod kustomize;
mod load;
mod masked;
mod objects;
mod options;
mod parallel;
mod patch;
mod program;
mod read;
mod set_id;
mod source;
#[cfg(test)]
mod tests;
mod vars;
mod watchdog;

pub use helm::{ChartCluster, Installed};
pub use options::Options;
pub use set_id::check_set;
pub use source::{Source, tidy};
