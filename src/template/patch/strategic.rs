//! A merge in which lists merge by their keys, worked out as the operations of a JSON Patch.

use json_patch::PatchOperation;
use serde_json::{Value, json};

use super::steps::Step;
use crate::model::{Code, Manifest, Problem, json};
use crate::schema::Schema;
use crate::template::field::Field;

const DIRECTIVE: &str = "$patch";
const OTHER_DIRECTIVES: [&str; 3] = ["$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/"];

/// `redacted` is that of the patch, and `crd` is null unless the template has the one of this object.
pub fn steps<'a>(
    patch: Field<'a>,
    redacted: Option<&Value>,
    manifest: &Manifest,
    crd: &Value,
) -> Result<Vec<Step<'a>>, Problem> {
    let value = patch.node.to_value();
    if let Some(key) = json::keys(&value).into_iter().find(|key| OTHER_DIRECTIVES.iter().any(|it| key.starts_with(it)))
    {
        let problem = Problem::new(Code::InvalidPatch, format!("`{key}` is not supported"));
        return Err(problem.hint("use `$patch: replace` or `$patch: delete`"));
    }
    let mut merge = Merge { is_built_in: manifest.gvk.group_kind().is_built_in(), steps: Vec::new() };
    let part = Part { field: patch, value: &value, redacted: redacted.unwrap_or(&value) };
    merge.map(part, &manifest.body, Schema::of(&manifest.gvk, crd), "")?;
    Ok(merge.steps)
}

/// A part of the patch.
#[derive(Clone, Copy)]
struct Part<'a, 'v> {
    field: Field<'a>,
    value: &'v Value,
    redacted: &'v Value,
}

struct Merge<'a> {
    is_built_in: bool,
    steps: Vec<Step<'a>>,
}

impl<'a> Merge<'a> {
    fn value(&mut self, part: Part<'a, '_>, old: Option<&Value>, schema: Schema, at: &str) -> Result<(), Problem> {
        match (part.value, directive(part)?, old) {
            (Value::Null, _, None) | (_, Some("delete"), None) => Ok(()),
            (Value::Null, ..) | (_, Some("delete"), _) => self.push("remove", at, part),
            (Value::Object(_), None, Some(old @ Value::Object(_))) => self.map(part, old, schema, at),
            (Value::Array(_), _, Some(Value::Array(old))) => self.list(part, old, schema, at),
            (.., Some(_)) => self.push("replace", at, part),
            (.., None) => self.push("add", at, part),
        }
    }

    fn map(&mut self, part: Part<'a, '_>, old: &Value, schema: Schema, at: &str) -> Result<(), Problem> {
        for field in part.field.entries() {
            let key = field.name;
            let token = key.replace('~', "~0").replace('/', "~1");
            let child = Part { field, value: &part.value[key], redacted: &part.redacted[key] };
            self.value(child, old.get(key), schema.field(key), &format!("{at}/{token}"))?;
        }
        Ok(())
    }

    /// New items go last. Removals come after all else, and from the end, so that no index moves.
    fn list(&mut self, part: Part<'a, '_>, old: &[Value], schema: Schema, at: &str) -> Result<(), Problem> {
        let items = json::items(part.value);
        let mut keys = schema.list_keys();
        // Most operators copy Kubernetes' types, and few of their CRDs give the keys.
        if keys.is_empty() && !self.is_built_in && old.iter().chain(items).all(|item| item["name"].is_string()) {
            keys.push(("name", &Value::Null));
        }
        let is_set = at.ends_with("/metadata/finalizers");
        if keys.is_empty() && !is_set || items.iter().any(is_replace_marker) {
            return self.push("replace", at, part);
        }
        let mut removals = Vec::new();
        for (index, field) in part.field.items().into_iter().enumerate() {
            let item = Part { field, value: &items[index], redacted: &part.redacted[index] };
            let given: Vec<_> = keys.iter().filter(|(key, _)| !item.value[key].is_null()).collect();
            if given.is_empty()
                && let Some((key, _)) = keys.first()
            {
                let message = format!("this item needs `{key}`, by which its list is merged");
                return Err(Problem::new(Code::InvalidPatch, message).at(field.location()));
            }
            let has_keys = |other: &Value| {
                given.iter().all(|(key, default)| other.get(key).unwrap_or(default) == &item.value[key])
            };
            let found = old.iter().position(|other| if is_set { other == item.value } else { has_keys(other) });
            match (found, directive(item)?) {
                (found, Some("delete")) => removals.extend(found.map(|found| (found, item))),
                (Some(found), _) => self.value(item, Some(&old[found]), schema.item(), &format!("{at}/{found}"))?,
                (None, _) => self.push("add", &format!("{at}/-"), item)?,
            }
        }
        removals.sort_by_key(|(found, _)| std::cmp::Reverse(*found));
        removals.dedup_by_key(|(found, _)| *found);
        for (found, item) in removals {
            self.push("remove", &format!("{at}/{found}"), item)?;
        }
        Ok(())
    }

    fn push(&mut self, verb: &str, at: &str, part: Part<'a, '_>) -> Result<(), Problem> {
        let operation = |value: &Value| -> Result<PatchOperation, Problem> {
            serde_json::from_value(json!({"op": verb, "path": at, "value": without_directives(value)}))
                .map_err(|error| Problem::new(Code::InvalidPatch, error.to_string()))
        };
        let origin = (verb != "remove").then(|| part.field.split().1);
        let redacted = operation(part.redacted)?;
        self.steps.push(Step::Json { operation: operation(part.value)?, redacted, field: part.field, origin });
        Ok(())
    }
}

fn directive<'v>(part: Part<'_, 'v>) -> Result<Option<&'v str>, Problem> {
    match &part.value[DIRECTIVE] {
        Value::Null => Ok(None),
        word if word == "delete" || word == "replace" => Ok(word.as_str()),
        _ => Err(Problem::new(Code::InvalidPatch, "`$patch` must be `delete` or `replace`").at(part.field.location())),
    }
}

fn is_replace_marker(item: &Value) -> bool {
    *item == json!({DIRECTIVE: "replace"})
}

/// A part of the patch as it is written where there was nothing.
fn without_directives(value: &Value) -> Value {
    let stays = |value: &Value| value[DIRECTIVE] != "delete";
    match value {
        Value::Array(items) => {
            items.iter().filter(|it| stays(it) && !is_replace_marker(it)).map(without_directives).collect()
        }
        Value::Object(map) => {
            let fields = map.iter().filter(|(key, field)| *key != DIRECTIVE && stays(field) && !field.is_null());
            fields.map(|(key, field)| (key.clone(), without_directives(field))).collect()
        }
        scalar => scalar.clone(),
    }
}
