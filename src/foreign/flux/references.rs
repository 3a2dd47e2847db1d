//! What a Kustomization and a HelmRelease both refer to: other units, a cluster, ConfigMaps and Secrets.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::foreign::unit::{Resolution, UnitId};
use crate::model::json;
use crate::model::kind::{CONFIG_MAP, SECRET};
use crate::template::is_placeholder;

pub fn needs(spec: &Value, resolution: &Resolution) -> Vec<UnitId> {
    let kind = resolution.id.object.kind.to_ref();
    let id = |it: &Value| resolution.reference(kind, it["namespace"].as_str(), json::text(&it["name"]));
    json::items(&spec["dependsOn"]).iter().map(id).collect()
}

/// Another cluster is called after the object that has its kubeconfig.
pub fn cluster(spec: &Value, resolution: &Resolution) -> Option<String> {
    let name = json::children(&spec["kubeConfig"]).find_map(|reference| reference["name"].as_str());
    name.map(String::from).or(resolution.id.cluster.clone())
}

/// An entry of `substituteFrom` or `valuesFrom`.
pub fn holder(reference: &Value, resolution: &Resolution) -> UnitId {
    let kind = if reference["kind"] == CONFIG_MAP.name { CONFIG_MAP } else { SECRET };
    resolution.reference(kind, None, json::text(&reference["name"]))
}

/// So that a change to one of them touches the unit, even if it then turns out to be unknown.
pub fn look_up_all(references: &Value, resolution: &mut Resolution) {
    for reference in json::items(references) {
        resolution.look_up(&holder(reference, resolution));
    }
}

/// The texts of a ConfigMap, or those of a Secret, sealed. `None` if it is not in Git.
pub fn data(id: &UnitId, resolution: &mut Resolution) -> Option<BTreeMap<String, String>> {
    let object = resolution.look_up(id)?;
    let vault = resolution.vault;
    let mut data = BTreeMap::new();
    for map in ["data", "stringData"] {
        for (key, value) in json::entries(&object[map]) {
            let mut text = json::scalar_text(value).unwrap_or_default().into_owned();
            if id.object.kind.is_secret() {
                text = vault.open_text(&text);
                if map == "data" && !is_placeholder(&text) {
                    text = String::from_utf8_lossy(&STANDARD.decode(text.replace('\n', "")).unwrap_or_default()).into();
                }
                text = vault.seal_text(&text);
            }
            data.insert(key.clone(), text);
        }
    }
    Some(data)
}
