//! The kinds that a cluster must serve for a template to work on it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::model::kind::CRD;
use crate::model::{Completeness, Discovery, GroupKind, Gvk, Manifest, Resource};
use crate::schema;

/// Kubernetes' own kinds, those of the CRDs among `manifests`, and a guess at the rest.
pub fn discovery(manifests: &[&Manifest]) -> Discovery {
    let mut resources: Vec<_> = schema::resources().map(Arc::new).collect();
    resources.extend(crds(manifests).flat_map(Resource::defined_by));
    for manifest in manifests {
        if resources.iter().all(|resource| resource.gvk != manifest.gvk) {
            let sibling = resources.iter().find(|it| it.gvk.group_kind() == manifest.gvk.group_kind());
            let like = sibling.map_or_else(|| guess(&manifest.gvk), |sibling| (**sibling).clone());
            resources.push(Resource { gvk: manifest.gvk.clone(), ..like }.into());
        }
    }
    let groups = resources.iter().map(|resource| resource.gvk.group.clone()).collect();
    Discovery { resources, groups, completeness: Completeness::AllKinds, ..Discovery::default() }
}

/// The custom kinds among `manifests` whose CRD is not.
pub fn without_definition(manifests: &[&Manifest]) -> BTreeSet<Gvk> {
    let defined: BTreeSet<_> = crds(manifests).map(GroupKind::defined_by).collect();
    let is_missing = |gvk: &Gvk| !gvk.group_kind().is_built_in() && !defined.contains(&gvk.group_kind());
    manifests.iter().map(|manifest| manifest.gvk.clone()).filter(is_missing).collect()
}

/// CRDs that accept any object of these kinds.
pub fn stand_in_crds(kinds: &BTreeSet<Gvk>) -> Vec<Value> {
    let mut versions = BTreeMap::<_, Vec<_>>::new();
    for gvk in kinds {
        versions.entry(gvk.group_kind()).or_default().push(gvk);
    }
    let crd = |versions: Vec<&Gvk>| {
        let resource = guess(versions[0]);
        let version = |gvk: &&Gvk| {
            let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
            let storage = **gvk == resource.gvk;
            json!({"name": gvk.version, "served": true, "storage": storage, "schema": schema, "subresources": {"status": {}}})
        };
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": CRD.name,
            "metadata": {"name": resource.crd_name(), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
            "spec": {
                "group": resource.gvk.group,
                "names": {"kind": resource.gvk.kind, "plural": resource.plural},
                "scope": if resource.namespaced { "Namespaced" } else { "Cluster" },
                "versions": Vec::from_iter(versions.iter().map(version)),
            },
        })
    };
    versions.into_values().map(crd).collect()
}

fn crds<'a>(manifests: &[&'a Manifest]) -> impl Iterator<Item = &'a Value> {
    manifests.iter().filter(|manifest| manifest.gvk.group_kind().is_crd()).map(|crd| &crd.body)
}

/// By convention, a `ClusterIssuer` has no namespace, and a `Cluster` has one.
fn guess(gvk: &Gvk) -> Resource {
    let namespaced = gvk.kind.strip_prefix("Cluster").is_none_or(str::is_empty);
    Resource { gvk: gvk.clone(), plural: gvk.kind.to_lowercase() + "s", namespaced, has_status: true, stored: true }
}
