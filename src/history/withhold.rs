//! Whoever may read the Secrets of the set's namespace may read its revisions, so those hold no secret from elsewhere.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::kinds::workload;
use crate::model::secret_texts::{Search, SecretTexts};
use crate::model::{
    Change, MadeUpValues, Manifest, Rendered, Scalar, SecretFields, Secrets, SetId, Withheld, json, searchable,
};

/// `secrets` are all that the run knows.
pub fn from_objects(rendered: &mut Rendered, set: &SetId, secrets: &Secrets) {
    let before = made_up_by_object(rendered);
    for manifest in rendered.manifests.iter_mut().chain(&mut rendered.other_hooks) {
        if manifest.namespace.as_ref().is_some_and(|name| !name.is_empty() && *name != set.namespace) {
            from_object(manifest, secrets);
        }
    }
    from_made_up_values(rendered, &before);
    rendered.secrets = rendered.secrets.within(rendered.all().map(|manifest| &manifest.body));
}

/// The made-up values in each of the objects.
fn made_up_by_object(rendered: &Rendered) -> Vec<BTreeSet<String>> {
    let texts = rendered.releases.iter().flat_map(|it| &it.made_up_values.texts).cloned().collect();
    let all = MadeUpValues { texts, ..MadeUpValues::default() };
    if all.is_empty() {
        return Vec::new();
    }
    rendered.all().map(|manifest| all.within(&searchable(&manifest.body))).collect()
}

/// Leaves each release only those of its values that the stored objects have anyway.
fn from_made_up_values(rendered: &mut Rendered, before: &[BTreeSet<String>]) {
    let after = made_up_by_object(rendered);
    let mut releases = std::mem::take(&mut rendered.releases);
    for release in &mut releases {
        let values = &mut release.made_up_values;
        let mut own = BTreeSet::new();
        for ((manifest, before), after) in rendered.all().zip(before).zip(&after) {
            if manifest.release.as_ref() == Some(&release.id) {
                own.extend(before);
                if before != after && !workload::can_complete(&manifest.gvk.group_kind()) {
                    values.withheld.insert(manifest.id());
                }
            }
        }
        values.texts.retain(|text| own.contains(text) && after.iter().any(|stored| stored.contains(text)));
    }
    rendered.releases = releases;
}

fn from_object(manifest: &mut Manifest, secrets: &Secrets) {
    let record = SecretFields::of(&manifest.body);
    // A rollback may have filled the fields in again.
    if manifest.withheld != Some(Withheld::Everything) && !record.is_empty() {
        for path in record.fields_in(&manifest.body) {
            if !is_name(&path.to_string())
                && let Some(field) = path.get_mut(&mut manifest.body)
            {
                *field = "".into();
            }
        }
        manifest.withheld = Some(Withheld::SecretFields);
    }
    let body = &manifest.body;
    if manifest.gvk.group_kind().is_secret() || record.has_secret_names() || holds_variable(body, secrets) {
        let mut stub = json!({
            "apiVersion": body["apiVersion"],
            "kind": body["kind"],
            "metadata": {"name": manifest.name, "namespace": manifest.namespace},
        });
        for (key, value) in json::entries(&body["metadata"]["annotations"]).filter(|(key, _)| key.ends_with("/hook")) {
            json::set(&mut stub, &["metadata", "annotations", key], value.clone());
        }
        manifest.body = stub;
        manifest.withheld = Some(Withheld::Everything);
    }
}

/// A diff masks only the fields that are known to be secret.
pub fn from_change(change: &mut Change, set: &SetId, secrets: &Secrets) {
    if secrets.has_variables() && change.id.namespace.as_ref().is_some_and(|name| *name != set.namespace) {
        change.delta.take_if(|delta| holds_variable(&serde_json::to_value(&*delta).unwrap_or_default(), secrets));
    }
}

/// A body that was taken from the cluster may hold a secret where its annotation lists none.
fn holds_variable(body: &Value, secrets: &Secrets) -> bool {
    let is_secret = |text: &str| secrets.holds_variable(text, Search::Certain);
    secrets.has_variables()
        && (json::keys(body).into_iter().any(is_secret)
            || Scalar::all_in(body).iter().any(|scalar| !is_name(&scalar.field) && is_secret(&scalar.text)))
}

fn is_name(field: &str) -> bool {
    ["metadata.name", "metadata.namespace"].contains(&field)
}

/// A variable that is not declared secret may still be the value of a Secret, or a part of one.
pub fn from_variable(value: &mut Value, secrets: &Secrets) {
    for scalar in Scalar::values_in(value) {
        let text = json::scalar_text(scalar).unwrap_or_default();
        let mut own = SecretTexts::default();
        own.add(&text);
        let is_in_secret = secrets.values().any(|value| !own.find(value, Search::Possible).is_empty());
        let scrubbed = if is_in_secret { Secrets::MASK.into() } else { secrets.scrub(&text) };
        if scrubbed != text {
            *scalar = scrubbed.into();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::FieldPath;

    #[test]
    fn an_object_with_a_secret_that_nothing_marks_is_withheld() {
        let mut secrets = Secrets::default();
        secrets.add_variable("hunter2");
        for (data, expected) in [
            (json!({"url": "u:hunter2@h"}), Some(Withheld::Everything)),
            (json!({"hunter2": "x"}), Some(Withheld::Everything)),
            (json!({"url": "u@h"}), None),
        ] {
            let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": data});
            let mut manifest = Manifest::from_json(body);
            from_object(&mut manifest, &secrets);
            assert_eq!((manifest.withheld, manifest.body.to_string().contains("hunter2")), (expected, false));
        }
    }

    #[test]
    fn fields_that_a_rollback_has_filled_in_are_withheld_again() {
        let mut body = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "pw": "hunter2"});
        SecretFields::write(&mut body, &[FieldPath::of(&["pw"])], &BTreeSet::new());
        let mut manifest = Manifest { withheld: Some(Withheld::SecretFields), ..Manifest::from_json(body) };
        from_object(&mut manifest, &Secrets::default());
        assert_eq!((manifest.withheld, &manifest.body["pw"]), (Some(Withheld::SecretFields), &json!("")));
    }
}
