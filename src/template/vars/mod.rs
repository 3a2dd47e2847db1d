//! Variables: their declarations, and where their values come from.

mod variable;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value};
pub use variable::Variable;
use variable::assign_path;

use crate::model::limits::Budget;
use crate::model::secret_texts::Search;
use crate::model::words::did_you_mean;
use crate::model::{Code, Location, Problem, Scalar, SourceFile};
use crate::template::field::{Errors, Field};
use crate::template::masked::Marked;
use crate::template::placeholder;
use crate::template::read::{Node, Parsed, Quoting, Syntax};
use crate::template::reading::Reading;
use crate::template::side::Side;
use crate::template::value_type::Type;

/// Each value that is given replaces the one before, or is merged over it, so the weakest source goes first.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    pub by_name: BTreeMap<String, Variable>,
    pub warnings: Vec<Problem>,
    /// The keys of `fromEnv` that the branch of a preview does not get.
    pub withheld: BTreeSet<String>,
    /// Only in a Stack.
    pub undeclared: Option<UndeclaredVars>,
}

/// The names from outside that a set does not declare, each with the error for when no other set does.
pub type UndeclaredVars = Arc<Mutex<BTreeMap<String, Problem>>>;

impl Variables {
    pub fn declare(&mut self, declaration: Field, budget: &Budget) {
        let declaration = declaration.with_code(Code::InvalidVariable);
        let mut variable = Variable::declare(declaration);
        if let Some(default) = declaration.get_or_null("default") {
            let given = Marked::public(default.node.to_value());
            variable.value = if default.node.is_null() {
                Some(given)
            } else {
                default.or_report(variable.read(declaration.name, default, given, budget))
            };
            self.warn_of_expression(default);
            self.warnings.extend(variable.number_warning(declaration.name, default));
        }
        self.by_name.insert(declaration.name.into(), variable);
    }

    /// For a value in the template itself, where one might expect an expression to work.
    pub fn warn_of_expression(&mut self, value: Field) {
        if value.node.as_str().is_some_and(|text| text.contains("${{")) {
            let problem = Problem::new(Code::AmbiguousInput, "an expression in the value of a variable stays text")
                .at(value.location());
            self.warnings.push(problem.hint("write it where the variable is used, or derive a variable with `value`"));
        }
    }

    /// Checks a value from an environment, a file or an include, and returns it if the variable can take it.
    pub fn check(&mut self, field: Field, given: Marked, budget: &Budget) -> Option<Marked> {
        let variable = field.or_report(self.settable(field.name))?;
        field.or_report(variable.read(field.name, field, given, budget))
    }

    pub fn set(&mut self, field: Field, given: Marked, budget: &Budget) {
        if let Some(value) = self.check(field, given, budget)
            && let Some(variable) = self.by_name.get_mut(field.name)
        {
            variable.take(value);
            self.warnings.extend(variable.number_warning(field.name, field));
        }
    }

    /// Takes the `vars` of a set in a Stack. A null leaves the default.
    pub fn give(&mut self, values: &Node, file: &Arc<SourceFile>, budget: &Budget, errors: &Errors) {
        for field in Field::new("vars", values, file, errors).with_code(Code::InvalidVariable).entries() {
            if !field.node.is_null() || !self.by_name.contains_key(field.name) {
                self.set(field, Marked::public(field.node.to_value()), budget);
            }
        }
    }

