//! Variables: their declarations, their types, and where their values come from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::field::{Errors, Field};
use super::files;
use super::known_fields;
use super::read::{self, Quoting};
use crate::model::limits::Budget;
use crate::model::words::{did_you_mean, type_name};
use crate::model::{Code, Location, Problem, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    String,
    Integer,
    Number,
    Boolean,
    List,
    Map,
}

pub const TYPES: [(&str, Type); 11] = [
    ("string", Type::String),
    ("int", Type::Integer),
    ("integer", Type::Integer),
    ("number", Type::Number),
    ("float", Type::Number),
    ("bool", Type::Boolean),
    ("boolean", Type::Boolean),
    ("list", Type::List),
    ("array", Type::List),
    ("map", Type::Map),
    ("object", Type::Map),
];

impl Type {
    fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::String(_) => Self::String,
            Value::Number(number) if number.is_i64() => Self::Integer,
            Value::Number(_) => Self::Number,
            Value::Bool(_) => Self::Boolean,
            Value::Array(_) => Self::List,
            Value::Object(_) => Self::Map,
        })
    }

    fn accepts(self, value: &Value) -> bool {
        Self::of(value) == Some(self) || self == Self::Number && value.is_number()
    }

    fn description(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Integer => "a whole number",
            Self::Number => "a number",
            Self::Boolean => "true or false",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

#[derive(Debug)]
pub struct Variable {
    pub value: Option<Value>,
    pub secret: bool,
    /// `None` takes whatever it is given.
    kind: Option<Type>,
    /// Its type was only inferred from its default.
    inferred: bool,
    description: Option<String>,
    from_env: Option<String>,
    declared: Location,
}

/// The variables by name. Each value that is given replaces the one before, so the weakest source goes first.
#[derive(Debug, Default)]
pub struct Variables {
    pub by_name: BTreeMap<String, Variable>,
    pub warnings: Vec<Problem>,
}

impl Variables {
    pub fn declare(&mut self, declaration: Field) {
        let declaration = declaration.with_code(Code::InvalidVariable);
        if declaration.node.entries().is_empty()
            && Type::of(&declaration.node.to_value()).is_some_and(|kind| kind != Type::Map)
        {
            let problem = Problem::new(
                Code::InvalidVariable,
                format!("the variable `{}` must be declared with a map", declaration.name),
            );
            declaration
                .report(problem.hint(format!("to give it a default, write `{}: {{default: …}}`", declaration.name)));
        } else {
            declaration.only(known_fields::VARIABLE);
        }
        let default = declaration.get_or_null("default");
        let secret = declaration.get("secret").is_some_and(|flag| flag.flag() != Some(false));
        let inferred = default.and_then(|default| match Type::of(&default.node.to_value()) {
            Some(Type::Integer) if default.as_written().is_some_and(|text| text.contains('.')) => Some(Type::Number),
            kind => kind,
        });
        let mut variable = Variable {
            value: None,
            secret,
            kind: declaration.get("type").and_then(named_type).or(inferred),
            inferred: declaration.get("type").is_none(),
            description: declaration.text_at("description").map(String::from),
            from_env: declaration.text_at("fromEnv").map(String::from),
            declared: declaration.location(),
        };
        variable.value = default.and_then(|default| match default.node.is_null() {
            true => Some(Value::Null),
            false => default.or_report(variable.read(declaration.name, default)),
        });
        if let Some(default) = default {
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
            self.warnings.push(problem.hint("write the expression where the variable is used"));
        }
    }

    /// Checks a value from an environment or a file, and returns it if the variable can take it.
    pub fn check(&mut self, field: Field) -> Option<Value> {
        let variable = field.or_report(self.find(field.name))?;
        field.or_report(variable.read(field.name, field))
    }

    /// Takes a value from an environment or a file.
    pub fn set(&mut self, field: Field) {
        if let Some(value) = self.check(field)
            && let Some(variable) = self.by_name.get_mut(field.name)
        {
            variable.value = Some(value);
            self.warnings.extend(variable.number_warning(field.name, field));
        }
    }

    /// Takes the values from outside the template: `fromEnv`, then files, then flags.
    pub fn gather(&mut self, var_files: &[PathBuf], flags: &[(String, String)], budget: &Budget, errors: &Errors) {
        for (name, variable) in &mut self.by_name {
            // CI systems turn a secret that is not set into an empty one, which must not become the password.
            let text = variable.from_env.as_ref().and_then(|key| std::env::var(key).ok());
            if let Some(text) = text.filter(|text| !text.is_empty()) {
                let source = format!("${}", variable.from_env.as_deref().unwrap_or_default());
                errors.or_report(variable.assign(name, &text, &source, budget));
            }
        }
        for parsed in var_files.iter().filter_map(|path| errors.or_report(files::parse(path, Quoting::Nothing, budget)))
        {
            errors.extend(parsed.errors);
            for warning in parsed.warnings {
                // What is only a warning in a manifest, such as a key given twice, leaves a variable in doubt.
                if warning.code == Code::EmptyTemplate { self.warnings.push(warning) } else { errors.push(warning) }
            }
            for document in &parsed.documents {
                let values = Field::new("--var-file", document, &parsed.file, errors).with_code(Code::InvalidVariable);
                for value in values.entries() {
                    self.set(value);
                }
            }
        }
        for (name, text) in flags {
            errors.or_report(self.find(name).and_then(|variable| variable.assign(name, text, "--var", budget)));
        }
    }

    /// A problem for each required variable that has no value.
    pub fn missing(&self) -> impl Iterator<Item = Problem> {
        self.by_name
            .iter()
            .filter(|(_, variable)| variable.value.is_none())
            .map(|(name, variable)| variable.missing(name))
    }

    pub fn undeclared(&self, name: &str) -> Problem {
        let hint = did_you_mean(name, self.by_name.keys().map(String::as_str));
        Problem::new(Code::InvalidVariable, format!("the variable `{name}` is not declared"))
            .hint(hint.unwrap_or_else(|| "declare it under `spec.vars` in a Template".into()))
    }

    fn find(&mut self, name: &str) -> Result<&mut Variable, Problem> {
        let undeclared = self.undeclared(name);
        self.by_name.get_mut(name).ok_or(undeclared)
    }
}

impl Variable {
    pub fn missing(&self, name: &str) -> Problem {
        let about = self.description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
        let set = self.from_env.as_ref().map(|key| format!("set ${key}, or ")).unwrap_or_default();
        Problem::new(Code::InvalidVariable, format!("the variable `{name}`{about} is required"))
            .at(self.declared.clone())
            .hint(format!("{set}pass --var {name}=VALUE or --var-file FILE"))
    }

    /// A value written in YAML. Where a string is wanted, or reading would change it, `1.10` stays the text "1.10".
    fn read(&self, name: &str, field: Field) -> Result<Value, Problem> {
        let value = field.node.to_value();
        let canonical = value.to_string();
        match (self.kind, field.as_written()) {
            (Some(Type::String), Some(text)) => Ok(text.into()),
            (None, Some(text)) if self.secret || text != canonical => Ok(text.into()),
            (Some(kind), _) if !kind.accepts(&value) => {
                let (wanted, found) = (kind.description(), type_name(&value));
                Err(Problem::new(Code::InvalidVariable, format!("the variable `{name}` must be {wanted}, not {found}")))
            }
            _ => Ok(value),
        }
    }

    /// A warning if the value that was just read is a number only by its looks: `1.10` may well be a version.
    fn number_warning(&self, name: &str, field: Field) -> Option<Problem> {
        if !self.inferred || self.secret {
            return None;
        }
        let number = self.value.as_ref()?.as_number()?.to_string();
        (field.as_written()? != number).then(|| {
            Problem::new(Code::AmbiguousInput, format!("the variable `{name}` is read as the number {number}"))
                .at(field.location())
                .hint("give it `type: string` to keep what is written, or `type: number` if this is meant")
        })
    }

    /// Takes a value given as text. A string is taken exactly as it is.
    fn assign(&mut self, name: &str, text: &str, source: &str, budget: &Budget) -> Result<(), Problem> {
        let kind = self.kind.unwrap_or(Type::String);
        let value = match kind {
            Type::String => Some(text.into()),
            Type::Integer => text.trim().parse::<i64>().ok().map(Value::from),
            Type::Number => text.trim().parse().ok().map(json::number),
            Type::Boolean | Type::List | Type::Map => {
                let parsed = read::parse(source, text.into(), Quoting::Nothing, budget);
                match (&parsed.documents[..], &parsed.errors[..]) {
                    ([document], []) => Some(document.to_value()),
                    _ => None,
                }
            }
        };
        let value = value.filter(|value| kind.accepts(value)).ok_or_else(|| {
            let given = if self.secret { "something else".into() } else { format!("{text:?}") };
            let message = format!("the variable `{name}` must be {}, but {source} gives {given}", kind.description());
            let problem = Problem::new(Code::InvalidVariable, message).at(self.declared.clone());
            match kind {
                Type::List => problem.hint("write a list as `[a, b]`"),
                Type::Map => problem.hint("write a map as `{key: value}`"),
                _ => problem,
            }
        })?;
        self.value = Some(value);
        Ok(())
    }
}

fn named_type(field: Field) -> Option<Type> {
    let name = field.text()?;
    let known = TYPES.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind);
    field.or_report(known.ok_or_else(|| {
        Problem::new(Code::InvalidVariable, format!("unknown type `{name}`"))
            .hint("the types are string, int, number, bool, list and map")
    }))
}
