//! An expression that is true or false of an object, such as `status.phase == "Running"`.

use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, UndefinedBehavior, Value as Jinja};
use serde_json::Value;

use super::compile::{Compiled, Missing, ORDER_TESTS, compile, environment, explain};
use super::functions::{to_error, to_json};
use super::uses::CONDITION;
use crate::model::limits::Budget;
use crate::model::words::did_you_mean;
use crate::model::{Code, FieldPath, Problem, Segment, json};

/// The fields at the top of nearly every object.
const ROOTS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
/// What a template's expressions see, and what other tools call the object.
const FOREIGN_NAMES: [&str; 8] = ["env", "item", "obj", "object", "resource", "self", "set", "vars"];

pub struct Predicate<'a>(Compiled<'a>);

impl<'a> Predicate<'a> {
    pub fn new(source: &'a str) -> Result<Self, Problem> {
        compile(source, Missing::IsUnordered).map(Self).map_err(|problem| match source.trim() {
            text if text.starts_with("${{") => problem.hint("write it without `${{` and `}}`"),
            text if text.starts_with(['.', '{']) => problem.hint("start a field with its name, as in `status.phase`"),
            text if text.contains("&&") || text.contains("||") || text.starts_with('!') => {
                problem.hint("write `and`, `or` and `not`")
            }
            _ => problem,
        })
    }

    /// Finds the mistakes that would leave it false for ever. `object` is the template's.
    pub fn check(&self, object: &Value) -> Result<(), Problem> {
        let uses = &self.0.uses;
        let jinja = jinja(&Value::Null);
        let mistake = |message: String| Problem::new(Code::InvalidExpression, message);
        let filters = uses.filters.iter().map(|name| format!("none | {name}"));
        for trial in filters.chain(uses.tests.iter().map(|name| format!("none is {name}"))) {
            if let Err(error) = compile(&trial, Missing::IsUnordered)?.evaluate(&jinja, Jinja::UNDEFINED)
                && matches!(error.kind(), ErrorKind::UnknownFilter | ErrorKind::UnknownTest)
            {
                return Err(explain(&error, error.detail()));
            }
        }
        for called in uses.calls.iter().map(ToString::to_string) {
            if jinja.globals().all(|(name, _)| name != called) {
                let hint =
                    "a condition is tested by `condition(\"Ready\").status == \"True\"`, and a field by `is defined`";
                return Err(mistake(format!("`{called}` is not a function")).hint(hint));
            }
        }
        for path in self.reads() {
            let Some(Segment::Key(name)) = path.0.first() else { continue };
            if ROOTS.contains(&name.as_str()) || object.get(name).is_some() {
                continue;
            }
            let hint = match did_you_mean(name, ROOTS) {
                Some(guess) => guess,
                None if FOREIGN_NAMES.contains(&name.as_str()) => {
                    "it sees only the object, as in `status.phase`".into()
                }
                None if name.starts_with(char::is_uppercase) => format!("put text in quotes: \"{name}\""),
                // A controller may add a field at the top, such as `data`.
                None => continue,
            };
            return Err(mistake(format!("`{name}` is not a field of the object")).hint(hint));
        }
        Ok(())
    }

    /// A field that is missing is undefined, and so is anything below it.
    pub fn holds(&self, object: &Value) -> Result<bool, Problem> {
        // Jinja's detail may quote the object.
        let result = self.0.evaluate(&jinja(object), Serde(object).into()).map_err(|error| explain(&error, None));
        Ok(result?.0.is_true())
    }

    /// The fields that it names.
    pub fn reads(&self) -> Vec<&FieldPath> {
        let uses = &self.0.uses;
        let leads_on = |path: &FieldPath| uses.paths.iter().any(|other| other != path && other.0.starts_with(&path.0));
        uses.paths.iter().filter(|path| !uses.calls.contains(path) && !leads_on(path)).collect()
    }

    pub fn reads_status(&self) -> bool {
        self.reads().iter().any(|path| path.0.starts_with(&FieldPath::of(&["status"]).0))
    }
}

