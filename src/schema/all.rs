//! Checks every object of a template against the schema that there is for it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::check::Check;
use super::findings::Findings;
use super::{built_in, deprecated};
use crate::kinds::workload::pod_path;
use crate::model::kind::{
    API_EXTENSIONS, APPS, AUTOSCALING, BATCH, CONFIG_MAP, CORE, CRON_JOB, EVENT, IP_ADDRESS, JOB, NAMESPACE,
    NETWORKING, SECRET, SERVICE, STATEFUL_SET,
};
use crate::model::words::{did_you_mean, quoted};
use crate::model::{FieldPath, GroupKind, KindRef, Manifest, Naming, Problem, json};

/// What the schemas at hand say of a template.
#[derive(Debug, Default)]
pub struct Verdict {
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// The kinds that there is no schema for. Only the metadata of their objects was checked.
    pub unchecked: BTreeSet<GroupKind>,
}

/// Checks names and labels, built-in kinds against Kubernetes' schemas, and custom ones against the CRDs among them,
/// or else among `other_crds`.
pub fn check_all(manifests: &[Manifest], other_crds: &[Arc<Value>], is_fully_loaded: bool) -> Verdict {
    let crds = manifests.iter().filter(|manifest| manifest.gvk.group_kind().is_crd()).map(|crd| &crd.body);
    let crds: HashMap<_, _> =
        other_crds.iter().map(|crd| &**crd).chain(crds).map(|crd| (GroupKind::defined_by(crd), crd)).collect();
    let mut verdict = Verdict::default();
    for manifest in manifests {
        let kind = manifest.gvk.group_kind();
        let mut findings = Findings { excuses_nulls: !is_fully_loaded, ..Findings::new(manifest) };
        check_names(&mut findings);
        check_required(&mut findings);
        verdict.warnings.extend(deprecated::check(manifest, crds.get(&kind).copied()));
        if !(kind.is_built_in() && built_in::check(&mut findings)) {
            built_in::check_metadata(&mut findings);
            let siblings = crds.keys().filter(|known| known.group == kind.group).map(|known| known.kind.as_str());
            // Only a wrong case is surely a typo: kinds of one group often differ by a letter or two.
            let misspelt = did_you_mean(&kind.kind, siblings.filter(|known| known.eq_ignore_ascii_case(&kind.kind)));
            match (crds.get(&kind), misspelt) {
                (Some(crd), _) => findings.problems.extend(check_custom(manifest, crd)),
                (None, Some(hint)) => findings.unknown_kind("kind", "unknown kind".into(), Some(hint)),
                (None, None) => {
                    verdict.unchecked.insert(kind);
                }
            }
        }
        verdict.problems.extend(findings.problems);
    }
    verdict
}

/// Fields that the server requires only sometimes, or for which it takes no empty value. The schemas have the rest.
fn check_required(findings: &mut Findings) {
    let kind = findings.manifest.gvk.group_kind();
    let body = &findings.manifest.body;
    let spec = &body["spec"];
    let needs_ports = kind == SERVICE
        && spec["type"] != "ExternalName"
        && spec["clusterIP"] != "None"
        && spec["clusterIPs"][0] != "None";
    let has_no_ports = spec["ports"].is_null() || spec["ports"].as_array().is_some_and(Vec::is_empty);
    if needs_ports && spec.is_object() && has_no_ports {
        findings.missing_field(&FieldPath::of(&["spec"]), "ports");
    }
    let Some(pod) = pod_path(&kind) else { return };
    let path = FieldPath::of(pod).key("spec");
    let spec = &json::at(body, pod)["spec"];
    if matches!(kind.to_ref(), JOB | CRON_JOB) && spec.is_object() && spec["restartPolicy"].is_null() {
        findings.missing_field(&path, "restartPolicy");
    }
    for list in ["initContainers", "containers"] {
        for (index, _) in json::items(&spec[list]).iter().enumerate().filter(|(_, container)| container["image"] == "")
        {
            findings.missing_field(&path.key(list).index(index), "image");
        }
    }
}

