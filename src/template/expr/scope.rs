//! What expressions can see, and the value of one expression.

use std::borrow::Cow;
use std::cell::{Ref, RefCell, RefMut};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use minijinja::value::{Kwargs, Rest, Serde};
use minijinja::{Environment, Error, UndefinedBehavior, Value as Jinja};
use serde_json::Value;

use super::tracked::{self, Tracked};
use crate::expr::{self, Missing, Trace, explain, to_error};
use crate::model::limits::{self, Budget, Cost};
use crate::model::secret_texts::{distinctive_lines, is_plain_word};
use crate::model::words::{did_you_mean, type_name};
use crate::model::{Code, Problem, Secrets, SetId, json};
use crate::template::files::{self, AllowedPaths};
use crate::template::masked::{Marked, Masked};
use crate::template::reading::Reading;
use crate::template::vars::{Variable, Variables};
use crate::template::{placeholder, read};

/// One item of a `forEach`.
#[derive(Clone, Debug)]
pub struct Item {
    value: Jinja,
    /// All of it is secret. A map with some secret values notices by itself when one is read.
    secret: bool,
}

/// What expressions see and share, apart from variables.
#[derive(Clone, Copy)]
pub struct Globals<'a> {
    /// Absent while the set's own name and namespace are worked out.
    pub set: Option<&'a SetId>,
    pub allowed: &'a AllowedPaths,
    pub reading: &'a Reading,
    /// Those of the whole template, its modules included.
    pub secrets: &'a RefCell<Secrets>,
}

/// Everything that expressions can see. It learns the secrets that they make.
pub struct Scope<'a> {
    jinja: Environment<'static>,
    variables: Cow<'a, Variables>,
    /// The same, as Jinja sees them.
    vars: Arc<Tracked>,
    pub globals: Globals<'a>,
    pub budget: &'a Budget,
    trace: Arc<Trace>,
    /// The keys in variables and items, each with whether only secret variables have it.
    given_keys: RefCell<HashMap<String, bool>>,
}

impl<'a> Scope<'a> {
    pub fn new(variables: &'a Variables, globals: Globals<'a>) -> Self {
        let trace = Arc::<Trace>::default();
        let Reading { budget, environment, .. } = globals.reading;
        let vars = Tracked::map([], &trace);
        let mut jinja = expr::environment(UndefinedBehavior::Strict, budget, &trace);
        register_file(&mut jinja, globals.allowed.clone(), budget, trace.clone());
        register_filters(&mut jinja, budget, &trace);
        jinja.add_global("vars", Jinja::from_dyn_object(vars.clone()));
        jinja.add_global("env", environment.clone().unwrap_or_default());
        if let Some(set) = globals.set {
            jinja.add_global("set", Serde(set));
        }
        let given_keys = RefCell::default();
        let scope = Self { jinja, vars, variables: Cow::Borrowed(variables), globals, budget, trace, given_keys };
        for (name, variable) in &variables.by_name {
            scope.show(name, variable);
        }
        scope
    }

    /// Gives a variable its value, or its failure, for the expressions that follow.
    pub fn define(&mut self, name: &str, variable: Variable) {
        self.show(name, &variable);
        self.variables.to_mut().by_name.insert(name.into(), variable);
    }

    pub fn into_variables(self) -> Variables {
        self.variables.into_owned()
    }

    fn show(&self, name: &str, variable: &Variable) {
        let Some(marked) = &variable.value else { return };
        let Marked { value, redacted } = marked;
        let mut secrets = self.secrets_mut();
        let seen = if variable.secret && !placeholder::is_map(value) {
            remember(value, &mut secrets);
            (Serde(value).into(), true)
        } else {
            if !marked.is_public() {
                for text in marked.whole_secrets() {
                    secrets.add_variable(&text);
                }
            }
            Tracked::of(value, redacted, &self.trace)
        };
        self.vars.insert(name, seen);
        for key in json::keys(value).into_iter().chain([name]) {
            *self.given_keys.borrow_mut().entry(key.to_owned()).or_insert(true) &= variable.secret && key != name;
        }
    }

    /// For the expressions of a Stack, which see `cluster` and no variables.
    pub fn with_cluster(mut self, cluster: &Value) -> Self {
        self.jinja.add_global("cluster", Serde(cluster));
        self
    }

