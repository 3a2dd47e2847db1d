//! A change to a CRD's schemas, as the fields that are added, removed or tightened.

use serde_json::Value;

use super::lines::whole;
use super::tree;
use crate::kinds::crd::{schema_of, versions};
use crate::model::words::count;
use crate::model::{Hunk, Line, Sign, json};

const LONGEST_VALUE: usize = 60;

#[derive(Default)]
struct Changes {
    added: Vec<String>,
    removed: Vec<String>,
    tightened: Vec<String>,
    /// Loosened, or given another default or merge strategy.
    changed: Vec<String>,
    descriptions: usize,
}

/// Whether an object that fits the old schema may not fit the new one.
pub fn narrows(old: &Value, new: &Value) -> bool {
    let changes = Changes::between(old, new);
    !changes.removed.is_empty() || !changes.tightened.is_empty()
}

/// Either CRD is null if it does not exist.
pub fn hunks(before: &Value, after: &Value) -> Vec<Hunk> {
    let mut lines = Vec::new();
    for (sign, own, other) in [(Sign::Removed, before, after), (Sign::Added, after, before)] {
        for version in versions(own).iter().filter(|it| schema_of(other, json::text(&it["name"])).is_none()) {
            let kind = json::text(&own["spec"]["names"]["kind"]);
            let name = json::text(&version["name"]);
            let roles =
                ["served", "storage"].into_iter().filter(|role| version[role] == true).map(|role| format!(", {role}"));
            let fields = count(field_count(&version["schema"]["openAPIV3Schema"]), "field");
            lines.push(whole(sign, &format!("{kind} {name}: {fields}{}", roles.collect::<String>())));
        }
    }
    let mut hunks = Vec::new();
    if !lines.is_empty() {
        hunks.push(Hunk { path: "spec.versions".into(), lines });
    }
    if before.is_null() || after.is_null() {
        return hunks;
    }
    hunks.extend(tree::hunks(&without_schemas(before, after), &without_schemas(after, before)));
    for name in versions(after).iter().map(|version| json::text(&version["name"])) {
        if let (Some(old), Some(new)) = (schema_of(before, name), schema_of(after, name)) {
            let lines = Changes::between(old, new).lines();
            if !lines.is_empty() {
                hunks.push(Hunk { path: format!("the schema of {name}"), lines });
            }
        }
    }
    hunks
}

/// With only the versions that `other` has too.
fn without_schemas(crd: &Value, other: &Value) -> Value {
    let mut shared: Vec<_> =
        versions(crd).iter().filter(|it| schema_of(other, json::text(&it["name"])).is_some()).cloned().collect();
    for version in &mut shared {
        json::remove(version, &["schema"]);
    }
    let mut crd = crd.clone();
    json::set(&mut crd, &["spec", "versions"], shared.into());
    crd
}

fn field_count(schema: &Value) -> usize {
    let inner = ["items", "additionalProperties"].iter().filter_map(|key| schema.get(key));
    json::children(&schema["properties"]).map(|field| 1 + field_count(field)).chain(inner.map(field_count)).sum()
}

impl Changes {
    fn between(old: &Value, new: &Value) -> Self {
        let mut changes = Self::default();
        changes.compare("", old, new);
        changes
    }

    fn compare(&mut self, path: &str, old: &Value, new: &Value) {
        let shown = if path.is_empty() { "the object" } else { path };
        for keyword in json::keys_of_either(old, new).into_iter().filter(|keyword| old[keyword] != new[keyword]) {
            let before = &old[keyword];
            let after = &new[keyword];
            match keyword.as_str() {
                "description" => self.descriptions += 1,
                "properties" => self.compare_fields(path, before, after),
                "items" if before.is_object() && after.is_object() => self.compare(&format!("{path}[]"), before, after),
                "additionalProperties" if before.is_object() && after.is_object() => {
                    self.compare(&format!("{path}.*"), before, after);
                }
                _ => {
                    let list = if tightens(keyword, before, after) { &mut self.tightened } else { &mut self.changed };
                    list.push(format!("{shown}: {}", describe(keyword, before, after)));
                }
            }
        }
    }

