//! A template that has been opened, and not yet rendered.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::checkout::InputFiles;
use super::expr::{Globals, Scope, derive};
use super::field::Errors;
use super::files::{AllowedPaths, TEMPLATE_FILE};
use super::header::{self, Header, Role};
use super::helm::ChartCluster;
use super::load::{Gathered, Loader, Module, mask_texts};
use super::masked::public_name;
use super::options::Options;
use super::reading::Reading;
use super::root_files::{Input, RootFiles, empty};
use super::unresolved;
use super::vars::Variables;
use crate::model::limits::{Budget, Cost};
use crate::model::words::some_of;
use crate::model::{Code, FieldPath, Manifest, Policy, Problem, Problems, Rendered, Resource, Secrets, SetId};
use crate::schema;

/// The header is read and the environment chosen. No include has been followed, and no variable is needed yet.
#[derive(Clone)]
pub struct Source {
    options: Options,
    inputs: Vec<Input>,
    header: Option<Header>,
    /// The file that the header is in.
    header_file: Option<PathBuf>,
    variables: Variables,
    allowed: AllowedPaths,
    reading: Reading,
    kinds: Vec<Arc<Resource>>,
    needed_secrets: Secrets,
    /// The mistakes that did not stop the reading.
    errors: Vec<Problem>,
}

impl Source {
    pub fn open(options: Options) -> Result<Self, Problems> {
        Self::of(RootFiles::read(options)?)
    }

    pub fn of(files: RootFiles) -> Result<Self, Problems> {
        let source = Self::open_leniently(files)?;
        source.with_own_problems(Problems::default()).or(source)
    }

    /// Goes on past every mistake that leaves the rest readable. [`Source::load`] then reports them with its own.
    pub fn open_leniently(files: RootFiles) -> Result<Self, Problems> {
        if let Some(problem) = files.refuse_stack() {
            return Err(problem.into());
        }
        let RootFiles { mut options, inputs, header, header_file, mut reading, errors, .. } = files;
        errors.or_report(reading.budget.spend(Cost::TEMPLATE));
        let has_environments = header.as_ref().is_some_and(|(node, _)| !header::environment_names(node).is_empty());
        if options.in_stack.is_some() && !has_environments {
            options.environment = None;
            reading.environment = None;
        }
        let folder = header_file.as_ref().and_then(|path| path.parent());
        let allowed = reading.allowed_paths(folder, &options.allowed_dirs)?;
        let mut variables = Variables::default();
        let secrets = RefCell::default();
        let globals = Globals { set: None, allowed: &allowed, reading: &reading, secrets: &secrets };
        let has_header = header.is_some();
        let header = header
            .and_then(|(document, file)| Header::read(&document, &file, Role::Root, &mut variables, globals, &errors));
        let chosen = if has_header {
            header.is_some()
        } else {
            errors.or_report(header::check_choice(options.environment.as_deref(), &[])).is_some()
        };
        if let Some(in_stack) = &options.in_stack {
            variables.give(&in_stack.vars, &in_stack.file, &reading.budget, &errors);
            variables.undeclared = Some(in_stack.undeclared.clone());
        }
        variables.gather(&options.var_files, &options.vars, &reading, &errors);
        if options.side.is_branch() {
            variables.keep_secrets_of_base(&options.side);
        }
        if options.placeholders
            && let names @ [_, ..] = &variables.fill_in_secrets()[..]
        {
            let message = format!("these secret variables have no value, so placeholders stand in: {}", some_of(names));
            variables.warnings.push(Problem::new(Code::Unchecked, message));
        }
        let kinds = Vec::new();
        let needed_secrets = options.side.secrets();
        let errors = within_budget(errors.take(), &reading.budget);
        let source =
            Self { options, inputs, header, header_file, variables, allowed, reading, kinds, needed_secrets, errors };
        if chosen { Ok(source) } else { Err(source.with_own_problems(Problems::default())) }
    }

    /// Its charts see these kinds, which the sets that it needs define.
    pub fn with_kinds(mut self, kinds: impl Iterator<Item = Arc<Resource>>) -> Self {
        self.kinds.extend(kinds);
        self
    }

