//! Checks every object of a template against the schema that there is for it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::custom::check_custom;
use super::findings::Findings;
use super::{built_in, names, required};
use crate::model::words::did_you_mean;
use crate::model::{GroupKind, Manifest, Problem};

/// What the schemas at hand say of a template.
#[derive(Debug, Default)]
pub struct Verdict {
    pub problems: Vec<Problem>,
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
        required::check(&mut findings);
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
