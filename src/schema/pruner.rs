//! Which fields of a custom resource the server drops, because the schema of its CRD does not name them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::kinds::crd;
use crate::model::{FieldPath, Segment, json};

const OF_EVERY_RESOURCE: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// One place in a schema.
#[derive(Clone, Copy)]
pub struct Pruner<'a> {
    schema: &'a Value,
    keeps_unknown: bool,
    is_resource: bool,
}

pub struct DroppedField {
    pub path: FieldPath,
    /// With `[]` for any item of a list.
    pub name: String,
    /// It has what it would have if nobody had set it.
    pub is_default: bool,
}

impl DroppedField {
    pub fn is_status(&self) -> bool {
        self.path.0.first() == Some(&Segment::Key("status".into()))
    }
}

impl<'a> Pruner<'a> {
    const KEEPS_ALL: Self = Self { schema: &Value::Null, keeps_unknown: true, is_resource: false };

    /// `schema` is that of one of the CRD's versions.
    pub fn of(crd: &Value, schema: &'a Value) -> Self {
        if crd["spec"]["preserveUnknownFields"] == true {
            return Self::KEEPS_ALL;
        }
        Self { is_resource: true, ..Self::at(schema) }
    }

    /// Whether it could drop something from an instance that `old` leaves whole, apart from its status.
    pub fn may_drop_from(self, old: Self) -> bool {
        self.may_drop(old, &["status"])
    }

    /// The outermost fields that it drops from `object`, and that `old` keeps.
    pub fn dropped(self, old: Self, object: &Value) -> Vec<DroppedField> {
        let mut found = Vec::new();
        self.collect(old, object, &FieldPath::root(), &mut found);
        found
    }

    fn at(schema: &'a Value) -> Self {
        let keeps_unknown = schema["x-kubernetes-preserve-unknown-fields"] == true;
        Self { schema, keeps_unknown, is_resource: schema["x-kubernetes-embedded-resource"] == true }
    }

    fn keeps_all(self) -> bool {
        self.keeps_unknown && self.schema.is_null()
    }

    /// `None` if it is dropped.
    fn field(self, name: &str) -> Option<Self> {
        if self.is_resource && OF_EVERY_RESOURCE.contains(&name) {
            return Some(Self::KEEPS_ALL);
        }
        match self.schema["properties"].get(name).or(self.schema.get("additionalProperties")) {
            Some(schema) => Some(Self::at(schema)),
            None => self.keeps_unknown.then_some(Self::KEEPS_ALL),
        }
    }

    /// Items inherit `x-kubernetes-preserve-unknown-fields`, and fields do not.
    fn item(self) -> Self {
        let item = Self::at(&self.schema["items"]);
        Self { keeps_unknown: self.keeps_unknown || item.keeps_unknown, ..item }
    }

    fn may_drop(self, old: Self, except: &[&str]) -> bool {
        if self.keeps_all() || self.keeps_unknown == old.keeps_unknown && self.schema == old.schema {
            return false;
        }
        let named = json::keys(&old.schema["properties"]).into_iter().chain(json::keys(&self.schema["properties"]));
        // The empty name stands for any that neither schema has.
        let names: BTreeSet<_> = named.chain(OF_EVERY_RESOURCE).chain([""]).collect();
        for name in names.into_iter().filter(|name| !except.contains(name)) {
            if let Some(old) = old.field(name)
                && self.field(name).is_none_or(|new| new.may_drop(old, &[]))
            {
                return true;
            }
        }
        (old.keeps_unknown || old.schema.get("items").is_some()) && self.item().may_drop(old.item(), &[])
    }

    fn collect(self, old: Self, value: &Value, path: &FieldPath, found: &mut Vec<DroppedField>) {
        if self.keeps_all() {
            return;
        }
        for (index, item) in json::items(value).iter().enumerate() {
            self.item().collect(old.item(), item, &path.index(index), found);
        }
        for (name, inner) in json::entries(value) {
            let Some(old) = old.field(name) else { continue };
            let path = path.key(name);
            match self.field(name) {
                Some(new) => new.collect(old, inner, &path, found),
                None => found.push(DroppedField { name: path.for_any_item(), path, is_default: old.is_default(inner) }),
            }
        }
    }

    /// Controllers write empty values for what they leave unset.
    fn is_default(self, value: &Value) -> bool {
        let mut default = self.schema.get("default").cloned().unwrap_or(json!({}));
        crd::add_defaults(&mut default, self.schema);
        [default, Value::Null, json!(""), json!({}), json!([])].contains(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row is the schema of `spec` before and after, a `spec`, and what is dropped from it.
    #[test]
    fn drops_what_the_server_drops() {
        const OPEN: &str = "x-kubernetes-preserve-unknown-fields: true";
        let table = [
            ("properties: {a: {}, b: {}}", "properties: {a: {}}", "{a: 1, b: {c: 2}}", "spec.b"),
            ("properties: {a: {}}", "properties: {a: {}, b: {}}", "{a: 1}", ""),
            ("properties: {a: {}}", "OPEN", "{a: 1}", ""),
            ("OPEN", "type: object", "{a: 1}", "spec.a"),
            ("OPEN", "OPEN, properties: {a: {type: object}}", "{a: {b: 1}, c: {d: 2}}", "spec.a.b"),
            ("additionalProperties: {}", "properties: {a: {}}", "{a: 1, b: 2}", "spec.b"),
            ("additionalProperties: {OPEN}", "additionalProperties: true", "{a: 1, b: {c: 2}}", "spec.b.c"),
            ("items: {OPEN}", "items: {properties: {a: {}}}", "[{a: 1, b: 2}]", "spec[].b"),
            (
                "items: {OPEN}",
                "OPEN, items: {properties: {a: {type: string}}}",
                "[{b: {c: 2}, a: {d: 1}}]",
                "spec[].a.d",
            ),
            ("properties: {a: {properties: {b: {}}}}", "properties: {a: {type: string}}", "{a: {b: 1}}", "spec.a.b"),
            ("x-kubernetes-embedded-resource: true", "type: object", "{kind: A}", "spec.kind"),
        ];
        for (old, new, spec, expected) in table {
            let parse = |text: String| serde_yaml::from_str::<Value>(&text.replace("OPEN", OPEN)).unwrap();
            let schemas = [old, new].map(|it| parse(format!("properties: {{spec: {{{it}}}}}")));
            let [before, after] = schemas.each_ref().map(|schema| Pruner::of(&Value::Null, schema));
            let object = parse(format!("{{kind: K, metadata: {{name: n}}, spec: {spec}}}"));
            let names = Vec::from_iter(after.dropped(before, &object).into_iter().map(|it| it.name));
            assert_eq!(names.join(" "), expected, "{old} to {new}");
            assert_eq!(after.may_drop_from(before), !expected.is_empty(), "{old} to {new}");
        }
    }

    #[test]
    fn tells_a_default_from_a_choice() {
        let old =
            json!({"properties": {"a": {"default": 3}, "b": {"default": {}, "properties": {"c": {"default": 1}}}}});
        let new = json!({});
        for (object, is_default) in [
            (json!({"a": 3}), true),
            (json!({"a": 0}), false),
            (json!({"a": false}), false),
            (json!({"a": ""}), true),
            (json!({"b": {"c": 1}}), true),
            (json!({"b": {"c": 2}}), false),
        ] {
            let dropped = Pruner::of(&Value::Null, &new).dropped(Pruner::of(&Value::Null, &old), &object);
            assert_eq!(dropped[0].is_default, is_default, "{object}");
        }
    }
}
