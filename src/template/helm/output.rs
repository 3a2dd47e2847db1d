//! Reads what `helm template` prints.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::contents::is_in_crds_folder;
use crate::model::limits::Budget;
use crate::model::{Manifest, Resource, kind};
use crate::template::objects;
use crate::template::read::{self, Quoting};

pub type Kinds = BTreeSet<Arc<Resource>>;

/// The kinds that a chart's CRDs define.
#[derive(Clone, Default, PartialEq)]
pub struct Defined {
    pub in_crds_folder: Kinds,
    pub in_templates: Kinds,
}

impl Defined {
    pub fn by(output: &[u8]) -> Self {
        let mut defined = Self::default();
        for section in String::from_utf8_lossy(output).split("---\n# Source: ") {
            let (source, text) = section.split_once('\n').unwrap_or_default();
            let is_in_folder = source.split_once('/').is_some_and(|(_, path)| is_in_crds_folder(path));
            let kinds = if is_in_folder { &mut defined.in_crds_folder } else { &mut defined.in_templates };
            kinds.extend(kinds_defined_in(text));
        }
        defined
    }
}

pub fn kinds_defined_in(text: &str) -> Kinds {
    if !text.contains(kind::CRD.name) {
        return Kinds::new();
    }
    kinds_defined_by(manifests(text.into()).iter())
}

pub fn kinds_defined_by<'a>(manifests: impl Iterator<Item = &'a Manifest>) -> Kinds {
    // No sync brings the CRD of a test or of a delete hook.
    let is_synced = |manifest: &&Manifest| manifest.hook().is_none_or(|hook| hook.runs_on_sync());
    let crds = manifests.filter(|manifest| manifest.gvk.group_kind().is_crd()).filter(is_synced);
    crds.flat_map(|crd| Resource::defined_by(&crd.body)).collect()
}

/// The objects of a rendering that is only looked at. Its mistakes are left out.
pub fn manifests(output: Vec<u8>) -> Vec<Manifest> {
    let parsed = read::parse("", output, Quoting::Nothing, &Budget::default());
    let mut manifests = Vec::new();
    for (body, origin) in parsed.documents.into_iter().map(|document| document.split(&parsed.file)) {
        objects::flatten(body, &Value::Null, origin, &mut |found| manifests.extend(found.map(|found| found.0)));
    }
    manifests
}

/// Helm announces a chart that it pulled from a registry ahead of the manifests. Those lines are left blank.
pub fn without_prose(mut output: Vec<u8>) -> Vec<u8> {
    if output.starts_with(b"Pulled: ") {
        let end = output.windows(4).position(|bytes| bytes == b"\n---").unwrap_or(output.len());
        let lines = output[..end].iter().filter(|byte| **byte == b'\n').count();
        output.splice(..end, vec![b'\n'; lines]);
    }
    output
}