    /// The secrets so far. No expression can be evaluated while they are borrowed.
    pub fn secrets(&self) -> Ref<'_, Secrets> {
        self.globals.secrets.borrow()
    }

    pub fn secrets_mut(&self) -> RefMut<'_, Secrets> {
        self.globals.secrets.borrow_mut()
    }

    pub fn add_secret(&self, text: &str) {
        self.secrets_mut().add_variable(text);
    }

    /// Learns the secrets of a value that no expression has made.
    pub fn remember_secrets_in(&self, marked: &Marked) {
        for text in marked.whole_secrets() {
            for part in distinctive_lines(&text).chain([text.as_str()]) {
                self.add_secret(part);
            }
        }
    }

    /// Charts indent a text line by line, so each line is a secret of its own.
    pub fn remember_line_by_line(&self) {
        let secret_variables = self.variables.by_name.values().filter(|variable| variable.secret);
        for text in secret_variables.filter_map(|variable| variable.value.as_ref()).flat_map(|it| texts(&it.value)) {
            for line in distinctive_lines(&text) {
                self.add_secret(line);
            }
        }
    }

    pub fn items(&self, list: &Value, masked: Option<&Masked>) -> Vec<Item> {
        let Some(masked) = masked else {
            return json::items(list).iter().map(|item| Item { value: Serde(item).into(), secret: false }).collect();
        };
        for key in json::keys(list).into_iter().filter(|key| !masked.keys.contains_key(*key)) {
            self.given_keys.borrow_mut().insert(key.into(), false);
        }
        let item = |(item, redacted): (&Value, &Value)| {
            if !masked.covers(item, item) {
                let (value, secret) = Tracked::of(item, redacted, &self.trace);
                return Item { value, secret };
            }
            if !item.is_object() || json::entries(item).any(|(key, _)| masked.keys.contains_key(key)) {
                return Item { value: Serde(item).into(), secret: true };
            }
            let field = |(key, value): (&String, &Value)| {
                if masked.covers(value, value) {
                    return (key.clone(), (Serde(value).into(), true));
                }
                (key.clone(), Tracked::of(value, &redacted[key], &self.trace))
            };
            Item {
                value: Jinja::from_dyn_object(Tracked::map(json::entries(item).map(field), &self.trace)),
                secret: false,
            }
        };
        json::items(list).iter().zip(json::items(&masked.value)).map(item).collect()
    }

    /// The secret keys in the `value` of an expression that read a secret. A plain word in a secret map, such as
    /// `password`, names a field.
    pub fn secret_keys(&self, value: &Value, source: &str) -> Vec<String> {
        let mut found = Vec::new();
        for key in json::keys(value).into_iter().filter(|key| !source.contains(key)) {
            match self.given_keys.borrow().get(key) {
                None => self.add_secret(key),
                Some(true) if !is_plain_word(key) || self.secrets().hide_variables(key) == Secrets::MASK => {}
                Some(_) => continue,
            }
            found.push(key.into());
        }
        found
    }

    /// The value of one expression, and whether all of it is secret. If not, its redacted copy may still mask a part.
    pub fn evaluate(&self, source: &str, item: Option<&Item>) -> Result<(Marked, bool), Problem> {
        self.budget.spend(Cost::EXPRESSION + Cost::EXPRESSION_STEP * source.len())?;
        let expression = expr::compile(source, Missing::IsError)?;
        // This finds a wrong name even in a branch that is not taken, or behind a `default`.
        for name in &expression.names {
            self.check_name(name, item)?;
        }
        self.trace.reset();
        self.trace.read_secret.store(item.is_some_and(|item| item.secret) && expression.reads_item, Relaxed);
        let result = expression.evaluate(&self.jinja, Jinja::from_pairs(item.map(|item| ("item", item.value.clone()))));
        let secret = self.trace.read_secret.load(Relaxed);
        let result = result.map_err(|error| explain(&error, if secret { None } else { error.detail() }));
        // A failure does not say what it cost, so it counts as a small share of the most that it can have.
        let steps = result.as_ref().map_or(limits::EXPRESSION_STEPS / 100, |(_, steps)| *steps);
        self.budget.spend(Cost::EXPRESSION_STEP * steps)?;
        let value = tracked::unpack(&result?.0, &self.trace, self.budget)?;
        let secret = self.trace.read_secret.load(Relaxed);
        if secret {
            remember(&value.value, &mut self.secrets_mut());
        }
        Ok((value, secret))
    }

    fn check_name(&self, dotted: &str, item: Option<&Item>) -> Result<(), Problem> {
        let mut parts = dotted.split('.');
        let undefined = |name: &str, hint: &str| {
            Err(Problem::new(Code::InvalidExpression, format!("`{name}` is undefined here")).hint(hint))
        };
        match (parts.next().unwrap_or_default(), parts.next()) {
            ("vars" | "set" | "item", _) if self.jinja.globals().any(|(global, _)| global == "cluster") => {
                undefined(dotted, "a Stack's expressions see `cluster.name`, `cluster.env` and `cluster.vars`")
            }
            ("cluster", Some(field)) if !["name", "context", "env", "vars"].contains(&field) => {
                undefined(dotted, "a Stack's cluster has a `name`, a `context`, an `env` and `vars`")
            }
            ("vars", Some(name)) => match self.variables.by_name.get(name) {
                None => Err(self.variables.undeclared(name)),
                Some(variable) if variable.value.is_none() => Err(variable.missing(name)),
                Some(_) => Ok(()),
            },
            ("item", _) if item.is_some() => Ok(()),
            ("item", _) => undefined("item", "only an include with `forEach` has an item"),
            ("set", _) if self.globals.set.is_none() => {
                undefined("set", "a set's name and namespace can use `vars` and `env`")
            }
            ("set", Some("name")) if self.globals.set.is_some_and(|set| set.name.is_empty()) => {
                undefined(dotted, "give the Template a `metadata.name`, or pass --name")
            }
            ("set", Some(field)) if !["name", "namespace"].contains(&field) => {
                undefined(dotted, "a set has a `name` and a `namespace`")
            }
            ("env", Some(_)) => {
                undefined(dotted, "`env` is the environment's name; for a process variable, declare one with `fromEnv`")
            }
            (name, _) if self.jinja.globals().any(|(global, _)| global == name) => Ok(()),
            (name, _) if self.variables.by_name.contains_key(name) => {
                undefined(name, &format!("did you mean `vars.{name}`?"))
            }
            (name, _) => {
                let hint = did_you_mean(name, ["vars", "env", "item", "set"].into_iter().chain(expr::FUNCTIONS));
                let escape = "expressions see `vars`, `env`, `item` and `set`; for a literal `${{`, write `$${{`";
                undefined(name, hint.as_deref().unwrap_or(escape))
            }
        }
    }
}

