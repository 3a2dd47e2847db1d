//! The objects of the tables. Within one case each has a name of its own, which is also its UID.

use serde_json::{Value, json};

use crate::model::{PART_OF, SetId, json};

pub fn set() -> SetId {
    SetId { name: "shop".into(), namespace: "home".into() }
}

pub fn other_set() -> SetId {
    SetId { name: "other".into(), ..set() }
}

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "home", "uid": name}})
}

pub fn cluster_object(api_version: &str, kind: &str, name: &str) -> Value {
    object(api_version, kind, name).with(json!({"metadata": {"namespace": null}}))
}

pub fn config(name: &str) -> Value {
    object("v1", "ConfigMap", name).with(json!({"data": {"a": "1"}}))
}

pub fn namespace(name: &str) -> Value {
    cluster_object("v1", "Namespace", name)
}

pub fn pvc(name: &str) -> Value {
    object("v1", "PersistentVolumeClaim", name)
}

pub fn deployment(name: &str) -> Value {
    object("apps/v1", "Deployment", name).with(json!({"spec": {"template": {"spec": {"hostname": "a"}}}}))
}

pub fn job(name: &str) -> Value {
    deployment(name).with(json!({"apiVersion": "batch/v1", "kind": "Job"}))
}

/// Its PVCs are called `data-NAME-N`.
pub fn stateful_set(name: &str) -> Value {
    deployment(name)
        .with(json!({"kind": "StatefulSet", "spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}}))
}

pub fn node_port(name: &str, port: u16) -> Value {
    object("v1", "Service", name).with(json!({"spec": {"type": "NodePort", "ports": [{"port": 80, "nodePort": port}]}}))
}

pub fn webhook(name: &str) -> Value {
    cluster_object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name)
        .with(json!({"webhooks": [{"name": "check.example.com"}]}))
}

/// It defines [`widget`].
pub fn crd(name: &str) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    cluster_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name).with(json!({"spec": {
        "group": "example.com",
        "names": {"kind": "Widget", "plural": "widgets"},
        "scope": "Namespaced",
        "versions": [{"name": "v1", "served": true, "schema": schema}],
    }}))
}

pub fn widget(name: &str) -> Value {
    object("example.com/v1", "Widget", name)
}

/// The object as a sync of the set leaves it.
pub fn applied(object: Value) -> Value {
    let object = object.with(json!({"metadata": {"labels": {PART_OF: set().label()}}}));
    let mut owned = object.clone().with(json!({"apiVersion": null, "kind": null, "status": null}));
    owned["metadata"] = json!({"labels": object["metadata"]["labels"]});
    if let Some(annotations) = object["metadata"].get("annotations") {
        owned["metadata"]["annotations"] = annotations.clone();
    }
    let entry = json!({"manager": "kubeplan", "operation": "Apply", "apiVersion": object["apiVersion"], "fieldsV1": fields(&owned)});
    object.with(json!({"metadata": {"managedFields": [entry]}}))
}

fn fields(value: &Value) -> Value {
    json::entries(value).map(|(name, child)| (format!("f:{name}"), fields(child))).collect()
}

pub trait Edit: Sized {
    /// Applies a JSON merge patch.
    fn with(self, patch: Value) -> Self;

    fn annotated(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"annotations": {key: value}}}))
    }

    fn kept(self) -> Self {
        self.annotated("kubeplan.dev/keep", "true")
    }

    fn wave(self, wave: i32) -> Self {
        self.annotated("kubeplan.dev/wave", &wave.to_string())
    }

    fn in_namespace(self, namespace: &str) -> Self {
        self.with(json!({"metadata": {"namespace": namespace}}))
    }

    /// With another value in one field.
    fn changed(self) -> Self {
        self.with(json!({"spec": {"changed": true}}))
    }

    fn terminating(self) -> Self {
        self.with(json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}))
    }

    fn owned_by(self, owners: &[&Value]) -> Self {
        let reference = |owner: &&Value| {
            let metadata = &owner["metadata"];
            json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"]})
        };
        self.with(json!({"metadata": {"ownerReferences": owners.iter().map(reference).collect::<Value>()}}))
    }
}

impl Edit for Value {
    fn with(mut self, patch: Value) -> Self {
        json_patch::merge(&mut self, &patch);
        self
    }
}
