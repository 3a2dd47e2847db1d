//! What a Helm release leaves behind when its objects are adopted.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::Value;

use crate::model::words::shell_word;
use crate::model::{Code, GroupKind, Live, ObjectId, Problem, Query, Resource, json};
use crate::plan::{Answers, Halt, Inputs, Question};

const LARGEST_RECORD: u64 = 256 << 20;

/// A release, and where its records may be.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct HelmRecord<'a> {
    pub release: &'a str,
    pub namespace: &'a str,
    /// Flux stores them beside its HelmRelease.
    pub flux_namespace: Option<&'a str>,
}

pub fn leftovers(record: &HelmRecord, inputs: Inputs, answers: &Answers) -> Result<Problem, Halt> {
    let HelmRecord { release, namespace, flux_namespace } = *record;
    let desired = inputs.desired();
    let selector = format!("owner=helm,name={release}");
    let mut records: &[Live] = &[];
    for place in flux_namespace.into_iter().chain([namespace]) {
        let query = Query::new(&Resource::secrets(), Some(place)).labels(format!("{selector},status!=superseded"));
        records = answers.many(Question::List(query))?.unwrap_or_default();
        if !records.is_empty() {
            break;
        }
    }
    let stored_in = records.first().and_then(|record| record.id.namespace.as_deref()).unwrap_or(namespace);
    let newest =
        records.iter().max_by_key(|record| record.label("version").and_then(|version| version.parse::<u64>().ok()));
    let is_adopted = |id: &ObjectId| {
        let here = |other: &ObjectId| {
            other.namespace.as_ref().is_none_or(|other| other == id.namespace.as_deref().unwrap_or(namespace))
        };
        desired
            .iter()
            .map(|desired| desired.id())
            .any(|other| other.kind == id.kind && other.name == id.name && here(other))
    };
    let left = newest
        .and_then(objects)
        .map(|ids| ids.iter().filter(|id| !is_adopted(id)).map(ToString::to_string).collect::<Vec<_>>());
    let left = match left {
        Some(left) if left.is_empty() => "it leaves no object behind".into(),
        Some(left) => format!("it leaves behind, outside this set: {}", left.join(", ")),
        None => "its record could not be read, so it may leave objects behind".to_owned(),
    };
    let message = format!(
        "Helm still has a record of release {namespace}/{release}, and `helm uninstall` would delete the adopted objects; {left}"
    );
    let command = format!("kubectl delete secret -n {} -l {}", shell_word(stored_in), shell_word(&selector));
    let command = inputs.kube_context().command(&command);
    Ok(Problem::new(Code::HelmReleaseRemains, message)
        .hint(format!("after the sync, drop the record alone with: {command}")))
}

/// A record is JSON, gzipped, and base64-encoded once by Helm and once as Secret data.
fn objects(record: &Live) -> Option<Vec<ObjectId>> {
    let packed = STANDARD.decode(STANDARD.decode(json::text(&record.body()["data"]["release"])).ok()?).ok()?;
    let mut text = Vec::new();
    flate2::read::GzDecoder::new(&packed[..]).take(LARGEST_RECORD).read_to_end(&mut text).ok()?;
    let release: Value = serde_json::from_slice(&text).ok()?;
    let mut ids = Vec::new();
    for document in serde_yaml::Deserializer::from_str(release["manifest"].as_str()?) {
        let object = Value::deserialize(document).ok()?;
        if let Some(name) = object["metadata"]["name"].as_str() {
            let kind = GroupKind::of(&object);
            ids.push(ObjectId::new(kind, object["metadata"]["namespace"].as_str(), name));
        }
    }
    Some(ids)
}