    fn compare_fields(&mut self, path: &str, old: &Value, new: &Value) {
        for name in json::keys_of_either(old, new) {
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            let with_size = |field: &Value| match field_count(field) {
                0 => path.clone(),
                fields => format!("{path}, with {}", count(fields, "field")),
            };
            match (old.get(name), new.get(name)) {
                (Some(before), Some(after)) => self.compare(&path, before, after),
                (Some(before), None) => self.removed.push(with_size(before)),
                (None, after) => self.added.extend(after.map(with_size)),
            }
        }
    }

    fn lines(self) -> Vec<Line> {
        let mut lines = Vec::from_iter(self.removed.into_iter().map(|field| whole(Sign::Removed, &field)));
        lines.extend(self.added.into_iter().map(|field| whole(Sign::Added, &field)));
        lines.extend(self.tightened.iter().map(|text| whole(Sign::Changed, &format!("tightened {text}"))));
        lines.extend(self.changed.iter().map(|text| whole(Sign::Changed, &format!("changed {text}"))));
        if self.descriptions > 0 {
            lines.push(whole(Sign::Context, &format!("{} changed", count(self.descriptions, "description"))));
        }
        lines
    }
}

fn tightens(keyword: &str, old: &Value, new: &Value) -> bool {
    let low = old.as_f64().unwrap_or(f64::MIN);
    let high = old.as_f64().unwrap_or(f64::MAX);
    match keyword {
        "enum" => !new.is_null() && (old.is_null() || !only_in(old, new).is_empty()),
        "required" | "x-kubernetes-validations" | "allOf" => !only_in(new, old).is_empty(),
        "minimum" | "minLength" | "minItems" | "minProperties" => new.as_f64().is_some_and(|least| least > low),
        "maximum" | "maxLength" | "maxItems" | "maxProperties" => new.as_f64().is_some_and(|most| most < high),
        "nullable" | "x-kubernetes-preserve-unknown-fields" | "x-kubernetes-int-or-string" => *old == true,
        "exclusiveMinimum" | "exclusiveMaximum" | "uniqueItems" => *new == true,
        "additionalProperties" => !old.is_null(),
        "type" | "pattern" | "format" | "multipleOf" | "oneOf" | "anyOf" | "not" => !new.is_null(),
        "x-kubernetes-list-type" => *new == "set" || *new == "map",
        _ => false,
    }
}

fn describe(keyword: &str, old: &Value, new: &Value) -> String {
    let brief = |value: &Value| {
        let value = value.get("rule").unwrap_or(value);
        let text = json::scalar_text(value).map_or_else(|| value.to_string(), Into::into);
        match text.char_indices().nth(LONGEST_VALUE) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    };
    if matches!(keyword, "enum" | "required" | "x-kubernetes-validations") {
        let list = |verb: &str, items: Vec<&Value>| {
            (!items.is_empty()).then(|| format!(" {verb} {}", Vec::from_iter(items.into_iter().map(brief)).join(", ")))
        };
        let parts: Vec<_> =
            list("gains", only_in(new, old)).into_iter().chain(list("loses", only_in(old, new))).collect();
        return format!("{keyword}{}", if parts.is_empty() { " is reordered".into() } else { parts.join(";") });
    }
    match (old, new) {
        (Value::Null, _) => format!("{keyword} is now {}", brief(new)),
        (_, Value::Null) => format!("{keyword} is no longer {}", brief(old)),
        _ => format!("{keyword} {} to {}", brief(old), brief(new)),
    }
}

fn only_in<'a>(list: &'a Value, other: &Value) -> Vec<&'a Value> {
    json::items(list).iter().filter(|item| !json::items(other).contains(item)).collect()
}
