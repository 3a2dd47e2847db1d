//! A template that has been opened, and not yet rendered.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::expr::{Scope, substitute};
use super::field::{Errors, Field};
use super::files::{self, AllowedPaths, TEMPLATE_FILE};
use super::header::{self, Header};
use super::helm::{self, ChartCluster};
use super::load::{Expressions, Loader};
use super::masked::{Object, public_name};
use super::options::Options;
use super::read::{self, Node, Parsed, Quoting};
use super::vars::Variables;
use super::{parallel, set_id};
use crate::model::limits::Budget;
use crate::model::{Code, Manifest, Policy, Problem, Problems, Rendered, Secrets, SetId, json};
use crate::schema;

const STDIN: &str = "<stdin>";

/// The header is read and the environment chosen. No include has been followed, and no variable is needed yet.
pub struct Source {
    options: Options,
    inputs: Vec<Input>,
    header: Option<Header>,
    variables: Variables,
    allowed: AllowedPaths,
    budget: Arc<Budget>,
    /// The mistakes that did not stop the reading.
    errors: Vec<Problem>,
}

enum Input {
    File(Parsed, Expressions),
    Folder(PathBuf),
}

impl Source {
    pub fn open(options: Options) -> Result<Self, Problems> {
        let source = Self::open_leniently(options)?;
        source.with_own_problems(Problems::default()).or(source)
    }

    /// Goes on past every mistake that leaves the rest readable. [`Source::load`] then reports them with its own.
    pub fn open_leniently(options: Options) -> Result<Self, Problems> {
        let (budget, errors) = (Arc::<Budget>::default(), Errors::default());
        let paths = if options.files.is_empty() { vec![default_file()?] } else { options.files.clone() };
        let paths: Vec<_> = paths.into_iter().map(prefer_template).collect();
        files::check_total_size(paths.iter().map(PathBuf::as_path), &budget)?;
        let opened = parallel::map(&paths, |path| open_input(path, &budget));
        let (mut inputs, mut headers, mut usable) = (Vec::new(), Vec::new(), true);
        for (path, input) in paths.iter().zip(opened) {
            let Some(mut input) = errors.or_report(input) else { continue };
            if let Input::File(parsed, expressions) = &mut input {
                let found = header::take_headers(&mut parsed.documents);
                if !found.is_empty() {
                    *expressions = Expressions::Evaluated(None);
                }
                // Without its header, all else in the file would be misread.
                usable &= parsed.errors.is_empty() || !found.is_empty() || !parsed.file.text.contains("kubeplan.dev/v");
                errors.extend(parsed.errors.drain(..));
                headers.extend(found.into_iter().map(|document| (document, parsed.file.clone(), path)));
            }
            inputs.push(input);
        }
        for (document, file, _) in headers.iter().skip(1) {
            let problem = Problem::new(Code::InvalidTemplate, "this is a second Template, and a set has one")
                .at(file.locate(document.extent));
            errors.push(problem.hint(format!("the first is at {}", headers[0].1.locate(headers[0].0.extent))));
        }
        if !usable || inputs.is_empty() || headers.len() > 1 {
            return Err(Problems(errors.take()));
        }

        let (mut variables, environment) = (Variables::default(), options.environment.as_deref());
        let (header, chosen) = match headers.first() {
            Some((document, file, _)) => {
                let header = Header::read(document, file, environment, &mut variables, &errors);
                let chosen = header.is_some();
                (header, chosen)
            }
            None => (None, errors.or_report(header::check_choice(environment, &[])).is_some()),
        };
        variables.gather(&options.var_files, &options.vars, &budget, &errors);
        let folder = headers.first().filter(|(.., path)| path.is_file()).and_then(|(.., path)| path.parent());
        let allowed = AllowedPaths::new(folder.unwrap_or(Path::new(".")), &options.allowed_dirs)?;
        let source = Self { options, inputs, header, variables, allowed, budget, errors: errors.take() };
        if chosen { Ok(source) } else { Err(source.with_own_problems(Problems::default())) }
    }

    /// The contexts that the chosen environment is pinned to; none if it may go anywhere.
    pub fn contexts(&self) -> &[String] {
        self.header.as_ref().map_or(&[], |header| &header.contexts)
    }

