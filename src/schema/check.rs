//! Checks a value against the part of OpenAPI that Kubernetes uses. When in doubt it says nothing.

use std::cell::RefCell;
use std::collections::HashMap;

use regex::Regex;
use serde_json::{Map, Value};

use super::findings::{Findings, Wanted};
use crate::model::words::{did_you_mean, nearest};
use crate::model::{FieldPath, Segment, json};

const QUANTITY: &str = r"^\s*[+-]?[0-9]*\.?[0-9]*([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?\s*$";

/// What becomes of a field that the schema does not name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum UnknownFields {
    Refused,
    Allowed,
}

pub struct Check<'a, 'm> {
    findings: &'a mut Findings<'m>,
    /// A schema that is a string is the name of one of these.
    named: &'a Value,
    path: FieldPath,
}

impl<'a, 'm> Check<'a, 'm> {
    pub fn new(findings: &'a mut Findings<'m>, named: &'a Value) -> Self {
        Self { findings, named, path: FieldPath::root() }
    }

    /// Checks a whole object, apart from the fields in `skipped`.
    pub fn object(&mut self, schema: &'a Value, skipped: &[&str]) {
        if let Some(map) = self.findings.manifest.body.as_object() {
            self.map(map, self.resolve(schema), skipped, UnknownFields::Refused);
        }
    }

    pub fn field(&mut self, key: &str, value: &'a Value, schema: &'a Value) {
        self.under(Segment::Key(key.into()), |check| check.value(value, schema, UnknownFields::Refused));
    }

    /// `unknown` comes from the list above, which may allow its items any field.
    fn value(&mut self, value: &'a Value, schema: &'a Value, unknown: UnknownFields) {
        let schema = self.resolve(schema);
        // A null means absent.
        if value.is_null() {
            return;
        }
        if let Some(wanted) = type_wanted(value, schema) {
            return self.findings.wrong_type(&self.path, wanted, value);
        }
        self.choice(value, schema);
        match value {
            Value::Object(map) => {
                let embedded = schema["x-kubernetes-embedded-resource"] == true;
                self.map(map, schema, if embedded { &["apiVersion", "kind", "metadata"] } else { &[] }, unknown);
            }
            Value::Array(items) => self.list(items, schema, unknown),
            Value::String(text) => self.text(text, schema),
            Value::Number(number) => self.number(number.as_f64().unwrap_or_default(), schema),
            _ => {}
        }
    }

    fn map(&mut self, map: &'a Map<String, Value>, schema: &'a Value, skipped: &[&str], unknown: UnknownFields) {
        let properties = &schema["properties"];
        let allows_any = unknown == UnknownFields::Allowed
            || preserves_unknown(schema)
            || json::entries(properties).next().is_none();
        let mut suggested = Vec::new();
        for (key, value) in map.iter().filter(|(key, _)| !skipped.contains(&key.as_str())) {
            match properties.get(key).or(schema.get("additionalProperties").filter(|others| **others != false)) {
                Some(schema) => self.field(key, value, schema),
                None if allows_any || value.is_null() => {}
                None => suggested.extend(self.unknown(key, properties)),
            }
        }
        for key in json::items(&schema["required"]).iter().map(json::text).filter(|key| !skipped.contains(key)) {
            let is_given = map.get(key).is_some_and(|value| !value.is_null() || properties[key]["nullable"] == true);
            if !is_given && properties[key]["default"].is_null() && !suggested.contains(&key) {
                self.findings.missing_field(&self.path, key);
            }
        }
    }

    /// Reports a field that the schema lacks, and returns the fields that its hint names.
    fn unknown(&mut self, key: &str, properties: &'a Value) -> Vec<&'a str> {
        let holds_it = |schema: &'a Value| {
            let schema = self.resolve(schema);
            !self.resolve(schema.get("items").unwrap_or(schema))["properties"][key].is_null()
        };
        let names = || json::entries(properties).map(|(name, _)| name.as_str());
        if let Some(meant) = nearest(key, names()) {
            self.findings.unknown_field(&self.path.key(key), did_you_mean(key, [meant]));
            return vec![meant];
        }
        let mut parents = Vec::from_iter(names().filter(|name| *name != "status" && holds_it(&properties[name])));
        if parents.len() > 3 {
            parents.clear();
        }
        let hint = format!("check its indentation: it is a field of `{}`", parents.join("` and of `"));
        self.findings.unknown_field(&self.path.key(key), (!parents.is_empty()).then_some(hint));
        parents
    }

    fn list(&mut self, items: &'a [Value], schema: &'a Value, unknown: UnknownFields) {
        self.count(items.len(), schema, ["minItems", "maxItems"], "items");
        let item_schema = self.resolve(&schema["items"]);
        let keys: Vec<_> = json::items(&schema["x-kubernetes-list-map-keys"]).iter().map(json::text).collect();
        if !keys.is_empty() {
            let default = |key: &str| item_schema["properties"][key].get("default");
            self.findings.duplicates(items, &|| self.path.clone(), &keys, &default);
        }
        let unknown = if preserves_unknown(schema) { UnknownFields::Allowed } else { unknown };
        // A built-in kind reads a null item as an empty one.
        let takes_null = !self.named.is_null()
            || !keys.is_empty()
            || item_schema["nullable"] == true
            || item_schema["type"].is_null();
        for (index, item) in items.iter().enumerate() {
            if item.is_null() && !takes_null {
                let path = self.path.index(index);
                let hint = "fill the item in, or remove it";
                self.findings.invalid(&path, format!("`{path}` is empty"), Some(hint.into()));
            }
            self.under(Segment::Index(index), |check| check.value(item, item_schema, unknown));
        }
    }

