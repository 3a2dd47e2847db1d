//! Renders one set with no cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::model::{Code, Policy, Problem, Problems, Rendered, Resource, SetId};
use crate::template::checkout::InputFiles;
use crate::template::{Options, RootFiles, SetEntry, Source};

/// A set as a command or a Stack names it.
#[derive(Clone)]
pub struct OfflineSet {
    pub options: Options,
    /// It overrides the Template's.
    pub namespace: Option<String>,
    /// For a set that has no other.
    pub default_namespace: String,
    /// Those of the sets that it needs.
    pub needed_crds: Vec<Arc<Value>>,
}

pub struct Loaded {
    pub set: SetId,
    pub policy: Policy,
    /// The contexts that its environment is pinned to.
    pub contexts: Vec<String>,
    pub secret_sources: BTreeMap<String, String>,
    /// The variables of the environment that the branch of a preview has asked for in vain.
    pub withheld_environment: BTreeSet<String>,
    pub files: InputFiles,
    /// Those that are not secret.
    pub variables: Map<String, Value>,
    pub rendered: Rendered,
    /// With any, `rendered` may lack objects.
    pub errors: Vec<Problem>,
    pub input: OfflineSet,
}

impl OfflineSet {
    pub fn new(options: Options, namespace: Option<String>) -> Self {
        Self { options, namespace, default_namespace: "default".into(), needed_crds: Vec::new() }
    }

    pub fn in_stack(entry: &SetEntry, default_namespace: Option<&str>, needed_crds: Vec<Arc<Value>>) -> Self {
        let default_namespace = default_namespace.unwrap_or("default").into();
        Self { default_namespace, needed_crds, ..Self::new(entry.options.clone(), entry.namespace.clone()) }
    }

    /// An error is that it cannot be opened.
    pub fn load(self) -> Result<Loaded, Problems> {
        let files = RootFiles::read(self.options.clone())?;
        self.load_from(files)
    }

    pub fn load_from(self, files: RootFiles) -> Result<Loaded, Problems> {
        let source = Source::open_leniently(files)?;
        let set = self.name(&source)?;
        Ok(self.load_as(source, set))
    }

    /// Its name is empty if it has none.
    pub fn name(&self, source: &Source) -> Result<SetId, Problems> {
        let set = source.set_or_nameless(self.namespace.as_deref(), &self.default_namespace);
        set.map_err(|problems| source.with_own_problems(problems))
    }

    pub fn load_as(self, source: Source, set: SetId) -> Loaded {
        let policy = source.policy().unwrap_or_default();
        let contexts = source.contexts().into();
        let secret_sources = source.secret_sources();
        let withheld_environment = source.withheld_environment().clone();
        let files = source.input_files();
        let variables = source.public_variables();
        let source = source.with_kinds(self.needed_crds.iter().flat_map(|crd| Resource::defined_by(crd)));
        let (rendered, Problems(errors)) = source.load(&set, None);
        Loaded {
            set,
            policy,
            contexts,
            secret_sources,
            withheld_environment,
            files,
            variables,
            rendered,
            errors,
            input: self,
        }
    }
}

impl Loaded {
    /// Whether a chart may ask for the kinds of the sets that this one needs.
    pub fn asks_cluster(&self) -> bool {
        self.rendered.releases.iter().any(|release| release.may_ask_cluster)
    }

    pub fn without_errors(mut self) -> Result<Self, Problems> {
        Problems(std::mem::take(&mut self.errors)).or(self)
    }
}

/// The options for each environment if it is to cover `all`. A template with no environments has one.
pub fn environments(options: Options, all: bool) -> Result<Vec<Options>, Problem> {
    if !all {
        return Ok(vec![options]);
    }
    refuse_pipes(&options)?;
    let names = RootFiles::environments(&options)?;
    if names.is_empty() {
        return Ok(vec![options]);
    }
    Ok(names.into_iter().map(|name| Options { environment: Some(name), ..options.clone() }).collect())
}

/// For a template that is read several times.
pub fn refuse_pipes(options: &Options) -> Result<(), Problem> {
    let is_pipe = |path: &&PathBuf| path.as_os_str() == "-" || path.exists() && !path.is_file() && !path.is_dir();
    let Some(pipe) = options.files.iter().find(is_pipe) else { return Ok(()) };
    let message = format!("{} is a pipe, and would have to be read more than once", pipe.display());
    Err(Problem::new(Code::Usage, message).hint("save it to a file"))
}
