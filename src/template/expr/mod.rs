//! `${{ … }}`: evaluates expressions, inside scalars and once.

mod functions;
mod pass;
mod scan;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use minijinja::value::{Enumerator, Object, Serde};
use minijinja::{Environment, ErrorKind, State, UndefinedBehavior, Value as Jinja};
use serde_json::Value;

use self::pass::Pass;
use super::field::Errors;
use super::files::Confines;
use super::limits::{self, Budget};
use super::read::Node;
use super::vars::Variables;
use crate::model::words::did_you_mean;
use crate::model::{Code, Problem, Secrets, SetId, SourceFile, json};

/// The filter that every expression is passed through, to learn what it cost.
const METER: &str = "_meter";
/// A shorter line of a secret, such as `}` or `port: 1`, is in many a text that is none.
const SHORTEST_SECRET_LINE: usize = 8;

/// One item of a `forEach`.
#[derive(Clone, Debug)]
pub struct Item {
    value: Jinja,
    secret: bool,
}

/// Everything that expressions can see. It learns the secrets that they make.
pub struct Scope<'a> {
    jinja: Environment<'static>,
    variables: &'a Variables,
    budget: &'a Budget,
    set: Option<&'a SetId>,
    watch: Arc<Watch>,
    /// The expressions whose names are known to be defined, each with whether it had an item.
    checked: RefCell<HashSet<(String, bool)>>,
    secrets: RefCell<Secrets>,
}

/// What the expression being evaluated has done.
#[derive(Debug, Default)]
struct Watch {
    read_secret: AtomicBool,
    steps: AtomicU64,
}

/// `vars`, which notices when a secret is read.
#[derive(Debug)]
struct Vars {
    values: BTreeMap<String, (Jinja, bool)>,
    watch: Arc<Watch>,
}

impl Object for Vars {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let (value, secret) = self.values.get(key.as_str()?)?;
        self.watch.read_secret.fetch_or(*secret, Relaxed);
        Some(value.clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.values.keys().map(Jinja::from).collect())
    }
}

impl<'a> Scope<'a> {
    /// `set` is absent while the set's own name and namespace are worked out.
    pub fn new(
        variables: &'a Variables,
        environment: Option<&str>,
        set: Option<&'a SetId>,
        confines: &Confines,
        budget: &'a Arc<Budget>,
    ) -> Self {
        let watch = Arc::<Watch>::default();
        let (mut values, mut secrets) = (BTreeMap::new(), Secrets::default());
        for (name, variable) in &variables.by_name {
            let Some(value) = &variable.value else { continue };
            values.insert(name.clone(), (Serde(value).into(), variable.secret));
            if variable.secret {
                remember(value, &mut secrets);
            }
        }
        let mut jinja = Environment::new();
        jinja.set_undefined_behavior(UndefinedBehavior::Strict);
        jinja.set_debug(false);
        jinja.set_fuel(Some(limits::EXPRESSION_STEPS as u64));
        functions::register(&mut jinja, confines.clone(), budget, watch.clone());
        jinja.add_global("vars", Jinja::from_object(Vars { values, watch: watch.clone() }));
        jinja.add_global("env", environment.unwrap_or_default());
        if let Some(set) = set {
            jinja.add_global("set", Serde(set));
        }
        let meter = watch.clone();
        jinja.add_filter(METER, move |state: &State, value: Jinja| {
            meter.steps.store(state.fuel_levels().map_or(0, |(used, _)| used), Relaxed);
            value
        });
        Self { jinja, variables, budget, set, watch, checked: RefCell::default(), secrets: secrets.into() }
    }

    pub fn into_secrets(self) -> Secrets {
        self.secrets.into_inner()
    }

    pub fn holds_secret(&self, node: &Node) -> bool {
        let (secrets, mut found) = (self.secrets.borrow(), false);
        for_each_text(&node.to_value(), &mut |text| found |= secrets.holds_variable(text));
        found
    }