fn remember(value: &Value, secrets: &mut Secrets) {
    for text in texts(value) {
        secrets.add_variable(&text);
    }
}

/// The scalars under `value`. Booleans are left out: as secrets they would hide `true` and `false` everywhere.
fn texts(value: &Value) -> Vec<Cow<'_, str>> {
    match value {
        Value::Array(_) | Value::Object(_) => json::children(value).flat_map(texts).collect(),
        Value::Bool(_) => Vec::new(),
        scalar => Vec::from_iter(json::scalar_text(scalar)),
    }
}

/// The filters `combine` and `fromyaml`, which only a template's expressions have.
fn register_filters(jinja: &mut Environment<'static>, budget: &Budget, trace: &Arc<Trace>) {
    let shared = (budget.clone(), trace.clone());
    jinja.add_filter("combine", move |Rest(mut maps): Rest<Jinja>| {
        let mut is_deep = true;
        if let Some(options) = maps.pop_if(|last| last.is_kwargs()) {
            let options = Kwargs::try_from(options)?;
            is_deep = options.get::<Option<bool>>("recursive")?.unwrap_or(true);
            options.assert_all_used()?;
        }
        combine(&maps, is_deep, &shared.0, &shared.1).map_err(to_error)
    });
    let budget = budget.clone();
    jinja.add_filter("fromyaml", move |text: &str| -> Result<Jinja, Error> {
        budget.spend(Cost::BYTE * text.len()).map_err(to_error)?;
        let invalid =
            || Problem::new(Code::InvalidExpression, "`fromyaml` was given text that is not one YAML document");
        Ok(Serde(read::value(text, &budget).ok_or_else(invalid).map_err(to_error)?).into())
    });
}

/// Later maps win. Null counts as an empty one, so that an optional variable can be given.
fn combine(maps: &[Jinja], is_deep: bool, budget: &Budget, trace: &Arc<Trace>) -> Result<Jinja, Problem> {
    let mut all: Option<Marked> = None;
    for map in maps.iter().filter(|map| !map.is_none()) {
        let map = tracked::unpack(map, trace, budget)?;
        if !map.value.is_object() {
            let message = format!("`combine` takes maps, not {}", type_name(&map.value));
            return Err(Problem::new(Code::InvalidExpression, message));
        }
        let Some(all) = &mut all else {
            all = Some(map);
            continue;
        };
        if !is_deep {
            for (key, _) in json::entries(&map.value) {
                json::remove(&mut all.value, &[key]);
                json::remove(&mut all.redacted, &[key]);
            }
        }
        all.merge(&map);
    }
    let all = all.unwrap_or_else(|| Marked::public(serde_json::json!({})));
    Ok(Tracked::of(&all.value, &all.redacted, trace).0)
}

/// `file("path")`.
fn register_file(jinja: &mut Environment<'static>, allowed: AllowedPaths, budget: &Budget, trace: Arc<Trace>) {
    let budget = budget.clone();
    jinja.add_function("file", move |path: &str| {
        // A path is normalized before it is shown, and a secret could not be recognised in that.
        let hide_secret_path = |problem| {
            if !trace.read_secret.load(Relaxed) || budget.is_exceeded() {
                return problem;
            }
            Problem::new(Code::UnreadableFile, "cannot read the file that a secret names")
                .hint("`file` takes a path, not the content")
        };
        let read = allowed.resolve(path).and_then(|path| files::read(&path, &budget));
        let bytes = read.map_err(hide_secret_path).map_err(to_error)?;
        // Not decoded: `b64encode` and `sha256` must see the exact bytes, with any byte order mark.
        Ok::<_, Error>(String::from_utf8(bytes).map_or_else(|error| Jinja::from_bytes(error.into_bytes()), Jinja::from))
    });
}
