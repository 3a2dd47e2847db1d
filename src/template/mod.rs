//! From files to validated objects that know where they were written. Nothing here speaks to a cluster.

mod base_tree;
pub mod checkout;
mod decrypted;
mod expr;
mod field;
mod files;
mod generated;
pub mod git;
mod header;
mod helm;
mod known_fields;
mod kustomize;
mod kustomize_inputs;
mod load;
mod masked;
mod needs;
mod objects;
mod options;
mod patch;
mod placeholder;
pub mod program;
mod read;
mod reading;
mod root_files;
mod side;
mod sops;
mod source;
pub mod sources;
mod stack;
pub mod temp_folder;
#[cfg(test)]
mod tests;
pub mod tree;
mod uncompared;
mod unresolved;
mod untracked;
mod value_type;
mod vars;

pub use decrypted::{Decrypted, decrypt};
pub use files::{is_manifest, kustomization_file, read_documents};
pub use generated::{GeneratedSet, GeneratedStack};
pub use git::Base;
pub use header::{check_set, check_stack_name};
pub use helm::{
    Brought, ChartCluster, ChartView, HelmRecord, LiveObject, LookedUpSecrets, Question, SharedCharts, Upgrades,
    dependency_folders, manifests,
};
pub use options::{ForeignReader, Options};
pub use placeholder::{is_one as is_placeholder, text as placeholder};
pub use read::documents;
pub use root_files::RootFiles;
pub use side::Side;
pub use source::{Source, tidy};
pub use stack::{ClusterEntry, SetEntry, SetSettings, Stack, Stage, own_name, parse_soak};
pub use untracked::IgnoredFiles;
