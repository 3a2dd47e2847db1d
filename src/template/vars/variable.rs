//! One variable, and how it takes a value.

use serde_json::Value;

use crate::model::limits::{self, Budget};
use crate::model::words::type_name;
use crate::model::{Code, Location, Problem, json};
use crate::template::field::Field;
use crate::template::masked::Marked;
use crate::template::read::Node;
use crate::template::value_type::{TYPES, Type};
use crate::template::{known_fields, placeholder};

#[derive(Clone, Debug)]
pub struct Variable {
    /// A variable that is not declared secret may still be given secrets, by sops or by another variable.
    pub value: Option<Marked>,
    pub secret: bool,
    /// The expression of its `value`.
    pub derived: Option<Node>,
    /// Why it has no value, if there is more to say than that none is given.
    pub failure: Option<Problem>,
    /// `None` takes whatever it is given.
    pub(super) kind: Option<Type>,
    /// Its type was only inferred from its default.
    inferred: bool,
    merges: bool,
    has_default: bool,
    description: Option<String>,
    pub(super) from_env: Option<String>,
    pub declared: Location,
    /// If it is declared secret, where it is to get its value.
    pub(super) secret_source: Option<String>,
}

impl Variable {
    /// With no value yet.
    pub fn declare(declaration: Field) -> Self {
        let name = declaration.name;
        if declaration.node.entries().is_empty()
            && Type::of(&declaration.node.to_value()).is_some_and(|kind| kind != Type::Map)
        {
            let hint = format!("to give it a default, write `{name}: {{default: …}}`");
            declaration.refuse(format!("the variable `{name}` must be declared with a map"), &hint);
        } else {
            declaration.only(known_fields::VARIABLE);
        }
        let inferred = declaration.get("default").and_then(|default| match Type::of(&default.node.to_value()) {
            Some(Type::Integer) if default.as_written().is_some_and(|text| text.contains('.')) => Some(Type::Number),
            kind => kind,
        });
        let merges = declaration.flag_at("merge") == Some(true);
        let kind = declaration.get("type").and_then(named_type).or(inferred).or(merges.then_some(Type::Map));
        if merges && kind != Some(Type::Map) {
            declaration
                .report(Problem::new(Code::InvalidVariable, format!("`merge` needs a map, and `{name}` is none")));
        }
        let derived = declaration.get_or_null("value").map(|value| value.node.clone());
        for key in ["default", "fromEnv", "fromFile", "merge"] {
            if derived.is_some()
                && let Some(source) = declaration.get_or_null(key)
            {
                let message = format!("the variable `{name}` has a `value`, so it cannot have `{key}`");
                source.refuse(message, "remove one of them");
            }
        }
        let secret = declaration.get("secret").is_some_and(|flag| flag.flag() != Some(false));
        let source = |key: &str| Some(format!("`{key}: {}`", declaration.node.text_at(key)?));
        let sources = Vec::from_iter(["fromEnv", "fromFile"].into_iter().filter_map(source));
        let source = if sources.is_empty() { "no source of its own".into() } else { sources.join(" and ") };
        Self {
            value: None,
            secret,
            secret_source: secret.then_some(source),
            derived,
            failure: None,
            kind,
            inferred: declaration.get("type").is_none(),
            merges,
            has_default: declaration.get_or_null("default").is_some(),
            description: declaration.text_at("description").map(String::from),
            from_env: declaration.text_at("fromEnv").map(String::from),
            declared: declaration.location(),
        }
    }

    pub fn missing(&self, name: &str) -> Problem {
        if let Some(failure) = &self.failure {
            return failure.clone();
        }
        let about = self.description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
        let set = self.from_env.as_ref().map(|key| format!("set ${key}, or ")).unwrap_or_default();
        let hint = match self.declared.included_from {
            Some(_) => "give it under `vars` where this Template is included".into(),
            None => format!("{set}pass --var {name}=VALUE or --var-file FILE"),
        };
        Problem::new(Code::InvalidVariable, format!("the variable `{name}`{about} is required"))
            .at(self.declared.clone())
            .hint(hint)
    }

    pub fn take(&mut self, given: Marked) {
        // That is what `jq` prints for a key that a vault lacks, and it would remove the password from its Secret.
        if given.value.is_null() && self.secret && !self.has_default {
            return;
        }
        let given = given.replacing(self.value.as_ref().unwrap_or(&Marked::default()));
        match &mut self.value {
            Some(value) if self.merges && value.value.is_object() && given.value.is_object() => value.merge(&given),
            value => *value = Some(given),
        }
    }

