//! Checks every object of a template against the schema that there is for it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::check::Check;
use super::findings::Findings;
use super::{built_in, deprecated, names};
use crate::kinds::crd;
use crate::kinds::workload::pod_path;
use crate::model::kind::{CRON_JOB, JOB, SERVICE};
use crate::model::words::did_you_mean;
use crate::model::{FieldPath, GroupKind, Manifest, Problem, json};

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
        names::check(&mut findings);
        check_required(&mut findings);
        verdict.warnings.extend(deprecated::check(manifest, crds.get(&kind).copied()));
        let is_checked = kind.is_built_in() && built_in::check(&mut findings);
        if !is_checked {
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
        for (index, container) in json::items(&spec[list]).iter().enumerate() {
            if container["image"] == "" {
                findings.missing_field(&path.key(list).index(index), "image");
            }
        }
    }
}

/// What is wrong with a custom resource, according to its CustomResourceDefinition.
pub fn check_custom(manifest: &Manifest, crd: &Value) -> Vec<Problem> {
    let mut findings = Findings::new(manifest);
    let served = crd::versions(crd).iter().filter(|version| version["served"] == true);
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
