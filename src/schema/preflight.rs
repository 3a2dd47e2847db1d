//! What every version of Kubernetes refuses. These checks are cheap, and run before any request.

use std::collections::HashMap;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;

use super::findings::{Findings, Wanted};
use crate::kinds::workload::pod_path;
use crate::model::kind::SERVICE;
use crate::model::{Code, FieldPath, GroupKind, Manifest, Problem, json};

/// `namespace` is that of the objects which name none.
pub fn preflight(manifests: &[Manifest], namespace: &str) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut seen = HashMap::with_capacity(manifests.len());
    for manifest in manifests {
        let kind = manifest.gvk.group_kind();
        let mut findings = Findings::new(manifest);
        strings(&mut findings, &["metadata", "labels"]);
        strings(&mut findings, &["metadata", "annotations"]);
        if kind.is_secret() {
            secret(&mut findings);
        }
        list_keys(&mut findings, &kind);
        problems.extend(findings.problems);
        let id = (kind, manifest.namespace.as_deref().unwrap_or(namespace), &manifest.name);
        let same_name: &mut Vec<&Manifest> = seen.entry(id).or_default();
        if let Some(first) = same_name.iter().rfind(|other| !may_share_a_name(other, manifest)) {
            problems.push(defined_twice(first, manifest));
        }
        same_name.push(manifest);
    }
    problems
}

/// Hooks take turns with each other, and with the other objects of their release.
fn may_share_a_name(a: &Manifest, b: &Manifest) -> bool {
    match (a.hook().is_some(), b.hook().is_some()) {
        (true, true) => a.release != b.release || a.body != b.body,
        (false, false) => false,
        _ => a.release == b.release,
    }
}

fn defined_twice(first: &Manifest, second: &Manifest) -> Problem {
    let name = FieldPath::of(&["metadata", "name"]);
    let first = first.locate(&name);
    let repeat = second.locate(&name);
    let hint = if first == repeat {
        "this file is read more than once: name it once, or with `forEach` put `item` in the name"
    } else {
        "remove or rename one; to change an object that comes from elsewhere, use a patch"
    };
    let message = format!("{} {} is defined twice: at {first} and at {repeat}", second.gvk.kind, second.name);
    Problem::new(Code::DuplicateObject, message).object(&second.id()).at(repeat).hint(hint)
}

/// Checks a map of strings, without quoting its values.
fn strings(findings: &mut Findings, keys: &[&str]) {
    let map = json::at(&findings.manifest.body, keys);
    if !map.is_object() && !map.is_null() {
        findings.wrong_type(&FieldPath::of(keys), Wanted::Map, map);
    }
    for (key, value) in json::entries(map).filter(|(_, value)| !value.is_string() && !value.is_null()) {
        findings.wrong_type(&FieldPath::of(keys).key(key), Wanted::String, value);
    }
}

/// The server would quote these values in its answer.
fn secret(findings: &mut Findings) {
    strings(findings, &["data"]);
    strings(findings, &["stringData"]);
    for (key, _) in json::entries(&findings.manifest.body["data"]).filter(|(_, value)| !is_base64(json::text(value))) {
        let path = FieldPath::of(&["data", key]);
        let hint = "put plain text under `stringData`, or encode it with `| b64encode`";
        findings.invalid(&path, format!("`{path}` is not base64"), Some(hint.into()));
    }
}

/// As Go reads it: with padding, and with line breaks anywhere.
fn is_base64(text: &str) -> bool {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));
    LENIENT.decode(text.replace(['\r', '\n'], "")).is_ok()
}

/// Server-side apply answers a duplicate key with a bare status 500.
fn list_keys(findings: &mut Findings, kind: &GroupKind) {
    let body = &findings.manifest.body;
    let tcp = Value::from("TCP");
    let mut check = |parent: &Value, path: &dyn Fn() -> FieldPath, list: &str, keys: &[&str]| {
        let default = |key: &str| (key == "protocol").then_some(&tcp);
        findings.duplicates(json::items(&parent[list]), &|| path().key(list), keys, &default);
    };
    if *kind == SERVICE {
        check(&body["spec"], &|| FieldPath::of(&["spec"]), "ports", &["port", "protocol"]);
    }
    let Some(keys) = pod_path(kind) else { return };
    let spec = &json::at(body, keys)["spec"];
    let spec_path = || FieldPath::of(keys).key("spec");
    check(spec, &spec_path, "volumes", &["name"]);
    for list in ["initContainers", "containers"] {
        check(spec, &spec_path, list, &["name"]);
        for (index, container) in json::items(&spec[list]).iter().enumerate() {
            let path = || spec_path().key(list).index(index);
            check(container, &path, "env", &["name"]);
            check(container, &path, "ports", &["containerPort", "protocol"]);
            check(container, &path, "volumeMounts", &["mountPath"]);
        }
    }
}
