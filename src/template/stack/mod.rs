//! The `Stack` document: its clusters, their stages, and the sets that each gets.

mod clusters;
mod sets;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

pub use clusters::{ClusterEntry, Stage, parse_soak};
use sets::WrittenSet;
pub use sets::{SetEntry, SetSettings, own_name};

use crate::model::{Code, Problem, Problems, Secrets, SourceFile, limits};
use crate::template::expr::{Globals, Scope};
use crate::template::field::{Errors, Field};
use crate::template::files::AllowedPaths;
use crate::template::generated::{GeneratedSet, GeneratedStack};
use crate::template::options::{InStack, Options};
use crate::template::read::Node;
use crate::template::reading::Reading;
use crate::template::root_files::{Input, RootFiles};
use crate::template::source::tidy;
use crate::template::vars::{UndeclaredVars, Variables};
use crate::template::{header, known_fields};

pub struct Stack {
    pub name: String,
    /// Empty for the current context.
    pub clusters: Vec<ClusterEntry>,
    /// There is at least one.
    pub stages: Vec<Stage>,
    /// What the command line asks of every set.
    pub options: Options,
    pub warnings: Vec<Problem>,
    /// Each after those that it needs.
    sets: Vec<WrittenSet>,
    file: Arc<SourceFile>,
    allowed: AllowedPaths,
    reading: Reading,
    undeclared: UndeclaredVars,
    /// If it is made from another tool's files.
    generated: Option<GeneratedStack>,
    current_context: String,
}

impl Stack {
    /// `files` must hold one.
    pub fn of(files: RootFiles) -> Result<Self, Problems> {
        let RootFiles { options, inputs, header, header_file, reading, errors, generated } = files;
        let (document, file) = header.ok_or_else(|| Problem::new(Code::Usage, "there is no Stack"))?;
        let root = Field::new("Stack", &document, &file, &errors).only(known_fields::DOCUMENT);
        header::check_type(root);
        let mut warnings = match &inputs[..] {
            [Input::File(parsed, _)] if parsed.documents.is_empty() => parsed.warnings.clone(),
            _ => {
                let hint = "move them to a file of their own, and give that to a set as its `path`";
                root.refuse("a Stack cannot be read together with manifests", hint);
                Vec::new()
            }
        };
        let name = root.require("metadata").and_then(|it| it.only(known_fields::STACK_METADATA).require("name"));
        let name = name.and_then(|name| sets::read_name(name, "a Stack"));
        let spec = root.require("spec").map(|spec| spec.only(known_fields::STACK_SPEC));
        let Some(spec) = spec.filter(|spec| is_within_limits(*spec)) else { return Err(problems(&errors)) };
        let sets = sets::read(spec, generated.is_none(), &errors, &reading.budget);
        let mut clusters = clusters::read(spec);
        let stages = clusters::read_stages(spec, &mut clusters);
        if let Some(generated) = &generated {
            warnings.extend(generated.warnings.clone());
            for context in BTreeSet::from_iter(generated.sets.iter().filter_map(|set| set.context.as_ref())) {
                clusters.push(ClusterEntry::listed(context));
            }
        }
        let folder = header_file.as_ref().and_then(|path| path.parent());
        let allowed = reading.allowed_paths(folder, &options.allowed_dirs)?;
        problems(&errors).or(Self {
            name: name.unwrap_or_default(),
            undeclared: UndeclaredVars::default(),
            generated,
            current_context: String::new(),
            clusters,
            stages,
            options,
            warnings,
            sets,
            file,
            allowed,
            reading,
        })
    }

    /// Whether some of its sets go to whichever context is the current one.
    pub fn takes_current_context(&self) -> bool {
        self.clusters.is_empty() || self.generated.iter().flat_map(|it| &it.sets).any(|set| set.context.is_none())
    }

    pub fn add_current_context(&mut self, context: &str) {
        if self.takes_current_context() && self.clusters.iter().all(|cluster| cluster.context != context) {
            self.clusters.push(ClusterEntry::of_context(context));
        }
        self.current_context = context.into();
    }

    /// For a Stack that is made from another tool's files: those that it lists for a cluster. No other set is its own.
    pub fn foreign_sets<'a>(&'a self, cluster: &'a ClusterEntry) -> Option<impl Iterator<Item = &'a GeneratedSet>> {
        let is_there = |set: &&GeneratedSet| *set.context.as_ref().unwrap_or(&self.current_context) == cluster.context;
        Some(self.generated.as_ref()?.sets.iter().filter(is_there))
    }

