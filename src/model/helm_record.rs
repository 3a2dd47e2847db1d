//! Helm's record of one revision of a release: a Secret that holds JSON, gzipped and in base64 once more.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::Deserialize;
use serde_json::{Value, json};

use super::limits::{Budget, Cost};
use super::{GroupKind, Live, ObjectId, Query, ReleaseId, Resource, json, kind};

/// Those of all the revisions of a release.
pub fn query(release: &ReleaseId) -> Query {
    Query::new(&Resource::secrets(), Some(&release.namespace)).labels(format!("owner=helm,name={}", release.name))
}

pub fn is_of(live: &Live, release: &ReleaseId) -> bool {
    live.id.kind.is_secret()
        && live.id.namespace.as_ref() == Some(&release.namespace)
        && (live.label("owner"), live.label("name")) == (Some("helm"), Some(&release.name))
}

pub fn revision(record: &Live) -> u32 {
    record.label("version").and_then(|version| version.parse().ok()).unwrap_or(1)
}

/// `None` if it is damaged, or unpacks to more than a command may read.
pub fn read(record: &Live) -> Option<Value> {
    let packed = STANDARD.decode(STANDARD.decode(json::text(&record.body()["data"]["release"])).ok()?).ok()?;
    let text = Budget::default().read_to_parse(GzDecoder::new(&packed[..])).ok()?.ok()?;
    serde_json::from_slice(&text).ok()
}

/// The objects of its manifest, with the namespaces that are written there.
pub fn objects(record: &Live) -> Option<Vec<ObjectId>> {
    let mut ids = Vec::new();
    let record = read(record)?;
    let manifest = record["manifest"].as_str()?;
    Budget::default().spend(Cost::of_text(manifest.as_bytes())).ok()?;
    for document in serde_yaml::Deserializer::from_str(manifest) {
        let object = Value::deserialize(document).ok()?;
        if let Some(name) = object["metadata"]["name"].as_str() {
            ids.push(ObjectId::new(GroupKind::of(&object), object["metadata"]["namespace"].as_str(), name));
        }
    }
    Some(ids)
}

/// The Secret for a release that is deployed. `content` has its `chart`, `config`, `manifest` and `hooks`.
///
/// With no `apply_method`, Helm 4 goes on with client-side patches, which no field manager can conflict with.
pub fn secret(release: &ReleaseId, revision: u32, time: jiff::Timestamp, content: &Value) -> Value {
    let ReleaseId { name, namespace } = release;
    let info = json!({"first_deployed": time, "last_deployed": time, "description": "Handed over by kubeplan", "status": "deployed"});
    let mut record = content.clone();
    for (key, value) in
        [("name", json!(name)), ("namespace", json!(namespace)), ("version", json!(revision)), ("info", info)]
    {
        json::set(&mut record, &[key], value);
    }
    let mut packed = GzEncoder::new(Vec::new(), Compression::best());
    // Nothing can fail in memory.
    let packed = packed.write_all(record.to_string().as_bytes()).and_then(|()| packed.finish()).unwrap_or_default();
    json!({
        "apiVersion": "v1",
        "kind": kind::SECRET.name,
        "type": "helm.sh/release.v1",
        "metadata": {
            "name": format!("sh.helm.release.v1.{name}.v{revision}"),
            "namespace": namespace,
            "labels": {"owner": "helm", "name": name, "status": "deployed", "version": revision.to_string()},
        },
        "data": {"release": STANDARD.encode(STANDARD.encode(packed))},
    })
}