/// What is wrong with a custom resource, according to its CustomResourceDefinition.
pub fn check_custom(manifest: &Manifest, crd: &Value) -> Vec<Problem> {
    let mut findings = Findings::new(manifest);
    let served = json::items(&crd["spec"]["versions"]).iter().filter(|version| version["served"] == true);
    match served.clone().find(|version| version["name"] == *manifest.gvk.version) {
        Some(version) => {
            let mut skipped = vec!["apiVersion", "kind", "metadata"];
            if version["subresources"]["status"].is_object() {
                skipped.push("status");
            }
            Check::new(&mut findings, &Value::Null).object(&version["schema"]["openAPIV3Schema"], &skipped);
        }
        None => {
            let names: Vec<_> = served.map(|version| json::text(&version["name"])).collect();
            let hint = (!names.is_empty()).then(|| format!("it serves {}", names.join(", ")));
            let message = format!("its CustomResourceDefinition does not serve version {}", manifest.gvk.version);
            findings.unknown_kind("apiVersion", message, hint);
        }
    }
    findings.problems
}

/// The fields of a live instance whose values break a rule of `schema`.
pub fn invalid_fields(instance: &Value, schema: &Value) -> BTreeSet<String> {
    let manifest = Manifest::without_source(instance.clone());
    let mut findings = Findings::new(&manifest);
    Check::new(&mut findings, &Value::Null).object(schema, &["apiVersion", "kind", "metadata", "status"]);
    findings.invalid_fields.iter().map(FieldPath::for_any_item).collect()
}

/// The rule for the names of a kind, where it is known.
fn naming_of(manifest: &Manifest) -> Option<Naming> {
    let kind = manifest.gvk.group_kind();
    match kind.to_ref() {
        NAMESPACE | SERVICE | STATEFUL_SET => Some(Naming::Label),
        EVENT | IP_ADDRESS => None,
        KindRef { group: CORE | APPS | BATCH | AUTOSCALING | NETWORKING | API_EXTENSIONS, .. } => {
            Some(Naming::Subdomain)
        }
        _ if kind.is_built_in() => None,
        _ => Some(Naming::Subdomain),
    }
}

/// Checks the names of an object, and its labels wherever it has them.
fn check_names(findings: &mut Findings) {
    let manifest = findings.manifest;
    let mut require = |naming: Naming, text: &str, path: FieldPath, what: &str| {
        if !naming.allows(text) {
            findings.invalid(&path, format!("{} is not a valid {what}", quoted(text)), Some(naming.rule().into()));
        }
    };
    if let Some(naming) = naming_of(manifest) {
        require(naming, &manifest.name, FieldPath::of(&["metadata", "name"]), "name");
    }
    if let Some(namespace) = &manifest.namespace {
        require(Naming::Label, namespace, FieldPath::of(&["metadata", "namespace"]), "namespace");
    }
    let kind = manifest.gvk.group_kind();
    let entries = |path: &FieldPath| path.get(&manifest.body).into_iter().flat_map(json::entries);
    let pod = pod_path(&kind);
    let mut labels = vec![FieldPath::of(&["metadata", "labels"])];
    let mut annotations = vec![FieldPath::of(&["metadata", "annotations"])];
    if let Some(pod) = pod.map(FieldPath::of) {
        labels.extend([pod.key("metadata").key("labels"), FieldPath::of(&["spec", "selector", "matchLabels"])]);
        annotations.push(pod.key("metadata").key("annotations"));
        for list in ["containers", "initContainers", "volumes"].map(|key| pod.key("spec").key(key)) {
            for (index, item) in json::items(list.get(&manifest.body).unwrap_or(&Value::Null)).iter().enumerate() {
                let Some(name) = item["name"].as_str() else { continue };
                require(Naming::Label, name, list.index(index).key("name"), "name");
            }
        }
    }
    if kind == SERVICE {
        labels.push(FieldPath::of(&["spec", "selector"]));
    }
    for path in &labels {
        for (key, value) in entries(path) {
            require(Naming::LabelKey, key, path.key(key), "label key");
            require(Naming::LabelValue, json::text(value), path.key(key), "label value");
        }
    }
    for path in &annotations {
        for (key, _) in entries(path) {
            require(Naming::LabelKey, &key.to_lowercase(), path.key(key), "annotation key");
        }
    }
    if matches!(kind.to_ref(), CONFIG_MAP | SECRET) {
        for path in ["data", "stringData", "binaryData"].map(|key| FieldPath::of(&[key])) {
            for (key, _) in entries(&path) {
                require(Naming::DataKey, key, path.key(key), "key");
            }
        }
    }
}