    fn choice(&mut self, value: &Value, schema: &Value) {
        let choices = json::items(&schema["enum"]);
        let equals = |choice: &Value| choice == value || choice.is_number() && choice.as_f64() == value.as_f64();
        // A list or a map may yet be completed by defaults.
        if choices.is_empty() || choices.iter().any(equals) || value.is_object() || value.is_array() {
            return;
        }
        let names: Vec<_> = choices.iter().filter_map(json::scalar_text).filter(|name| !name.is_empty()).collect();
        let guess = did_you_mean(json::text(value), names.iter().map(|name| &**name));
        let hint = guess.unwrap_or_else(|| format!("use one of {}", names.join(", ")));
        self.add(format!("cannot be {value}"), Some(hint));
    }

    fn text(&mut self, text: &str, schema: &Value) {
        self.count(text.chars().count(), schema, ["minLength", "maxLength"], "characters");
        if schema["format"] == "quantity" && fails_pattern(QUANTITY, text) {
            self.add("is not a quantity".into(), Some("write it as 250m, 2, 512Mi or 1G".into()));
        }
        if let Some(pattern) = schema["pattern"].as_str().filter(|pattern| fails_pattern(pattern, text)) {
            self.add(format!("must match {pattern}"), None);
        }
    }

    fn number(&mut self, number: f64, schema: &Value) {
        let bound = |key: &str, exclusive: &str| Some((schema[key].as_f64()?, schema[exclusive] == true));
        match (bound("minimum", "exclusiveMinimum"), bound("maximum", "exclusiveMaximum")) {
            (Some((least, false)), _) if number < least => self.add(format!("must be at least {least}"), None),
            (Some((least, true)), _) if number <= least => self.add(format!("must be more than {least}"), None),
            (_, Some((most, false))) if number > most => self.add(format!("must be at most {most}"), None),
            (_, Some((most, true))) if number >= most => self.add(format!("must be less than {most}"), None),
            _ => {}
        }
    }

    fn count(&mut self, count: usize, schema: &Value, bounds: [&str; 2], things: &str) {
        let [least, most] = bounds.map(|key| schema[key].as_u64());
        if let Some(least) = least.filter(|least| (count as u64) < *least) {
            self.add(format!("has too few {things}: the least is {least}"), None);
        } else if let Some(most) = most.filter(|most| count as u64 > *most) {
            self.add(format!("has too many {things}: the most is {most}"), None);
        }
    }

    fn add(&mut self, message: String, hint: Option<String>) {
        self.findings.invalid(&self.path, format!("`{}` {message}", self.path), hint);
    }

    fn under(&mut self, segment: Segment, check: impl FnOnce(&mut Self)) {
        self.path.0.push(segment);
        check(self);
        self.path.0.pop();
    }

    fn resolve(&self, schema: &'a Value) -> &'a Value {
        schema.as_str().map_or(schema, |name| &self.named[name])
    }
}

fn preserves_unknown(schema: &Value) -> bool {
    schema["x-kubernetes-preserve-unknown-fields"] == true
}

/// The type that the schema wants, if the value has another.
fn type_wanted(value: &Value, schema: &Value) -> Option<Wanted> {
    let whole = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let (fits, wanted) = match json::text(&schema["type"]) {
        _ if schema["x-kubernetes-int-or-string"] == true => (whole || value.is_string(), Wanted::IntegerOrString),
        _ if schema["format"] == "quantity" => (value.is_number() || value.is_string(), Wanted::Quantity),
        "string" => (value.is_string(), Wanted::String),
        "integer" => (whole, Wanted::Integer),
        "number" => (value.is_number(), Wanted::Number),
        "boolean" => (value.is_boolean(), Wanted::Boolean),
        "array" => (value.is_array(), Wanted::List),
        "object" => (value.is_object(), Wanted::Map),
        _ => return None,
    };
    (!fits).then_some(wanted)
}

/// Whether `text` surely fails the pattern as Go reads it. The two dialects differ on Unicode and on a few symbols.
fn fails_pattern(pattern: &str, text: &str) -> bool {
    thread_local!(static COMPILED: RefCell<HashMap<String, Option<Regex>>> = RefCell::default());
    let compile = || {
        let differs_in_go = ["&&", "--", "~~", r"\<", r"\>"].iter().any(|symbol| pattern.contains(symbol));
        if differs_in_go { None } else { Regex::new(pattern).ok() }
    };
    text.is_ascii()
        && COMPILED.with_borrow_mut(|compiled| {
            compiled.entry(pattern.into()).or_insert_with(compile).as_ref().is_some_and(|regex| !regex.is_match(text))
        })
}
