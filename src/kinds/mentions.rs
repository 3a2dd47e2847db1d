//! Which objects an object of any kind may refer to. No schema says that for a custom resource, so this goes by names.
//! It errs on the side of finding too many.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::kind::SERVICE;
use crate::model::{ObjectId, json};

/// The objects that may be meant, by their names.
pub struct Candidates<'a>(HashMap<&'a str, Vec<&'a ObjectId>>);

/// Where a text stands in an object.
#[derive(Clone, Copy)]
struct Place<'a> {
    parent_key: &'a str,
    key: &'a str,
    /// The map that has `key`.
    beside: &'a Value,
}

impl<'a> Candidates<'a> {
    pub fn new(ids: impl IntoIterator<Item = &'a ObjectId>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for id in ids {
            by_name.entry(id.name.as_str()).or_default().push(id);
        }
        Self(by_name)
    }

    pub fn mentioned_by(&self, id: &ObjectId, body: &Value) -> Vec<&'a ObjectId> {
        let mut texts = Vec::new();
        for (key, value) in json::entries(body).filter(|(key, _)| !["metadata", "status"].contains(&key.as_str())) {
            collect(value, Place { parent_key: "", key, beside: body }, &mut texts);
        }
        let mut found = Vec::new();
        for (text, place) in texts {
            let (namespace, name) = text.split_once('/').map_or((None, text), |(space, name)| (Some(space), name));
            let namespace = namespace.or(place.namespace()).or(id.namespace.as_deref());
            for other in self.0.get(name).into_iter().flatten() {
                let is_near = namespace.is_none() || other.namespace.as_deref().is_none_or(|it| Some(it) == namespace);
                // Operators call such a field anything, as in `accessKeyId: {name: s3, key: id}`.
                let may_be_secret = other.kind.is_secret() && !id.kind.is_built_in();
                if is_near && (may_be_secret || place.names_kind(&other.kind.kind)) {
                    found.push(*other);
                }
            }
        }
        found
    }
}

impl<'a> Place<'a> {
    fn namespace(self) -> Option<&'a str> {
        self.beside["namespace"].as_str().filter(|name| !name.is_empty())
    }

    /// As `secretName`, `configMapRef.name` and `{kind: Role, name: …}` do.
    fn names_kind(self, kind: &str) -> bool {
        let key = if self.key == "name" { self.parent_key } else { self.key };
        let is_of_account = kind == SERVICE.name && key.starts_with("serviceAccount");
        self.key == "name" && self.beside["kind"] == kind
            || key.to_lowercase().replace('-', "").contains(&kind.to_lowercase()) && !is_of_account
    }
}

fn collect<'a>(value: &'a Value, place: Place<'a>, texts: &mut Vec<(&'a str, Place<'a>)>) {
    texts.extend(value.as_str().map(|text| (text, place)));
    for item in json::items(value) {
        collect(item, place, texts);
    }
    // Labels repeat the names of a whole application.
    for (key, child) in json::entries(value).filter(|(key, _)| !["labels", "matchLabels"].contains(&key.as_str())) {
        collect(child, Place { parent_key: place.key, key, beside: value }, texts);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::GroupKind;

    #[test]
    fn a_name_counts_where_its_field_may_mean_that_kind() {
        let id = |kind, namespace| ObjectId::new(GroupKind::parse(kind), namespace, "x");
        let all = [
            id("Secret", Some("a")),
            id("Secret", Some("b")),
            id("ConfigMap", Some("a")),
            id("Service", Some("a")),
            id("ServiceAccount", Some("a")),
            id("StorageClass.storage.k8s.io", None),
            id("Issuer.cert-manager.io", Some("a")),
        ];
        let database = "Database.example.com";
        for (kind, namespace, spec, expected) in [
            (database, Some("a"), json!({"encryptionKeySecretRef": {"name": "x"}}), "Secret a"),
            (database, Some("a"), json!({"s3": {"accessKeyId": {"name": "x", "key": "id"}}}), "Secret a"),
            (database, Some("a"), json!({"auth": {"name": "x", "namespace": "b"}}), "Secret b"),
            (database, Some("a"), json!({"users": ["b/x"]}), "Secret b"),
            (database, None, json!({"password": "x"}), "Secret a, Secret b"),
            (database, Some("a"), json!({"ref": {"kind": "Issuer", "name": "x"}}), "Secret a, Issuer a"),
            (database, Some("a"), json!({"selector": {"matchLabels": {"app": "x"}}, "name": "y"}), ""),
            ("Pod", Some("a"), json!({"containers": [{"name": "x", "image": "x"}]}), ""),
            ("Pod", Some("a"), json!({"volumes": [{"name": "x", "configMap": {"name": "x"}}]}), "ConfigMap a"),
            ("Pod", Some("a"), json!({"imagePullSecrets": [{"name": "x"}]}), "Secret a"),
            ("Pod", Some("a"), json!({"serviceAccountName": "x"}), "ServiceAccount a"),
            ("StatefulSet.apps", Some("a"), json!({"serviceName": "x"}), "Service a"),
            ("PersistentVolumeClaim", Some("a"), json!({"storageClassName": "x"}), "StorageClass "),
            ("StorageClass.storage.k8s.io", None, json!({"csi.io/node-secret-name": "x"}), "Secret a, Secret b"),
        ] {
            let body = json!({"metadata": {"name": "x"}, "spec": spec});
            let found = Candidates::new(&all).mentioned_by(&id(kind, namespace), &body);
            let show = |it: &&ObjectId| format!("{} {}", it.kind.kind, it.namespace.as_deref().unwrap_or_default());
            assert_eq!(Vec::from_iter(found.iter().map(show)).join(", "), expected, "{body}");
        }
    }
}