    /// Takes the values from outside the template: `fromEnv`, then files, then flags.
    pub fn gather(&mut self, var_files: &[PathBuf], flags: &[(String, String)], reading: &Reading, errors: &Errors) {
        for (name, variable) in &mut self.by_name {
            variable.secret |= reading.side.keeps_secret(name, variable.from_env.as_deref());
        }
        let keys = self.by_name.iter().filter_map(|(name, it)| Some((name.clone(), it.from_env.clone()?)));
        for (name, key) in Vec::from_iter(keys) {
            if !reading.side.may_read_environment(&key) {
                self.withheld.insert(key);
                continue;
            }
            // CI systems turn a secret that is not set into an empty one, which must not become the password.
            if let Some(text) = std::env::var(&key).ok().filter(|text| !text.is_empty()) {
                errors.or_report(self.assign(&name, &Marked::public(text.into()), &format!("${key}"), &reading.budget));
            }
        }
        let given = Errors::default();
        for path in var_files {
            given.or_report(self.read_file(path, reading, &given));
        }
        for (name, text) in flags {
            if !self.is_for_other_sets(name, None) {
                given.or_report(self.assign(name, &Marked::public(text.as_str().into()), "--var", &reading.budget));
            }
        }
        // The flags are meant for a later version of the template, whose variables may be others.
        let is_relevant = |problem: &Problem| !reading.side.is_base() || problem.code != Code::InvalidVariable;
        errors.extend(given.take().into_iter().filter(is_relevant));
    }

    /// A YAML or JSON map, or a `.env` file.
    pub fn read_file(&mut self, path: &Path, reading: &Reading, errors: &Errors) -> Result<(), Problem> {
        let parsed = reading.variables(path)?;
        errors.extend(parsed.errors.clone());
        for warning in parsed.warnings.clone() {
            // What is only a warning in a manifest, such as a key given twice, leaves a variable in doubt.
            if warning.code == Code::EmptyTemplate { self.warnings.push(warning) } else { errors.push(warning) }
        }
        for document in &parsed.documents {
            let values = Field::new("--var-file", document, &parsed.file, errors).with_code(Code::InvalidVariable);
            for field in values.entries() {
                if self.is_for_other_sets(field.name, Some(field.location())) {
                    continue;
                }
                let given = Marked::of(field.node, None, &parsed);
                if parsed.syntax == Syntax::Dotenv {
                    let by_key = self.by_name.iter().find(|(_, it)| it.from_env.as_deref() == Some(field.name));
                    let name = by_key.map_or(field.name, |(name, _)| name).to_owned();
                    // The text of a variable file is never quoted.
                    let assigned = self.assign(&name, &given, &parsed.file.name, &reading.budget);
                    field.or_report(assigned.map_err(|problem| problem.at(field.location())));
                } else {
                    self.set(field, given, &reading.budget);
                }
            }
        }
        Ok(())
    }

    /// Gives a variable the content of its `fromFile`.
    pub fn read_from(&mut self, name: &str, path: &Path, reading: &Reading, errors: &Errors) -> Result<(), Problem> {
        let Some(variable) = self.by_name.get_mut(name) else { return Ok(()) };
        let value = if matches!(variable.kind, Some(Type::List | Type::Map)) {
            let parsed = reading.parse(path, Quoting::Nothing)?;
            errors.extend(parsed.errors.clone());
            let Parsed { documents, file, .. } = &parsed;
            let [document] = &documents[..] else {
                return Err(Problem::new(Code::InvalidVariable, format!("{} must hold one YAML document", file.name)));
            };
            let field = Field::new("fromFile", document, file, errors);
            variable.read(name, field, Marked::of(document, None, &parsed), &reading.budget)?
        } else {
            let kind = variable.kind.unwrap_or(Type::String);
            variable.parse(name, kind, &reading.text(path)?, &path.to_string_lossy(), &reading.budget)?
        };
        variable.take(value);
        Ok(())
    }

    /// Takes a value that is given as text. `name` may go on with a path in a map.
    fn assign(&mut self, name: &str, text: &Marked, source: &str, budget: &Budget) -> Result<(), Problem> {
        let mut splits = name.rmatch_indices('.').map(|(at, _)| (&name[..at], &name[at + 1..]));
        if !self.by_name.contains_key(name)
            && let Some((own, path)) = splits.find(|(own, _)| self.by_name.contains_key(*own))
        {
            return assign_path(self.settable(own)?, (name, path), text, source, budget);
        }
        let variable = self.settable(name)?;
        let value = variable.parse(name, variable.kind.unwrap_or(Type::String), text, source, budget)?;
        variable.take(value);
        Ok(())
    }