    /// Its charts may look up what the sets that it needs have made of these.
    pub fn with_secrets(mut self, needed_secrets: Secrets) -> Self {
        self.needed_secrets.add_all(&needed_secrets);
        self
    }

    /// A copy, if it may have a chart, whose output depends on the cluster.
    pub fn to_render_again(&self) -> Option<Self> {
        self.header.as_ref().is_some_and(|header| !header.includes.is_empty()).then(|| self.clone())
    }

    /// For a second rendering. The first has been paid for, and a run that has begun must not be refused for its size.
    pub fn with_own_budget(mut self) -> Self {
        self.reading.budget = Budget::default();
        self
    }

    /// The contexts that the chosen environment is pinned to; none if it may go anywhere.
    pub fn contexts(&self) -> &[String] {
        self.header.as_ref().map_or(&[], |header| &header.contexts)
    }

    /// `None` for manifests with no Template.
    pub fn policy(&self) -> Option<Policy> {
        self.header.as_ref().map(|header| header.policy.clone())
    }

    pub fn environment(&self) -> Option<&str> {
        self.options.environment.as_deref()
    }

    /// The variables that are not secret, with their values.
    pub fn public_variables(&self) -> Map<String, Value> {
        self.variables.public()
    }

    /// For each secret variable, where its value comes from.
    pub fn secret_sources(&self) -> BTreeMap<String, String> {
        self.variables.secret_sources()
    }

    /// The variables of the environment that it is not given, since the base of its preview does not read them.
    pub fn withheld_environment(&self) -> &BTreeSet<String> {
        &self.variables.withheld
    }

    /// They are in the repository of its first file. For standard input, that is the one of the current folder.
    pub fn input_files(&self) -> InputFiles {
        self.reading.inputs.clone().in_folder(match self.options.files.first() {
            Some(path) if path.is_dir() => path.clone(),
            Some(path) if path.is_file() => Path::new(".").join(path.parent().unwrap_or(path)),
            _ => ".".into(),
        })
    }

    pub fn set(&self, namespace_flag: Option<&str>, context_namespace: &str) -> Result<SetId, Problems> {
        let set = self.set_or_nameless(namespace_flag, context_namespace)?;
        if set.name.is_empty() {
            let hint = match self.header {
                Some(_) => "give the Template a `metadata.name`, or pass --name NAME",
                None => "pass --name NAME: later runs find these objects by it",
            };
            return Err(Problem::new(Code::Usage, "the set has no name").hint(hint).into());
        }
        Ok(set)
    }

    /// Whether the Template names no namespace.
    pub fn takes_context_namespace(&self) -> bool {
        let namespace = |context| self.set_or_nameless(None, context).ok().map(|set| set.namespace);
        namespace("a") != namespace("b")
    }

    /// For the commands that need no name: it is empty if there is none.
    pub fn set_or_nameless(&self, namespace_flag: Option<&str>, context_namespace: &str) -> Result<SetId, Problems> {
        let secrets = self.secrets();
        let errors = Errors::default();
        let written = |key| {
            let (text, is_secret) =
                self.header.as_ref()?.own(key, &self.variables, self.globals(None, &secrets), &errors)?;
            // It may be made from a placeholder, and would then name another set.
            if is_secret && !self.options.placeholders {
                errors.extend(self.reading.sops.failures().into_iter().map(|failure| failure.problem));
            }
            Some(text)
        };
        let name = match &self.options.name {
            Some(name) => errors.or_report(header::check_name(name, Code::Usage)).map(|()| name.clone()),
            None => written("name"),
        };
        let namespace =
            namespace_flag.map(String::from).or_else(|| written("namespace")).unwrap_or(context_namespace.into());
        errors.or_report(header::check_namespace(&namespace, Code::Usage));
        let set = SetId { name: name.unwrap_or_default(), namespace };
        Problems(tidy(errors.take(), &secrets.into_inner())).or(set)
    }

