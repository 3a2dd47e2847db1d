//! Follows fields and paths through a schema.

use serde_json::Value;

use super::built_in;
use crate::kinds::crd;
use crate::model::words::did_you_mean;
use crate::model::{FieldPath, Gvk, Segment, json};

/// The schema of one value. Where nothing is known it allows anything but null.
#[derive(Clone, Copy)]
pub struct Schema<'a>(&'a Value);

/// Where a path leaves a schema.
pub struct PathError {
    pub message: String,
    pub hint: Option<String>,
}

impl<'a> Schema<'a> {
    /// `crd` is null for a built-in kind, and for one whose CRD is not at hand.
    pub fn of(gvk: &Gvk, crd: &'a Value) -> Self {
        Self::new(crd::schema_of(crd, &gvk.version).unwrap_or(built_in::schema_name(gvk)))
    }

    fn new(schema: &'a Value) -> Self {
        Self(schema.as_str().map_or(schema, |name| built_in::named(name)))
    }

    pub fn field(self, name: &str) -> Self {
        Self::new(self.0["properties"].get(name).unwrap_or(&self.0["additionalProperties"]))
    }

    /// The fields by which the server tells the items of this list apart, each with its default.
    pub fn list_keys(self) -> Vec<(&'a str, &'a Value)> {
        let keys = json::items(&self.0["x-kubernetes-list-map-keys"]).iter().map(json::text);
        keys.map(|key| (key, &self.item().0["properties"][key]["default"])).collect()
    }

    pub fn item(self) -> Self {
        Self::new(&self.0["items"])
    }

    /// Such as `string`. `None` if it allows several types, or is not known.
    pub fn type_name(self) -> Option<&'a str> {
        self.0["type"].as_str()
    }

    /// A null means absent, unless its field is nullable. In a list it may mean the empty string, as in `apiGroups`, so
    /// there it goes only from among items that have keys.
    pub fn drop_nulls(self, value: &mut Value) {
        match value {
            Value::Object(fields) => fields.retain(|name, field| {
                self.field(name).drop_nulls(field);
                !field.is_null() || self.field(name).0["nullable"] == true
            }),
            Value::Array(items) => items.retain_mut(|item| {
                self.item().drop_nulls(item);
                !item.is_null() || self.0["x-kubernetes-list-map-keys"].is_null()
            }),
            _ => {}
        }
    }

    /// For the schema of a whole object.
    pub fn check_path(self, path: &FieldPath) -> Result<(), PathError> {
        let mut schema = self;
        let mut so_far = FieldPath::root();
        for segment in &path.0 {
            let error = |message: String, hint: Option<String>| Err(PathError { message, hint });
            schema = match (json::text(&schema.0["type"]), segment) {
                (_, Segment::Key(key)) if so_far.0.is_empty() && key == "metadata" => Self(built_in::metadata()),
                ("array", Segment::Key(_)) => {
                    return error(format!("{so_far} is a list"), Some("name an item, as in [name=app] or [0]".into()));
                }
                ("array", Segment::Item { field, .. }) if schema.item().lacks(field) => {
                    return error(format!("the items of {so_far} have no field {field}"), schema.item().guess(field));
                }
                ("array", _) => schema.item(),
                ("object", Segment::Key(key)) if schema.lacks(key) => {
                    return error(format!("there is no field {}", so_far.key(key)), schema.guess(key));
                }
                ("object" | "", Segment::Key(key)) => schema.field(key),
                ("", _) => return Ok(()),
                ("object", _) => return error(format!("{so_far} is not a list"), None),
                _ => {
                    let hint = r#"put a key that has dots in brackets, as in data["app.yaml"]"#;
                    return error(format!("{so_far} has no fields"), Some(hint.into()));
                }
            };
            so_far.0.push(segment.clone());
        }
        Ok(())
    }

    /// Whether the path ends in a field by which the server tells the items of a list apart.
    pub fn is_list_key(self, path: &FieldPath) -> bool {
        let [list @ .., Segment::Index(_) | Segment::Item { .. }, Segment::Key(field)] = &path.0[..] else {
            return false;
        };
        let descend = |schema: Self, segment: &Segment| match segment {
            Segment::Key(key) => schema.field(key),
            _ => schema.item(),
        };
        list.iter().fold(self, descend).list_keys().iter().any(|(key, _)| key == field)
    }

    fn lacks(self, name: &str) -> bool {
        let is_open =
            self.0["x-kubernetes-preserve-unknown-fields"] == true || self.0["x-kubernetes-embedded-resource"] == true;
        !is_open && self.0["properties"].as_object().is_some_and(|fields| !fields.contains_key(name))
    }

    fn guess(self, name: &str) -> Option<String> {
        did_you_mean(name, json::entries(&self.0["properties"]).map(|(known, _)| known.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::path_list;

    #[test]
    fn a_null_stays_only_where_it_means_something() {
        let spec =
            json!({"properties": {"a": {"nullable": true}, "free": {"additionalProperties": {"nullable": true}}}});
        let schema = json!({"openAPIV3Schema": {"properties": {"spec": spec}}});
        let crd = json!({"spec": {"versions": [{"name": "v1", "schema": schema}]}});
        for (gvk, crd, mut object, expected) in [
            (
                Gvk::new("example.com/v1", "Widget"),
                &crd,
                json!({"spec": {"a": null, "b": null, "c": [{"d": null}], "free": {"x": null}}}),
                json!({"spec": {"a": null, "c": [{}], "free": {"x": null}}}),
            ),
            (
                Gvk::new("v1", "Pod"),
                &Value::Null,
                json!({"spec": {"containers": [{"args": [null], "env": [null], "resources": null}]}}),
                json!({"spec": {"containers": [{"args": [null], "env": []}]}}),
            ),
        ] {
            Schema::of(&gvk, crd).drop_nulls(&mut object);
            assert_eq!(object, expected);
        }
    }

    #[test]
    fn a_path_is_refused_where_it_leaves_the_schema() {
        for (path, said) in [
            ("spec.containers[name=a].resources.limits[\"a.b/gpu\"]", None),
            ("metadata.labels.a", None),
            ("spec.containers[0].imag", Some("there is no field spec.containers[0].imag: did you mean `image`?")),
            ("spec.containers[nam=a]", Some("the items of spec.containers have no field nam: did you mean `name`?")),
            ("spec.containers.image", Some("spec.containers is a list")),
            ("spec[0]", Some("spec is not a list")),
            ("metadata.labels.a.b", Some("metadata.labels.a has no fields")),
        ] {
            let checked =
                Schema::of(&Gvk::new("v1", "Pod"), &Value::Null).check_path(&path_list::parse(path).unwrap()[0]);
            let error = checked.err().map(|it| format!("{}: {}", it.message, it.hint.unwrap_or_default()));
            assert_eq!(error.is_some(), said.is_some(), "{path}");
            assert!(error.unwrap_or_default().starts_with(said.unwrap_or_default()), "{path}");
        }
    }
}
