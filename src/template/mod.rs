//! From files to validated objects that know where they were written. Nothing here speaks to a cluster.

mod expr;
mod field;
mod files;
mod header;
mod helm;
mod kustomize;
mod limits;
mod load;
mod objects;
mod patch;
mod program;
mod read;
mod selector;
mod source;
mod vars;

use std::path::PathBuf;

pub use helm::ChartCluster;
pub use source::{Source, tidy};

use crate::model::words::quoted;
use crate::model::{Code, Naming, Problem, SetId};

/// What the user asks of a template.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub files: Vec<PathBuf>,
    pub name: Option<String>,
    pub environment: Option<String>,
    pub vars: Vec<(String, String)>,
    pub var_files: Vec<PathBuf>,
    pub allowed_dirs: Vec<PathBuf>,
}

/// Whether a set can have this name and namespace.
pub fn check_set(set: &SetId) -> Result<(), Problem> {
    check_set_name(&set.name).and_then(|()| check_namespace(&set.namespace))
}

fn check_set_name(name: &str) -> Result<(), Problem> {
    if Naming::Subdomain.allows(name) && name.len() <= 63 {
        return Ok(());
    }
    Err(Problem::new(Code::InvalidTemplate, format!("{} cannot be the name of a set", quoted(name)))
        .hint("use at most 63 lower-case letters, digits, `-` and `.`, with a letter or digit at each end"))
}

fn check_namespace(namespace: &str) -> Result<(), Problem> {
    match Naming::Label.allows(namespace) {
        true => Ok(()),
        false => {
            Err(Problem::new(Code::InvalidTemplate, format!("{} cannot be the name of a namespace", quoted(namespace)))
                .hint(Naming::Label.rule()))
        }
    }
}