    /// Charts indent a text line by line, so each line is a secret of its own.
    pub fn remember_line_by_line(&self) {
        let mut secrets = self.secrets.borrow_mut();
        let secret_variables = self.variables.by_name.values().filter(|variable| variable.secret);
        for value in secret_variables.filter_map(|variable| variable.value.as_ref()) {
            for_each_text(value, &mut |text| {
                let lines = text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_SECRET_LINE);
                lines.for_each(|line| secrets.add_variable(line));
            });
        }
    }

    /// Replaces the expressions under `node`, and tells whether all of them worked. One that did not leaves a null.
    pub fn substitute(&self, node: &mut Node, item: Option<&Item>, file: &SourceFile, errors: &Errors) -> bool {
        let before = errors.count();
        Pass { scope: self, item, file, errors }.node(node);
        errors.count() == before && !self.budget.is_spent()
    }

    /// The items of the list that `node` holds or makes.
    pub fn items(&self, node: &Node) -> Vec<Item> {
        let item = |node: &Node| Item { value: Serde(node.to_value()).into(), secret: self.holds_secret(node) };
        node.items().iter().map(item).collect()
    }

    /// The value of one expression, and whether a secret went into it.
    fn evaluate(&self, source: &str, item: Option<&Item>) -> Result<(Value, bool), Problem> {
        self.check_names(source, item.is_some())?;
        self.watch.read_secret.store(item.is_some_and(|item| item.secret) && source.contains("item"), Relaxed);
        self.watch.steps.store(limits::EXPRESSION_STEPS as u64, Relaxed);
        let context = Jinja::from_pairs(item.map(|item| ("item", item.value.clone())));
        let expression = self.jinja.compile_expression_owned(format!("({source})|{METER}"));
        let result = expression.and_then(|expression| expression.eval(context));
        let result = result.map_err(|error| explain(&error, self.watch.read_secret.load(Relaxed)));
        // A failure does not say what it cost, so it counts as a small share of the most that it can have.
        let steps = self.watch.steps.load(Relaxed) as usize / if result.is_ok() { 1 } else { 100 };
        self.budget.steps.spend(steps)?;
        let value = functions::to_json(&result?, self.budget)?;
        let secret = self.watch.read_secret.load(Relaxed);
        if secret {
            remember(&value, &mut self.secrets.borrow_mut());
        }
        Ok((value, secret))
    }

    /// Finds a wrong name even in a branch that is not taken, or behind a `default`.
    fn check_names(&self, source: &str, has_item: bool) -> Result<(), Problem> {
        if source.len() > limits::EXPRESSION_LENGTH {
            let limit = limits::EXPRESSION_LENGTH;
            return Err(Problem::new(
                Code::InvalidExpression,
                format!("the expression exceeds the limit of {limit} characters"),
            ));
        }
        let key = (source.to_owned(), has_item);
        if !self.checked.borrow().contains(&key) {
            let expression = self.jinja.compile_expression_owned(source.to_owned());
            let mut names =
                Vec::from_iter(expression.map_err(|error| explain(&error, false))?.undeclared_variables(true));
            names.sort();
            names.iter().try_for_each(|name| self.check_name(name, has_item))?;
            self.checked.borrow_mut().insert(key);
        }
        Ok(())
    }

    fn check_name(&self, dotted: &str, has_item: bool) -> Result<(), Problem> {
        let mut parts = dotted.split('.');
        let undefined = |name: &str, hint: &str| {
            Err(Problem::new(Code::InvalidExpression, format!("`{name}` is undefined here")).hint(hint))
        };
        match (parts.next().unwrap_or_default(), parts.next()) {
            ("vars", Some(name)) => match self.variables.by_name.get(name) {
                None => Err(self.variables.undeclared(name)),
                Some(variable) if variable.value.is_none() => Err(variable.missing(name)),
                Some(_) => Ok(()),
            },
            ("item", _) if has_item => Ok(()),
            ("item", _) => undefined("item", "only an include with `forEach` has an item"),
            ("set", _) if self.set.is_none() => undefined("set", "a set's name and namespace can use `vars` and `env`"),
            ("set", Some("name")) if self.set.is_some_and(|set| set.name.is_empty()) => {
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
                let hint = did_you_mean(name, ["vars", "env", "item", "set"].into_iter().chain(functions::NAMES));
                let escape = "expressions see `vars`, `env`, `item` and `set`; for a literal `${{`, write `$${{`";
                undefined(name, hint.as_deref().unwrap_or(escape))
            }
        }
    }
}

/// Jinja's details quote values, so they are left out once a secret has been read.
fn explain(error: &minijinja::Error, secret: bool) -> Problem {
    let carried = error.source().and_then(|source| source.downcast_ref::<functions::Carried>());
    match (carried, error.kind()) {
        (Some(carried), _) => carried.0.clone(),
        (_, ErrorKind::UndefinedError) => functions::undefined(),
        (_, ErrorKind::OutOfFuel) => {
            Problem::new(Code::InvalidExpression, "the expression exceeds the limit of 1 million steps")
        }
        (_, kind) => {
            let detail = error.detail().filter(|_| !secret).map(|detail| format!(": {detail}")).unwrap_or_default();
            let problem = Problem::new(Code::InvalidExpression, format!("{kind} in the expression{detail}"));
            let unknown = detail.split_whitespace().nth(2).filter(|_| kind == ErrorKind::UnknownFilter);
            Problem { hint: unknown.and_then(|name| did_you_mean(name, functions::NAMES)), ..problem }
        }
    }
}

/// Booleans are not remembered: that would hide the words `true` and `false` everywhere.
fn remember(value: &Value, secrets: &mut Secrets) {
    for_each_text(value, &mut |text| secrets.add_variable(text));
}

fn for_each_text(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| for_each_text(item, visit)),
        Value::Object(map) => map.values().for_each(|item| for_each_text(item, visit)),
        Value::Bool(_) => {}
        scalar => json::scalar_text(scalar).iter().for_each(|text| visit(text)),
    }
}
