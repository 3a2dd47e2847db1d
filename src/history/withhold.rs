//! Whoever may read the Secrets of the set's namespace may read its revisions, so those hold no secret from elsewhere.

use serde_json::{Value, json};

use crate::model::{Manifest, Rendered, Scalar, SecretFields, Secrets, SetId, Withheld, json};

pub fn from_objects(rendered: &mut Rendered, set: &SetId) {
    for manifest in rendered.manifests.iter_mut().chain(&mut rendered.other_hooks) {
        if manifest.namespace.as_ref().is_some_and(|name| !name.is_empty() && *name != set.namespace) {
            from_object(manifest);
        }
    }
    rendered.secrets = rendered.secrets.within(rendered.all().map(|manifest| &manifest.body));
}

fn from_object(manifest: &mut Manifest) {
    let record = SecretFields::of(&manifest.body);
    if manifest.withheld.is_some() {
        return;
    }
    if manifest.gvk.group_kind().is_secret() || record.has_secret_names() {
        let body = &manifest.body;
        let mut stub = json!({
            "apiVersion": body["apiVersion"],
            "kind": body["kind"],
            "metadata": {"name": manifest.name, "namespace": manifest.namespace},
        });
        for (key, value) in json::entries(&body["metadata"]["annotations"]).filter(|(key, _)| key.ends_with("/hook")) {
            json::set(&mut stub, &["metadata", "annotations", key], value.clone());
        }
        (manifest.body, manifest.withheld) = (stub, Some(Withheld::Everything));
    } else if !record.is_empty() {
        for path in record.fields_in(&manifest.body) {
            let is_name = ["metadata.name", "metadata.namespace"].contains(&path.to_string().as_str());
            if let Some(field) = path.get_mut(&mut manifest.body).filter(|_| !is_name) {
                *field = "".into();
            }
        }
        manifest.withheld = Some(Withheld::SecretFields);
    }
}

/// A variable that is not declared secret may still be the value of a Secret.
pub fn from_variable(value: &mut Value, secrets: &Secrets) {
    for scalar in Scalar::values_in(value) {
        let text = json::scalar_text(scalar).unwrap_or_default();
        let scrubbed = secrets.scrub(&text);
        if scrubbed != text {
            *scalar = scrubbed.into();
        }
    }
}
