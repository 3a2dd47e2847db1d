//! Renders one set with no cluster.

use std::sync::Arc;

use serde_json::Value;

use crate::model::{Policy, Problem, Problems, Rendered, Resource, SetId};
use crate::template::{Options, RootFiles, SetEntry, Source};

/// A set as the flags or a Stack name it.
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
        let (policy, contexts) = (source.policy().unwrap_or_default(), source.contexts().into());
        let source = source.with_kinds(self.needed_crds.iter().flat_map(|crd| Resource::defined_by(crd)));
        let (rendered, Problems(errors)) = source.load(&set, None);
        Loaded { set, policy, contexts, rendered, errors, input: self }
    }
}

impl Loaded {
    pub fn without_errors(mut self) -> Result<Self, Problems> {
        Problems(std::mem::take(&mut self.errors)).or(self)
    }
}
