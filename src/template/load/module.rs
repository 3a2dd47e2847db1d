//! A Template that another one includes.

use std::mem::take;
use std::path::{Path, PathBuf};

use super::loader::{Expressions, Loader, Module, TemplateFile};
use crate::model::limits::{self, Cost};
use crate::model::{Code, Problem, SetId};
use crate::schema;
use crate::template::expr::{Globals, Scope, derive};
use crate::template::field::Field;
use crate::template::files::{AllowedPaths, TEMPLATE_FILE};
use crate::template::header::{self, Header, Role};
use crate::template::masked::{Marked, Masked};
use crate::template::read::{Node, Parsed, Quoting};
use crate::template::sources::{Content, Remote};
use crate::template::vars::Variables;

impl Loader<'_> {
    /// `entry` is the include, `masked` its redacted copy, and `name` what it is called if that matters to any `needs`.
    pub(super) fn module(
        &mut self,
        entry: Field,
        masked: Option<&Masked>,
        name: Option<String>,
        label: String,
    ) -> Option<()> {
        let field = entry.get("template")?;
        let mut allowed = self.allowed.clone();
        let mut written = PathBuf::from(field.text()?);
        let mut of_checkout = None;
        if Remote::is_git(field.text()?) {
            let Content::Tree { root, path } = self.fetch_module(field, masked)? else { return None };
            allowed = AllowedPaths::of_checkout(&root);
            written = path;
            of_checkout = Some(self.reading.of_checkout(&root));
        }
        let reading = of_checkout.as_ref().unwrap_or(self.reading);
        let mut path = field.or_report(allowed.resolve(&written.to_string_lossy()))?;
        if path.is_dir() {
            path = field.or_report(allowed.resolve(&written.join(TEMPLATE_FILE).to_string_lossy()))?;
        }
        let chain = field.or_report(self.module.chain_to(&path))?;
        // Its path leads through those of all the others.
        field.or_report(self.budget().spend(Cost::TEMPLATE + Cost::FILE * chain.len()))?;
        let mut parsed = field.or_report(reading.parse(&path, Quoting::AllButSecrets))?.included_from(field.location());
        self.errors.extend(take(&mut parsed.errors));
        let document = field.or_report(only_header(&mut parsed))?;

        let allowed = allowed.within(path.parent()?);
        let mut variables = Variables::default();
        let outer = Globals { allowed: &allowed, reading, set: None, ..self.scope.globals };
        let header = Header::read(&document, &parsed.file, Role::Module, &mut variables, outer, self.errors)?;
        self.give(entry, masked, &mut variables);
        let namespace = match entry.get("namespace") {
            Some(field) => {
                field.or_report(header::check_namespace(field.text()?, Code::InvalidTemplate))?;
                field.text().map(String::from)
            }
            None => header.own("namespace", &variables, outer, self.errors).map(|(namespace, _)| namespace),
        };
        if let Some((namespace, shown)) = namespace.as_ref().zip(masked.and_then(|it| it.value["namespace"].as_str()))
            && namespace != shown
        {
            self.scope.secrets_mut().add_name(namespace, shown);
        }
        let set = SetId { name: self.set.name.clone(), namespace: namespace.unwrap_or(self.set.namespace.clone()) };
        let globals = Globals { set: Some(&set), ..outer };
        derive(&mut variables, &header.file, globals);
        self.warnings.extend(take(&mut variables.warnings));
        let missing = Vec::from_iter(variables.missing());
        if !missing.is_empty() {
            self.errors.extend(missing);
            return None;
        }

        if parsed.is_empty() && header.includes.is_empty() {
            let message = format!("the module {} has no object and no include", parsed.file.name);
            let hint = "check what should have filled it; if it is meant to be empty, remove its include";
            self.warnings.push(Problem::new(Code::EmptyTemplate, message).at(field.location()).hint(hint));
        }
        self.gathered.modules += 1;
        self.gathered.needs.add_module(&label);
        let module = Module { number: self.gathered.modules, chain, prefix: format!("{label}/"), include: name };
        let scope = &Scope::new(&variables, globals);
        let gathered = &mut *self.gathered;
        let first = gathered.objects.len();
        let Self { cluster, errors, .. } = *self;
        let warnings = &mut *self.warnings;
        let mut inner =
            Loader { scope, set: &set, allowed: &allowed, module, gathered, warnings, reading, cluster, errors };
        inner.file(parsed, &Expressions::Evaluated(None));
        for object in &mut inner.gathered.objects[first..] {
            object.manifest.include.clone_from(&inner.module.include);
        }
        inner.header(&header);
        // `render` shows no namespace for an object that goes into the set's own.
        if set.namespace == self.set.namespace {
            return Some(());
        }
        for object in &mut self.gathered.objects[first..] {
            if object.manifest.namespace.is_none() && !schema::is_cluster_scoped(&object.manifest.gvk) {
                object.move_to(&set.namespace);
            }
        }
        Some(())
    }

    fn fetch_module(&mut self, field: Field, masked: Option<&Masked>) -> Option<Content> {
        if masked.is_some_and(|it| it.value["template"] != field.node.to_value()) {
            let problem =
                Problem::new(Code::SecretExposed, "a secret in `template` would show in the list of processes");
            return field.or_report(Err(problem.hint("leave the login to git's credential helper")));
        }
        let remote = field.or_report(Remote::git(field.text()?))?;
        field.or_report(remote.local_repository().map_or(Ok(()), |folder| self.allowed.check(folder)))?;
        let resolved = field.or_report(self.reading.resolver.resolve(&remote))?;
        self.warnings.extend(resolved.warning.map(|warning| warning.at(field.location())));
        resolved.content
    }

    /// Sets the module's variables from the `vars` of its include.
    fn give(&self, entry: Field, masked: Option<&Masked>, variables: &mut Variables) {
        for field in entry.with_code(Code::InvalidVariable).entries_at("vars") {
            let value = field.node.to_value();
            let redacted = masked.map_or_else(|| value.clone(), |masked| masked.value["vars"][field.name].clone());
            let has_secret_keys = masked.is_some_and(|masked| masked.covers(&value, &value));
            // A null is an optional variable that is not set, and leaves the default.
            if value.is_null() && variables.by_name.contains_key(field.name) {
                continue;
            }
            variables.set(field, Marked { value, redacted }, self.budget());
            if let Some(variable) = variables.by_name.get_mut(field.name) {
                variable.secret |= has_secret_keys;
            }
        }
    }
}

