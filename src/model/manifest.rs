//! An object as the template wants it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Code, FieldPath, Gvk, Hook, Location, ObjectId, Origin, Problem, ReleaseId};

/// One final object of a template.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub gvk: Gvk,
    pub name: String,
    /// As written: neither defaulted nor checked against the kind's scope.
    pub namespace: Option<String>,
    /// The whole object, a JSON map with a `metadata` map.
    pub body: Value,
    pub origin: Origin,
    /// The Helm release that rendered it, if an include did.
    pub release: Option<ReleaseId>,
    /// The name of the include that it came from, if that has a name or `needs`.
    pub include: Option<String>,
    /// The JSON pointers of the fields that its chart rendered differently twice in a row.
    pub unstable: Vec<String>,
}

impl Manifest {
    /// For checking an object that comes from the cluster.
    pub fn without_source(body: Value) -> Self {
        let origin = Origin::Stored(Location { file: String::new(), line: 1, column: 1, excerpt: None });
        let (gvk, name) = (Gvk::of(&body), String::new());
        Self { gvk, name, namespace: None, body, origin, release: None, include: None, unstable: Vec::new() }
    }

    /// With the namespace as it is written.
    pub fn id(&self) -> ObjectId {
        ObjectId::new(self.gvk.group_kind(), self.namespace.as_deref(), &self.name)
    }

    pub fn locate(&self, path: &FieldPath) -> Location {
        self.origin.locate(&path.resolve(&self.body))
    }

    /// A problem with this object, placed at one of its fields (or at the object, for the empty path).
    pub fn problem(&self, code: Code, path: &FieldPath, message: impl Into<String>) -> Problem {
        Problem::new(code, message).object(&self.id()).at(self.locate(path))
    }

    pub fn hook(&self) -> Option<Hook> {
        Hook::of(&self.body, self.release.is_some())
    }

    /// Whether it is a hook that no sync runs.
    pub fn is_only_for_deletes(&self) -> bool {
        self.hook().is_some_and(|hook| hook.runs_on_delete() && !hook.runs_on_sync())
    }

    #[cfg(test)]
    pub fn from_json(body: Value) -> Self {
        let text = |value: &Value| value.as_str().map(String::from);
        Self {
            gvk: Gvk::of(&body),
            name: text(&body["metadata"]["name"]).unwrap(),
            namespace: text(&body["metadata"]["namespace"]),
            body,
            origin: Location { file: "test.yaml".into(), line: 1, column: 1, excerpt: None }.into(),
            release: None,
            include: None,
            unstable: Vec::new(),
        }
    }
}