    /// `problems`, and the mistakes that were found on opening.
    pub fn with_own_problems(&self, problems: Problems) -> Problems {
        let problems = within_budget([self.errors.clone(), problems.0].concat(), &self.reading.budget);
        Problems(if problems.is_empty() { problems } else { tidy(problems, &self.secrets().into_inner()) })
    }

    /// The final objects. With a cluster, charts can look things up in it.
    pub fn render(self, set: &SetId, cluster: Option<&dyn ChartCluster>) -> Result<Rendered, Problems> {
        let (template, errors) = self.load(set, cluster);
        errors.or(template)
    }

    /// As many of the objects as can be made, and what is wrong.
    pub fn load(mut self, set: &SetId, cluster: Option<&dyn ChartCluster>) -> (Rendered, Problems) {
        if let Some(result) = self.options.in_stack.as_ref().and_then(|in_stack| in_stack.rendered.as_deref()) {
            return (result.clone().unwrap_or_default(), result.as_ref().err().cloned().unwrap_or_default());
        }
        let errors = Errors::default();
        let inputs = std::mem::take(&mut self.inputs);
        let budget = &self.reading.budget;
        let secrets = RefCell::new(self.needed_secrets.clone());
        let globals = self.globals(Some(set), &secrets);
        let mut variables = self.variables.clone();
        if let Some(header) = &self.header {
            derive(&mut variables, &header.file, globals);
        }
        let is_listing = self.options.sources.is_listing();
        errors.extend(self.errors.iter().cloned());
        if !is_listing {
            errors.extend(variables.missing());
        }
        let mut warnings = [variables.warnings.clone(), self.secrets_in_set_name(set, globals)].concat();
        let shows_values = self.options.shows_values;
        let mut gathered = Gathered {
            hides_random: self.options.hides_random,
            shows_values,
            keeps_records: self.options.keeps_records,
            skips_values_schemas: self.options.skips_values_schemas,
            keeps_all_hooks: self.options.keeps_all_hooks,
            has_placeholders: self.options.placeholders,
            upgrades: self.options.upgrades.clone(),
            kinds: self.kinds.clone(),
            shared: self.options.charts.clone(),
            ..Gathered::default()
        };
        let mut loader = Loader {
            scope: &Scope::new(&variables, globals),
            set,
            cluster,
            allowed: &self.allowed,
            reading: &self.reading,
            errors: &errors,
            warnings: &mut warnings,
            module: Module::root(self.header_file.clone()),
            gathered: &mut gathered,
        };
        for input in if is_listing { Vec::new() } else { inputs } {
            match input {
                Input::File(parsed, expressions) => loader.file(parsed, &expressions),
                Input::Folder(path) => loader.folder(&path),
            }
        }
        if let Some(header) = &self.header {
            loader.header(header);
        }
        let releases = loader.finish();
        let Gathered { mut objects, needs, has_unevaluated, .. } = gathered;
        if is_listing || budget.is_exceeded() {
            // Only a variable that an include needs has to have a value.
            if has_unevaluated {
                errors.extend(variables.missing());
            }
            return (Rendered::default(), Problems(tidy(within_budget(errors.take(), budget), &secrets.take())));
        }
        let needs = needs.check(&errors, budget);
        let mut secrets = secrets.take();
        if self.options.side.is_branch() {
            errors.extend(objects.extract_if(.., |object| object.has_secret_type()).map(|object| {
                let problem =
                    Problem::new(Code::SecretExposed, "a secret in `kind` or `apiVersion` would show in the plan");
                problem.at(object.manifest.locate(&FieldPath::root())).hint("write both as they are")
            }));
        }
        // On both sides, or the record of the secret fields would differ between them.
        if self.options.side.is_base() || self.options.side.is_branch() {
            mask_texts(&mut objects, &secrets);
        }
        warnings.extend(objects.iter().filter_map(|object| object.record(&set.namespace, &mut secrets)));
        let (other_hooks, manifests): (Vec<_>, Vec<_>) =
            objects.into_iter().map(|object| object.manifest).partition(Manifest::is_other_hook);
        if manifests.is_empty() && errors.count() == 0 && !shows_values && !releases.iter().any(|it| it.has_empty_chart)
        {
            let names: Vec<_> = self.options.files.iter().map(|path| path.to_string_lossy()).collect();
            errors.push(empty(&if names.is_empty() { TEMPLATE_FILE.into() } else { names.join(", ") }));
        }
        errors.extend(schema::preflight(&manifests, &set.namespace));
        for manifest in manifests.iter().chain(&other_hooks) {
            errors.extend(unresolved::check(manifest, budget));
            if manifest.gvk.group_kind().is_secret() {
                secrets.add_object(&manifest.body);
            }
        }
        self.options.registry.add(&secrets);
        let mut errors = self.undecrypted(&mut warnings).unwrap_or_else(|| errors.take());
        if self.options.placeholders && warnings.iter().any(|warning| warning.code == Code::Unchecked) {
            for error in errors.iter_mut().filter(|it| matches!(it.code, Code::InvalidExpression | Code::ProgramFailed))
            {
                error.add_hint("if a placeholder is the cause, give that variable a harmless value with --var");
            }
        }
        let errors = Problems(tidy(within_budget(errors, budget), &secrets));
        let warnings = tidy(warnings, &secrets);
        (Rendered { manifests, other_hooks, releases, needs, secrets, warnings }, errors)
    }