impl Module {
    /// The files that lead to `path`, if it is included from here.
    fn chain_to(&self, path: &Path) -> Result<Vec<TemplateFile>, Problem> {
        let file = TemplateFile::at(path.into());
        let mut chain = self.chain.clone();
        let is_cycle = chain.iter().any(|earlier| earlier.real == file.real);
        chain.push(file);
        if is_cycle {
            let names = Vec::from_iter(chain.iter().map(|file| file.path.to_string_lossy())).join(" includes ");
            let message = format!("these Templates include each other, which is a cycle: {names}");
            let problem = Problem::new(Code::InvalidTemplate, message);
            return Err(problem.hint("remove one of these includes"));
        }
        if chain.len() > limits::MODULE_DEPTH {
            let message = format!("Templates include each other beyond the limit of {} levels", limits::MODULE_DEPTH);
            return Err(Problem::new(Code::LimitExceeded, message));
        }
        Ok(chain)
    }
}

fn only_header(parsed: &mut Parsed) -> Result<Node, Problem> {
    header::refuse_encrypted(parsed)?;
    let mut headers = header::take_headers(&mut parsed.documents);
    match (headers.pop(), headers.is_empty()) {
        (Some(header), true) => Ok(header),
        _ => Err(Problem::new(Code::InvalidTemplate, format!("{} must hold exactly one Template", parsed.file.name))
            .hint("for plain manifests, use `path`")),
    }
}
