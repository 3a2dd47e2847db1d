//! Reads what `helm template` prints, or writes to a folder.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::contents::is_in_crds_folder;
use crate::model::limits::Budget;
use crate::model::{Hook, Manifest, PrintedObject, Resource, kind};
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

/// Each object with its text.
pub fn printed(output: &[u8]) -> Vec<PrintedObject> {
    let mut objects = Vec::new();
    for section in String::from_utf8_lossy(output).split("---\n# Source: ").skip(1) {
        let is_in_crds_folder = section.split_once('/').is_some_and(|(_, path)| is_in_crds_folder(path));
        let found = manifests(format!("#{section}").into());
        // A text with several objects is not that of any one.
        let text = if found.len() == 1 { format!("# Source: {}\n", section.trim_end()) } else { String::new() };
        objects.extend(found.into_iter().map(|manifest| PrintedObject {
            text: text.clone(),
            manifest,
            is_in_crds_folder,
        }));
    }
    objects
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

/// The objects of a rendering that is only looked at. Its mistakes are left out, and it is paid for when it is loaded.
pub fn manifests(output: Vec<u8>) -> Vec<Manifest> {
    let parsed = read::parse("", output, Quoting::Nothing, &Budget::default());
    let mut manifests = Vec::new();
    for (body, origin) in parsed.documents.into_iter().map(|document| document.split(&parsed.file)) {
        objects::flatten(body, &Value::Null, origin, &mut |found| manifests.extend(found.map(|found| found.0)));
    }
    manifests
}

/// For each object, its body among the `others` of another rendering, or null. Namesakes are paired in order. So is what
/// is then left of each kind, since a name may be random or made from a secret.
pub fn counterparts<'a>(objects: impl IntoIterator<Item = &'a Manifest>, mut others: Vec<Manifest>) -> Vec<Value> {
    let objects = Vec::from_iter(objects);
    let mut paired = vec![Value::Null; objects.len()];
    for by_name in [true, false] {
        let key = |it: &Manifest| {
            (it.gvk.group_kind(), by_name.then(|| it.id()), Hook::of(&it.body, true).map(|hook| hook.written))
        };
        let mut unpaired = HashMap::<_, VecDeque<_>>::new();
        for (index, other) in others.iter().enumerate().filter(|(_, other)| !other.body.is_null()) {
            unpaired.entry(key(other)).or_default().push_back(index);
        }
        for (object, body) in objects.iter().zip(&mut paired).filter(|(_, body)| body.is_null()) {
            if let Some(index) = unpaired.get_mut(&key(object)).and_then(VecDeque::pop_front) {
                *body = others[index].body.take();
            }
        }
    }
    paired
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

/// What Helm would have printed, from the `folder` of `--output-dir`. Its `log` has a line for each document that it
/// appended to a file.
///
/// Against a cluster, Helm checks every object that it prints: it runs discovery anew for each, asks whether it exists,
/// and refuses a kind that is not served yet. It does none of that for what it writes to a folder.
pub fn collect(folder: &Path, log: &[u8]) -> io::Result<Vec<u8>> {
    let log = String::from_utf8_lossy(log);
    let prefix = format!("wrote {}/", folder.display());
    let names: Vec<_> = log.lines().filter_map(|line| line.strip_prefix(&prefix)).collect();
    let last_mention: HashMap<_, _> = names.iter().enumerate().map(|(index, name)| (*name, index)).collect();
    let mut files = HashMap::new();
    for name in last_mention.keys() {
        files.insert(*name, fs::read(folder.join(name))?);
    }
    let mut unread: HashMap<_, _> = files.iter().map(|(name, bytes)| (*name, &bytes[..])).collect();
    let mut output = Vec::new();
    for (index, name) in names.into_iter().enumerate() {
        let rest = unread.entry(name).or_default();
        let next = format!("\n---\n# Source: {name}\n");
        let is_last = last_mention[name] == index;
        let end = if is_last { None } else { rest.windows(next.len()).position(|bytes| bytes == next.as_bytes()) };
        let (document, after) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
        output.extend(document);
        *rest = after;
    }
    Ok(output)
}