    /// A value that holds a secret of the base is secret, whichever variable of the branch it comes in.
    pub fn keep_secrets_of_base(&mut self, side: &Side) {
        let secrets = side.secrets();
        for variable in self.by_name.values_mut() {
            let mut scalars =
                variable.value.iter().filter(|it| it.is_public()).flat_map(|it| Scalar::all_in(&it.value));
            variable.secret |= scalars.any(|scalar| secrets.holds_variable(&scalar.text, Search::Certain));
        }
    }

    pub fn secret_sources(&self) -> BTreeMap<String, String> {
        self.by_name
            .iter()
            .filter_map(|(name, variable)| Some((name.clone(), variable.secret_source.clone()?)))
            .collect()
    }

    /// Gives a placeholder to each secret variable that has no value, and to each whose own is withheld. Returns their names.
    pub fn fill_in_secrets(&mut self) -> Vec<String> {
        let mut names = Vec::new();
        for (name, variable) in &mut self.by_name {
            let is_withheld = variable.from_env.as_ref().is_some_and(|key| self.withheld.contains(key));
            if (variable.secret || is_withheld) && variable.value.is_none() && variable.derived.is_none() {
                let value = placeholder::of(variable.kind.unwrap_or(Type::String), name);
                variable.value = Some(Marked::public(value));
                names.push(name.clone());
            }
        }
        names
    }

    /// A problem for each variable that has no value.
    pub fn missing(&self) -> impl Iterator<Item = Problem> {
        let unset = self.by_name.iter().filter(|(_, variable)| variable.value.is_none());
        unset.map(|(name, variable)| variable.missing(name))
    }

    /// Those that are not secret, with any secret within them masked.
    pub fn public(&self) -> Map<String, Value> {
        let public = self.by_name.iter().filter(|(_, variable)| !variable.secret);
        public.filter_map(|(name, variable)| Some((name.clone(), variable.value.clone()?.redacted))).collect()
    }

    pub fn undeclared(&self, name: &str) -> Problem {
        let hint = did_you_mean(name, self.by_name.keys().map(String::as_str));
        Problem::new(Code::InvalidVariable, format!("the variable `{name}` is not declared"))
            .hint(hint.unwrap_or_else(|| "declare it under `spec.vars` in a Template".into()))
    }

    fn is_for_other_sets(&self, name: &str, location: Option<Location>) -> bool {
        let is_meant =
            |(own, variable): (&String, &Variable)| is_within(name, own) || variable.from_env.as_deref() == Some(name);
        let Some(undeclared) = &self.undeclared else { return false };
        if self.by_name.contains_key(name) || self.by_name.iter().any(is_meant) {
            return false;
        }
        let problem =
            Problem::new(Code::InvalidVariable, format!("no set of the Stack declares the variable `{name}`"));
        let mut undeclared = undeclared.lock();
        let problem = undeclared.entry(name.into()).or_insert(Problem { location: location.map(Box::new), ..problem });
        let fallback = || Some("declare it under `spec.vars` in the Template of a set".into());
        problem.hint =
            did_you_mean(name, self.by_name.keys().map(String::as_str)).or(problem.hint.take()).or_else(fallback);
        true
    }

    fn settable(&mut self, name: &str) -> Result<&mut Variable, Problem> {
        if !self.by_name.contains_key(name) {
            return Err(self.undeclared(name));
        }
        let variable = self.by_name.get_mut(name).expect("it has just been found");
        if variable.derived.is_some() {
            let problem =
                Problem::new(Code::InvalidVariable, format!("the variable `{name}` is derived, and cannot be set"));
            return Err(problem.hint(format!("set the variables that its `value` reads, at {}", variable.declared)));
        }
        Ok(variable)
    }
}

/// Whether `name` is that of the `variable`, or a path in it.
pub fn is_within(name: &str, variable: &str) -> bool {
    name.strip_prefix(variable).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