    /// What it is made from, if that is another tool's files.
    pub fn generated(&self) -> Option<&GeneratedStack> {
        self.generated.as_ref()
    }

    /// What each set needs, by their names.
    pub fn needs(&self) -> impl Iterator<Item = (&str, &BTreeSet<String>)> {
        self.sets.iter().map(|set| (&*set.name, &set.needs))
    }

    pub fn set_names(&self) -> impl Iterator<Item = &str> {
        self.sets.iter().map(|set| &*set.name)
    }

    /// The sets that a cluster gets, each after those that it needs.
    pub fn sets_on(&self, cluster: &ClusterEntry) -> Result<Vec<SetEntry>, Problems> {
        let errors = Errors::default();
        let secrets = RefCell::default();
        let no_variables = Variables::default();
        let environment = cluster.environment.clone();
        let reading = Reading { budget: self.reading.budget.clone(), environment, ..Reading::default() };
        let globals = Globals { set: None, allowed: &self.allowed, reading: &reading, secrets: &secrets };
        let scope = Scope::new(&no_variables, globals).with_cluster(&cluster.as_seen());
        let foreign = |name: &str| self.foreign_sets(cluster)?.find(|set| set.name == name);
        let options = |name: &str, entry: Field, vars: Node| {
            let mut in_stack = InStack {
                vars,
                file: self.file.clone(),
                lock_paths: self.reading.resolver.lock_paths.clone(),
                template: None,
                rendered: None,
                undeclared: self.undeclared.clone(),
            };
            let mut options = Options { environment: cluster.environment.clone(), ..self.options.clone() };
            if let Some(generated) = &self.generated {
                let set = foreign(name)?;
                in_stack.template = Some(set.template.clone()?.into());
                in_stack.rendered.clone_from(&set.rendered);
                in_stack.vars = Node::from_value(set.secrets.clone(), in_stack.vars.extent);
                if set.rendered.is_some() {
                    options.vars.clear();
                    options.var_files.clear();
                }
                options.files = vec![generated.file.clone()];
                // The other tool has read what it liked.
                options.allowed_dirs.push("/".into());
            } else {
                options.files = sets::paths(entry, &scope);
                // Outside a repository, the sets share the Stack's folder.
                options.allowed_dirs.push(self.allowed.folder());
            }
            Some(Options { in_stack: Some(in_stack), ..options })
        };
        let mut sets = sets::evaluate(&self.sets, &scope, &self.file, &errors, options);
        for set in &mut sets {
            set.settings.unsupported = foreign(&set.name).map(|it| it.unsupported.clone()).unwrap_or_default();
        }
        problems(&errors).or(sets)
    }

    /// Once sets have been opened, the errors for `--var` and `--var-file` values that no set declares, on any cluster.
    pub fn unused_variables(&self) -> Vec<Problem> {
        let mut unused = std::mem::take(&mut *self.undeclared.lock());
        let mut seen = HashSet::new();
        for set in self.clusters.iter().flat_map(|cluster| self.sets_on(cluster).unwrap_or_default()) {
            if unused.is_empty() {
                break;
            }
            if seen.insert(set.options.files.clone()) {
                let headers = RootFiles::headers(&set.options).unwrap_or_default();
                unused.retain(|name, _| !headers.iter().any(|document| header::declares(document, name)));
            }
        }
        unused.into_values().collect()
    }
}

fn is_within_limits(spec: Field) -> bool {
    let [sets, clusters] = ["sets", "clusters"].map(|key| spec.get(key).map_or(0, |list| list.node.items().len()));
    let is_within = sets.max(clusters) <= limits::STACK_ENTRIES && sets * clusters <= limits::STACK_RUNS;
    if !is_within {
        let message = "the Stack exceeds the limit of 1,000 sets, 1,000 clusters, or 10,000 sets on all its clusters";
        spec.report(Problem::new(Code::LimitExceeded, message).hint("split it into several Stacks"));
    }
    is_within
}

fn problems(errors: &Errors) -> Problems {
    Problems(tidy(errors.take(), &Secrets::default()))
}
