//! An object as the template wants it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Code, FieldPath, Gvk, Hook, Location, ObjectId, Origin, Problem, ReleaseId, json};

pub const ALLOW_CIPHERTEXT: &str = "kubeplan.dev/allow-ciphertext";
pub const RUN: &str = "kubeplan.dev/run";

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
    /// The JSON pointers of the fields in which its chart makes something up.
    #[serde(rename = "unstable")]
    pub random_fields: Vec<String>,
    pub withheld: Option<Withheld>,
}

/// What a revision leaves out of an object in another namespace than the set's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Withheld {
    /// The values of the fields that secret variables went into.
    SecretFields,
    /// All but its name.
    Everything,
}

impl Manifest {
    /// Its body without kubeplan's note of where its secrets are.
    pub fn without_secret_fields(&self) -> Value {
        let mut body = self.body.clone();
        json::remove(&mut body, &["metadata", "annotations", super::SECRET_FIELDS]);
        if json::entries(&body["metadata"]["annotations"]).next().is_none() {
            json::remove(&mut body, &["metadata", "annotations"]);
        }
        body
    }

    /// An object that comes from the cluster, and from no file.
    pub fn without_source(body: Value) -> Self {
        let origin = Origin::Stored(Location::new("<cluster>", 1, 1));
        let name = json::text(&body["metadata"]["name"]);
        let namespace = body["metadata"]["namespace"].as_str();
        Self::new(Gvk::of(&body), name.into(), namespace.map(Into::into), body, origin)
    }

    pub fn new(gvk: Gvk, name: String, namespace: Option<String>, body: Value, origin: Origin) -> Self {
        Self {
            gvk,
            name,
            namespace,
            body,
            origin,
            release: None,
            include: None,
            random_fields: Vec::new(),
            withheld: None,
        }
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

    /// A Namespace or a CRD is an ordinary object even as a hook, since all else needs it and it is never run again. So is
    /// a Job that says by `kubeplan.dev/run` when it runs.
    pub fn hook_to_run(&self) -> Option<Hook> {
        let kind = self.gvk.group_kind();
        let is_ordinary = kind.is_namespace() || kind.is_crd() || self.body["metadata"]["annotations"][RUN].is_string();
        if is_ordinary { None } else { self.hook() }
    }

    pub fn is_delete_hook(&self) -> bool {
        self.hook_to_run().is_some_and(|hook| hook.runs_on_delete())
    }

    /// Whether it is a hook that no sync runs.
    pub fn is_other_hook(&self) -> bool {
        self.hook().is_some_and(|hook| !hook.runs_on_sync())
    }

    #[cfg(test)]
    pub fn from_json(body: Value) -> Self {
        let origin = Location::new("test.yaml", 1, 1).into();
        Self { origin, ..Self::without_source(body) }
    }
}
