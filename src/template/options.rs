//! What the user asks of a template.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub files: Vec<PathBuf>,
    pub name: Option<String>,
    pub environment: Option<String>,
    pub vars: Vec<(String, String)>,
    pub var_files: Vec<PathBuf>,
    pub allowed_dirs: Vec<PathBuf>,
}