    pub fn policy(&self) -> Policy {
        self.header.as_ref().map(|header| header.policy.clone()).unwrap_or_default()
    }

    pub fn environment(&self) -> Option<&str> {
        self.options.environment.as_deref()
    }

    /// The variables that are not secret, with their values.
    pub fn public_variables(&self) -> Map<String, Value> {
        let public = self.variables.by_name.iter().filter(|(_, variable)| !variable.secret);
        public.filter_map(|(name, variable)| Some((name.clone(), variable.value.clone()?))).collect()
    }

    /// Where its first file is. For standard input, that is the current folder.
    pub fn folder(&self) -> PathBuf {
        match self.options.files.first() {
            Some(path) if path.is_dir() => path.clone(),
            Some(path) if path.is_file() => Path::new(".").join(path.parent().unwrap_or(path)),
            _ => ".".into(),
        }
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

    /// For the commands that need no name: it is empty if there is none.
    pub fn set_or_nameless(&self, namespace_flag: Option<&str>, context_namespace: &str) -> Result<SetId, Problems> {
        let (scope, errors) = (self.scope(None), Errors::default());
        type Check = fn(&str, Code) -> Result<(), Problem>;
        let choose = |flag: Option<&str>, key, written: fn(&Header) -> &Option<Node>, check: Check| {
            if let Some(text) = flag {
                return errors.or_report(check(text, Code::Usage)).map(|()| text.to_owned());
            }
            let header = self.header.as_ref()?;
            let mut node = written(header).clone()?;
            if !substitute(&scope, &mut node, None, &header.file, &errors).complete {
                return None;
            }
            let field = Field::new(key, &node, &header.file, &errors);
            let text = field.text()?;
            field.or_report(check(text, Code::InvalidTemplate)).map(|()| text.to_owned())
        };
        let name = choose(self.options.name.as_deref(), "name", |header| &header.name, set_id::check_name);
        let namespace = choose(namespace_flag, "namespace", |header| &header.namespace, set_id::check_namespace);
        let namespace = namespace.unwrap_or_else(|| {
            errors.or_report(set_id::check_namespace(context_namespace, Code::Usage));
            context_namespace.into()
        });
        let set = SetId { name: name.unwrap_or_default(), namespace };
        Problems(tidy(errors.take(), &scope.into_secrets())).or(set)
    }

    /// `problems`, and the mistakes that were found on opening.
    pub fn with_own_problems(&self, problems: Problems) -> Problems {
        let problems = [self.errors.clone(), problems.0].concat();
        Problems(if problems.is_empty() { problems } else { tidy(problems, &self.scope(None).into_secrets()) })
    }

    /// The final objects. With a cluster, charts can look things up in it.
    pub fn render(self, set: &SetId, cluster: Option<&dyn ChartCluster>) -> Result<Rendered, Problems> {
        let (template, errors) = self.load(set, cluster);
        errors.or(template)
    }

    /// As many of the objects as can be made, and what is wrong.
    pub fn load(mut self, set: &SetId, cluster: Option<&dyn ChartCluster>) -> (Rendered, Problems) {
        let errors = Errors::default();
        errors.extend(self.errors.drain(..).chain(self.variables.missing()));
        let inputs = std::mem::take(&mut self.inputs);
        let (scope, allowed, budget) = (self.scope(Some(set)), &self.allowed, &*self.budget);
        let (objects, mut warnings) = (Vec::new(), self.variables.warnings.clone());
        warnings.extend(self.secrets_in_set_name(set, &scope));
        let (charts, needs) = Default::default();
        let mut loader =
            Loader { scope: &scope, set, cluster, allowed, budget, errors: &errors, objects, charts, needs, warnings };
        for input in inputs {
            match input {
                Input::File(parsed, expressions) => loader.file(parsed, &expressions),
                Input::Folder(path) => loader.folder(&path),
            }
        }
        let releases = self.header.as_ref().map(|header| loader.header(header)).unwrap_or_default();
        let Loader { objects, needs, mut warnings, .. } = loader;
        let needs = needs.check(&errors);
        let mut secrets = scope.into_secrets();
        warnings.extend(objects.iter().filter_map(|object| object.record(&set.namespace, &mut secrets)));
        let (other_hooks, manifests): (Vec<_>, Vec<_>) =
            objects.into_iter().map(Object::into_manifest).partition(Manifest::is_other_hook);
        if manifests.is_empty() && errors.count() == 0 {
            let names: Vec<_> = self.options.files.iter().map(|path| path.to_string_lossy()).collect();
            errors.push(empty(&if names.is_empty() { TEMPLATE_FILE.into() } else { names.join(", ") }));
        }
        errors.extend(schema::preflight(&manifests, &set.namespace));
        for secret in manifests.iter().chain(&other_hooks).filter(|manifest| manifest.gvk.group_kind().is_secret()) {
            secrets.add_object(&secret.body);
        }
        let (errors, warnings) = (tidy(errors.take(), &secrets), tidy(warnings, &secrets));
        (Rendered { manifests, other_hooks, releases, needs, secrets, warnings }, Problems(errors))
    }

    /// Masks the set's name and namespace if a secret went into them, and warns of it.
    fn secrets_in_set_name(&self, set: &SetId, scope: &Scope) -> Vec<Problem> {
        let Some(header) = &self.header else { return Vec::new() };
        let mut warnings = Vec::new();
        for (what, written, chosen) in
            [("name", &header.name, &set.name), ("namespace", &header.namespace, &set.namespace)]
        {
            let Some(mut node) = written.clone() else { continue };
            let masked = substitute(scope, &mut node, None, &header.file, &Errors::default()).masked;
            if let Some(masked) = masked.filter(|_| node.as_str() == Some(chosen)) {
                scope.secrets_mut().add_name(chosen, json::text(&masked.value));
                warnings.push(public_name(&format!("the set's {what}")).at(header.file.locate(node.extent)));
            }
        }
        warnings
    }

    fn scope<'a>(&'a self, set: Option<&'a SetId>) -> Scope<'a> {
        Scope::new(&self.variables, self.options.environment.as_deref(), set, &self.allowed, &self.budget)
    }
}

/// Each problem once, in the order of the files, and without secrets.
pub fn tidy(mut problems: Vec<Problem>, secrets: &Secrets) -> Vec<Problem> {
    let mut seen = HashSet::new();
    problems.retain(|problem| seen.insert(problem.clone()));
    problems.sort_by_cached_key(|problem| problem.location.as_ref().map(|at| (at.file.clone(), at.line, at.column)));
    problems.into_iter().map(|problem| problem.masked(secrets)).collect()
}

fn empty(input: &str) -> Problem {
    Problem::new(Code::EmptyTemplate, format!("the template is empty: {input} holds no object"))
        .hint("check what should have made the objects; to remove a whole set, use `kubeplan delete`")
}

fn default_file() -> Result<PathBuf, Problem> {
    Some(PathBuf::from(TEMPLATE_FILE)).filter(|path| path.exists()).ok_or_else(|| {
        Problem::new(Code::UnreadableFile, format!("there is no {TEMPLATE_FILE} in this folder"))
            .hint("name a file or a folder with -f PATH, or read standard input with -f -")
    })
}

/// A folder that holds `kubeplan.yaml` means that file.
fn prefer_template(path: PathBuf) -> PathBuf {
    Some(path.join(TEMPLATE_FILE)).filter(|template| template.exists()).unwrap_or(path)
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn open_input(path: &Path, budget: &Budget) -> Result<Input, Problem> {
    let parsed = if is_stdin(path) {
        if io::stdin().is_terminal() {
            return Err(Problem::new(Code::Usage, "`-f -` reads standard input, which is a terminal")
                .hint("pipe the manifests in"));
        }
        let bytes = files::read_stream(Path::new(STDIN), io::stdin().lock(), 0, budget)?;
        let parsed = read::parse(STDIN, helm::without_prose(bytes), Quoting::AllButSecrets, budget);
        // Even beside other files: a program that failed upstream must not get its objects pruned.
        if parsed.is_empty() {
            return Err(empty(STDIN));
        }
        parsed
    } else if path.is_dir() {
        return Ok(Input::Folder(path.into()));
    } else {
        files::parse(path, Quoting::AllButSecrets, budget)?
    };
    Ok(Input::File(parsed, Expressions::Kept))
}