    /// A value written in YAML. Where a string is wanted, or reading would change it, `1.10` stays the text "1.10".
    pub fn read(&self, name: &str, field: Field, given: Marked, budget: &Budget) -> Result<Marked, Problem> {
        let value = &given.value;
        match (self.kind, field.as_written()) {
            (Some(Type::String) | None, Some(_)) if field.is_respelled() => {
                let message = format!(
                    "the variable `{name}` may be text, but sops has stored it as {}, and not as it was written",
                    type_name(value)
                );
                let hint = "check its value with `sops edit` and quote it, or give the variable the `type` that it has";
                Err(Problem::new(Code::AmbiguousInput, message).hint(hint))
            }
            (Some(Type::String), Some(text)) => Ok(given.with(text.into())),
            (None, Some(text)) if self.secret || text != json::encode(value) => Ok(given.with(text.into())),
            (Some(kind), _) if !kind.accepts(value) => {
                let is_scalar = !matches!(kind, Type::List | Type::Map);
                let may_convert = is_scalar && (value.is_string() || kind == Type::String);
                let text = if may_convert { json::scalar_text(value) } else { None };
                let converted = text.and_then(|text| from_text(kind, &text, budget)).map(|value| given.with(value));
                let message = format!("the variable `{name}` must be {}, not {}", kind.description(), type_name(value));
                converted.ok_or_else(|| Problem::new(Code::InvalidVariable, message))
            }
            _ => Ok(given),
        }
    }

    /// A warning if the value that was just read is a number only by its looks: `1.10` may well be a version.
    pub fn number_warning(&self, name: &str, field: Field) -> Option<Problem> {
        let value = self.value.as_ref().filter(|value| self.inferred && !self.secret && value.is_public())?;
        let number = value.value.as_number()?.to_string();
        (field.as_written()? != number).then(|| {
            Problem::new(Code::AmbiguousInput, format!("the variable `{name}` is read as the number {number}"))
                .at(field.location())
                .hint("give it `type: string` to keep what is written, or `type: number` if this is meant")
        })
    }

    /// What `text`, which comes from `source`, means as a value of `kind` for the variable or the part `name` of it.
    pub fn parse(
        &self,
        name: &str,
        kind: Type,
        text: &Marked,
        source: &str,
        budget: &Budget,
    ) -> Result<Marked, Problem> {
        let written = json::text(&text.value);
        from_text(kind, written, budget).map(|value| text.with(value)).ok_or_else(|| {
            let given = if self.secret || !text.is_public() { "something else".into() } else { format!("{written:?}") };
            let message = format!("the variable `{name}` must be {}, but {source} gives {given}", kind.description());
            let problem = Problem::new(Code::InvalidVariable, message).at(self.declared.clone());
            match kind {
                Type::List => problem.hint("write a list as `[a, b]`"),
                Type::Map => problem.hint("write a map as `{key: value}`"),
                _ => problem,
            }
        })
    }
}

/// A placeholder stands for a text that would have been right.
fn from_text(kind: Type, text: &str, budget: &Budget) -> Option<Value> {
    if kind != Type::String && placeholder::is_one(text) {
        Some(placeholder::of(kind, text))
    } else {
        kind.parse(text, budget)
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

/// `--var services.web.tag=v2`: sets the field at `path`, which is what follows the variable's own name in `name`.
pub fn assign_path(
    variable: &mut Variable,
    (name, path): (&str, &str),
    text: &Marked,
    source: &str,
    budget: &Budget,
) -> Result<(), Problem> {
    let keys: Vec<_> = path.replace(r"\.", "\0").split('.').map(|key| key.replace('\0', ".")).collect();
    let keys: Vec<_> = keys.iter().map(String::as_str).collect();
    let refuse = |why: String| Problem::new(Code::InvalidVariable, format!("{source} cannot set `{name}`: {why}"));
    if keys.contains(&"") || keys.len() > limits::DEPTH {
        return Err(refuse("that is no path".into()).hint(r"join keys with dots, and write a dot in a key as `\.`"));
    }
    let mut map = variable.value.clone().unwrap_or_default();
    if let Some(kind) = variable.kind.filter(|kind| *kind != Type::Map) {
        return Err(refuse(format!("the variable is {}, not a map", kind.description())));
    }
    for parent in (0..keys.len()).map(|length| json::at(&map.value, &keys[..length])) {
        if !parent.is_object() && !parent.is_null() {
            let problem = refuse(format!("the path goes through {}", type_name(parent)));
            return Err(problem.hint("set that value as a whole"));
        }
    }
    let kind = match Type::of(json::at(&map.value, &keys)) {
        Some(Type::Integer) if Type::Integer.parse(json::text(&text.value), budget).is_none() => Type::Number,
        Some(kind) => kind,
        None => guess(json::text(&text.value)),
    };
    let Marked { value, redacted } = variable.parse(name, kind, text, source, budget)?;
    json::set(&mut map.value, &keys, value);
    json::set(&mut map.redacted, &keys, redacted);
    variable.value = Some(map.replacing(&variable.value.take().unwrap_or_default()));
    Ok(())
}

/// For a field that is new. Only what reads back the same is no text, so `1.10` and `007` stay as they are.
fn guess(text: &str) -> Type {
    match text {
        "true" | "false" => Type::Boolean,
        _ if text.parse::<i64>().is_ok_and(|number| number.to_string() == text) => Type::Integer,
        _ => Type::String,
    }
}
