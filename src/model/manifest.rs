//! An object as the template wants it.

use serde_json::Value;

use super::{FieldPath, Gvk, Location, Origin, Problem};

/// One final object of a template.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub gvk: Gvk,
    pub name: String,
    /// As written: neither defaulted nor checked against the kind's scope.
    pub namespace: Option<String>,
    /// The whole object, a JSON map with a `metadata` map.
    pub body: Value,
    pub origin: Origin,
    /// The Helm release that rendered it, if an include did.
    pub release: Option<String>,
    /// The JSON pointers of the fields that its chart rendered differently twice in a row.
    pub unstable: Vec<String>,
}

impl Manifest {
    pub fn locate(&self, path: &FieldPath) -> Location {
        self.origin.locate(&path.resolve(&self.body))
    }

    /// A problem with this object, placed at one of its fields (or at the object, for the empty path).
    pub fn problem(&self, path: &FieldPath, message: impl Into<String>) -> Problem {
        Problem::new(message).at(self.locate(path))
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.body["metadata"]["annotations"][key].as_str()
    }

    #[cfg(test)]
    pub fn from_json(body: Value) -> Self {
        let text = |value: &Value| value.as_str().map(String::from);
        Self {
            gvk: Gvk::new(body["apiVersion"].as_str().unwrap(), body["kind"].as_str().unwrap()),
            name: text(&body["metadata"]["name"]).unwrap(),
            namespace: text(&body["metadata"]["namespace"]),
            body,
            origin: Origin::generated("test.yaml"),
            release: None,
            unstable: Vec::new(),
        }
    }
}
