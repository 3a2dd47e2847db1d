//! What the user asks of a template.

use std::path::PathBuf;
use std::sync::Arc;

use super::helm::SharedCharts;
use super::read::Node;
use super::vars::PassedOver;
use crate::model::SourceFile;
use crate::secrets::SecretRegistry;

#[derive(Clone, Default)]
pub struct Options {
    pub files: Vec<PathBuf>,
    pub name: Option<String>,
    pub environment: Option<String>,
    pub vars: Vec<(String, String)>,
    pub var_files: Vec<PathBuf>,
    pub allowed_dirs: Vec<PathBuf>,
    /// Where downloads are kept.
    pub cache: Option<PathBuf>,
    /// Secrets that are missing get placeholders. The objects must then never reach a real cluster.
    pub placeholders: bool,
    /// What a chart renders differently each time gets a placeholder too.
    pub hides_random: bool,
    /// It is the base of a preview, so a variable that it cannot take is ignored.
    pub is_base: bool,
    pub in_stack: Option<InStack>,
    pub registry: SecretRegistry,
}

/// What a Stack gives one of its sets.
#[derive(Clone)]
pub struct InStack {
    /// A map, or null.
    pub(super) vars: Node,
    pub(super) file: Arc<SourceFile>,
    pub(super) charts: Arc<SharedCharts>,
    pub(super) passed_over: PassedOver,
}