    /// The errors for files that could not be decrypted. They are the only ones to show: the rest may be the placeholders'.
    fn undecrypted(&self, warnings: &mut Vec<Problem>) -> Option<Vec<Problem>> {
        let mut errors = Vec::new();
        for failure in self.reading.sops.failures() {
            if failure.may_hide_changes {
                self.reading.inputs.add_undecrypted(failure.digest.clone(), &failure.file);
            }
            match failure.as_warning() {
                Ok(warning) if self.options.placeholders => warnings.push(warning),
                _ => errors.push(failure.problem),
            }
        }
        (!errors.is_empty()).then_some(errors)
    }

    /// Masks the set's name and namespace if a secret went into them, and warns of it.
    fn secrets_in_set_name(&self, set: &SetId, globals: Globals) -> Vec<Problem> {
        let Some(header) = &self.header else { return Vec::new() };
        let mut warnings = Vec::new();
        for (key, written, chosen) in
            [("name", &header.name, &set.name), ("namespace", &header.namespace, &set.namespace)]
        {
            if header.own(key, &self.variables, globals, &Errors::default()) == Some((chosen.clone(), true)) {
                let warning = public_name(&format!("the set's {key}"));
                warnings.extend(written.as_ref().map(|node| warning.at(header.file.locate(node.extent))));
            }
        }
        warnings
    }

    /// Those of its variables.
    fn secrets(&self) -> RefCell<Secrets> {
        let secrets = RefCell::default();
        Scope::new(&self.variables, self.globals(None, &secrets));
        secrets
    }

    fn globals<'a>(&'a self, set: Option<&'a SetId>, secrets: &'a RefCell<Secrets>) -> Globals<'a> {
        Globals { set, allowed: &self.allowed, reading: &self.reading, secrets }
    }
}

/// Whoever has exceeded the budget, what was being read is incomplete. The errors after the refusal may be due to that.
fn within_budget(mut errors: Vec<Problem>, budget: &Budget) -> Vec<Problem> {
    let Err(refusal) = budget.check_not_exceeded() else { return errors };
    match errors.iter().position(|error| error.message.ends_with(&refusal.message)) {
        Some(first) => errors.truncate(first + 1),
        None => errors = vec![refusal],
    }
    errors
}

/// Each problem once, in the order of the files, and without secrets.
pub fn tidy(mut problems: Vec<Problem>, secrets: &Secrets) -> Vec<Problem> {
    let mut seen = HashSet::new();
    problems.retain(|problem| seen.insert(problem.clone()));
    problems.sort_by_cached_key(|problem| problem.location.as_ref().map(|at| (at.file.clone(), at.line, at.column)));
    problems.into_iter().map(|problem| problem.masked(secrets)).collect()
}
