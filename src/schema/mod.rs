//! Checks objects against schemas, with no cluster.

mod built_in;
mod check;
mod names;
mod preflight;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

pub use built_in::kubernetes_version;
pub use preflight::preflight;
use serde_json::Value;

use self::check::Check;
use crate::model::words::did_you_mean;
use crate::model::{Code, FieldPath, GroupKind, Manifest, Problem, json};

/// What the schemas at hand say of a template.
#[derive(Debug, Default)]
pub struct Verdict {
    pub problems: Vec<Problem>,
    /// The kinds that there is no schema for. Only the metadata of their objects was checked.
    pub unchecked: BTreeSet<GroupKind>,
}

/// Checks names and labels, built-in kinds against Kubernetes' schemas, and custom ones against the CRDs among them.
pub fn check_all(manifests: &[Manifest]) -> Verdict {
    let crds = manifests.iter().filter(|manifest| manifest.gvk.group_kind().is_crd()).map(|crd| &crd.body);
    let crds: HashMap<_, _> = crds.map(|crd| (GroupKind::defined_by(crd), crd)).collect();
    let mut verdict = Verdict::default();
    for manifest in manifests {
        let kind = manifest.gvk.group_kind();
        let mut findings = Findings::new(manifest);
        names::check(&mut findings);
        if !(kind.is_built_in() && built_in::check(&mut findings)) {
            built_in::check_metadata(&mut findings);
            let siblings = crds.keys().filter(|known| known.group == kind.group).map(|known| known.kind.as_str());
            // Only a slip of case is certain: kinds of one group often differ by a letter or two.
            let misspelt = did_you_mean(&kind.kind, siblings.filter(|known| known.eq_ignore_ascii_case(&kind.kind)));
            match (crds.get(&kind), misspelt) {
                (Some(crd), _) => findings.problems.extend(check_custom(manifest, crd)),
                (None, Some(hint)) => findings.add(&FieldPath::of(&["kind"]), "unknown kind".into(), Some(hint)),
                (None, None) => drop(verdict.unchecked.insert(kind)),
            }
        }
        verdict.problems.extend(findings.problems);
    }
    verdict
}

/// What is wrong with a custom resource, according to its CustomResourceDefinition.
pub fn check_custom(manifest: &Manifest, crd: &Value) -> Vec<Problem> {
    let mut findings = Findings::new(manifest);
    let served = json::items(&crd["spec"]["versions"]).iter().filter(|version| version["served"] == true);
    match served.clone().find(|version| version["name"] == *manifest.gvk.version) {
        Some(version) => {
            let status = version["subresources"]["status"].is_object().then_some("status");
            let skipped: Vec<_> = ["apiVersion", "kind", "metadata"].into_iter().chain(status).collect();
            Check::new(&mut findings, &Value::Null).object(&version["schema"]["openAPIV3Schema"], &skipped);
        }
        None => {
            let names: Vec<_> = served.map(|version| json::text(&version["name"])).collect();
            let hint = (!names.is_empty()).then(|| format!("it serves {}", names.join(", ")));
            let message = format!("its CustomResourceDefinition does not serve version {}", manifest.gvk.version);
            findings.add(&FieldPath::of(&["apiVersion"]), message, hint);
        }
    }
    findings.problems
}

/// The problems of one object.
struct Findings<'a> {
    manifest: &'a Manifest,
    problems: Vec<Problem>,
}

impl<'a> Findings<'a> {
    fn new(manifest: &'a Manifest) -> Self {
        Self { manifest, problems: Vec::new() }
    }

    fn add(&mut self, path: &FieldPath, message: String, hint: Option<String>) {
        let message = format!("{} {}: {message}", self.manifest.gvk.kind, self.manifest.name);
        self.problems.push(Problem { hint, ..self.manifest.problem(Code::InvalidObject, path, message) });
    }
}
