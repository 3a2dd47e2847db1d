//! What the command line, and a Stack, ask of a template.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::generated::GeneratedStack;
use super::helm::{SharedCharts, Upgrades};
use super::read::Node;
use super::reading::Reading;
use super::side::Side;
use super::sources::{Resolver, Sources};
use super::vars::UndeclaredVars;
use crate::model::limits::Budget;
use crate::model::{Problems, Rendered, SourceFile};
use crate::secrets::SecretRegistry;

/// What the user asks of a template.
#[derive(Clone, Default)]
pub struct Options {
    pub files: Vec<PathBuf>,
    pub name: Option<String>,
    pub environment: Option<String>,
    pub vars: Vec<(String, String)>,
    pub var_files: Vec<PathBuf>,
    pub allowed_dirs: Vec<PathBuf>,
    pub sources: Arc<Sources>,
    pub charts: Arc<SharedCharts>,
    /// Secrets that are missing get placeholders. The objects must then never reach a real cluster.
    pub placeholders: bool,
    /// What a chart renders differently each time gets a placeholder too.
    pub hides_random: bool,
    /// Charts give their merged values, and no objects.
    pub shows_values: bool,
    /// Releases get what Helm would record of them.
    pub keeps_records: bool,
    /// Values need not fit the schemas of their charts.
    pub skips_values_schemas: bool,
    /// The hooks that kubeplan never runs are among the other hooks, since another tool may run them.
    pub keeps_all_hooks: bool,
    pub foreign: Option<Arc<dyn ForeignReader>>,
    pub side: Side,
    pub upgrades: Upgrades,
    pub in_stack: Option<InStack>,
    pub registry: SecretRegistry,
    pub budget: Budget,
}

impl Options {
    pub(super) fn reading(&self) -> Reading {
        let Self { environment, sources, side, in_stack, budget, .. } = self.clone();
        let lock_paths = in_stack.map(|in_stack| in_stack.lock_paths).unwrap_or_default();
        let resolver = Resolver { sources, lock_paths, side: side.clone() };
        Reading { inputs: side.new_inputs(), budget, environment, resolver, side, ..Reading::default() }
    }
}

/// What a Stack gives one of its sets.
#[derive(Clone)]
pub struct InStack {
    /// A map, or null.
    pub(super) vars: Node,
    pub(super) file: Arc<SourceFile>,
    pub(super) lock_paths: Vec<PathBuf>,
    /// It takes the place of the files.
    pub(super) template: Option<Arc<Value>>,
    /// It takes the place of rendering.
    pub(super) rendered: Option<Arc<Result<Rendered, Problems>>>,
    pub(super) undeclared: UndeclaredVars,
}

/// Makes a Stack of another tool's files.
pub trait ForeignReader: Send + Sync {
    /// `None` if `options` name no such files.
    fn read(&self, options: &Options) -> Result<Option<GeneratedStack>, Problems>;
}