fn jinja(object: &Value) -> Environment<'static> {
    let budget = Budget::default();
    let mut jinja = environment(UndefinedBehavior::Chainable, &budget, &Arc::default());
    jinja.add_filter("without_empty", move |value: &Jinja| {
        to_json(value, &budget).map(|value| Jinja::from(Serde(&without_empty(value)))).map_err(to_error)
    });
    for (name, holds) in ORDER_TESTS {
        jinja.add_test(name, move |a: &Jinja, b: &Jinja| !a.is_undefined() && !b.is_undefined() && holds(a.cmp(b)));
    }
    let conditions = json::items(&object["status"]["conditions"]).to_vec();
    // Some operators append to the list, so the last of a type counts.
    jinja.add_function(CONDITION, move |name: &str| {
        conditions.iter().rfind(|it| it["type"] == name).map_or(Jinja::UNDEFINED, |found| Serde(found).into())
    });
    jinja
}

/// An operator that copies a part of the spec to the status leaves such fields out, or adds some.
fn without_empty(value: Value) -> Value {
    let is_empty = |value: &Value| match value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) | Value::Number(_) => false,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    };
    match value {
        Value::Array(items) => items.into_iter().map(without_empty).collect(),
        Value::Object(fields) => {
            let fields = fields.into_iter().map(|(key, value)| (key, without_empty(value)));
            fields.filter(|(_, value)| !is_empty(value)).collect()
        }
        scalar => scalar,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_missing_field_is_no_error() {
        let conditions = json!([{"type": "Up", "status": "False"}, {"type": "Up", "status": "True"}]);
        let object = json!({"spec": {"size": 2}, "status": {"phase": "Running", "conditions": conditions}});
        for (source, holds) in [
            ("status.phase == 'Running'", true),
            ("status.a.b[0].c == 'x'", false),
            ("status.ready >= spec.size", false),
            ("status.errors | length > 0 or status.phase | lower == 'running'", true),
            ("status.word | lower == 'x' or 'x' in status.list or status.word is startingwith('x')", false),
            ("status.parts | selectattr('up') | list | length == 0", true),
            ("condition('Up').status == 'True'", true),
            ("condition('Down').status == 'True'", false),
            ("not status.error", true),
            ("[{'a': 0, 'b': {'c': false, 'd': ''}, 'e': [], 'f': none}] | without_empty == [{'a': 0}]", true),
            ("status.lag < 10 or 10 >= status.lag", false),
            ("spec.size < 10 and spec.size <= 2 and spec.size > 1.5 and spec.size >= 2", true),
        ] {
            assert_eq!(Predicate::new(source).unwrap().holds(&object), Ok(holds), "{source}");
        }
    }

    #[test]
    fn it_names_the_fields_that_it_reads() {
        let source = "status.a[0].b > spec['x.y'] and condition('Up').status and status.list | length";
        let reads: Vec<_> = Predicate::new(source).unwrap().reads().iter().map(ToString::to_string).collect();
        assert_eq!(reads, [r#"spec["x.y"]"#, "status.a[0].b", "status.conditions[type=Up].status", "status.list"]);
    }

    #[test]
    fn mistakes_are_found_without_a_status() {
        for (source, said) in [
            ("", "syntax error"),
            ("status.phase = 'Up'", "syntax error"),
            ("status.a && status.b", "write `and`"),
            (".status.phase == 'Up'", "start a field with its name"),
            ("status.phase == Running", "put text in quotes"),
            ("staus.phase == 'Up'", "did you mean `status`"),
            ("self.status.ready", "it sees only the object"),
            ("false and status.a | lenght", "unknown filter"),
            ("false and status.a is sett", "unknown test"),
            ("has(status.a)", "`has` is not a function"),
            ("status.conditions.exists(c)", "`status.conditions.exists` is not a function"),
            ("file('/etc/hostname')", "`file` is not a function"),
        ] {
            let problem = Predicate::new(source).and_then(|it| it.check(&json!({}))).unwrap_err();
            assert!(format!("{} {:?}", problem.message, problem.hint).contains(said), "{source}: {problem:?}");
        }
        assert_eq!(Predicate::new("data.token is defined").unwrap().check(&json!({})), Ok(()));
    }

    #[test]
    fn its_work_is_bounded() {
        let huge = Predicate::new("[[[0] * 9000] * 9000] * 9000 == [[[0] * 9000] * 9000] * 9000").unwrap();
        assert_eq!(huge.holds(&json!({})).unwrap_err().code, Code::LimitExceeded);
    }
}
