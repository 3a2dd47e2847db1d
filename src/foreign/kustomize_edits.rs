//! How Argo CD and Flux change a folder's kustomization before they build it.

use std::path::Path;

use serde_json::Value;

use crate::model::{Problem, json};
use crate::template::tree::Tree;

/// An empty text leaves it as it is.
pub fn set(kustomization: &mut Value, key: &str, value: &Value) {
    if !json::text(value).is_empty() {
        kustomization[key] = value.clone();
    }
}

pub fn append(kustomization: &mut Value, list: &str, more: impl IntoIterator<Item = Value>) {
    let all = Vec::from_iter(json::items(&kustomization[list]).iter().cloned().chain(more));
    if !all.is_empty() {
        kustomization[list] = all.into();
    }
}

/// The entry takes the place of the one with its `name`.
pub fn replace_named(kustomization: &mut Value, list: &str, mut entry: Value) {
    if let Value::Object(fields) = &mut entry {
        fields.retain(|_, value| !value.is_null());
    }
    match json::items(&kustomization[list]).iter().position(|other| other["name"] == entry["name"]) {
        Some(index) => kustomization[list][index] = entry,
        None => append(kustomization, list, [entry]),
    }
}

/// Those of `options`, which has `components` and `ignoreMissingComponents`.
pub fn add_components(kustomization: &mut Value, options: &Value, tree: &Tree, folder: &Path) -> Result<(), Problem> {
    for component in json::items(&options["components"]) {
        let is_missing =
            options["ignoreMissingComponents"] == true && !tree.join(folder, json::text(component))?.exists();
        if !is_missing && !json::items(&kustomization["components"]).contains(component) {
            append(kustomization, "components", [component.clone()]);
        }
    }
    Ok(())
}
