//! Finds the kind of each object of a template among those of the cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::Inventory;
use super::desired::HookUse;
use crate::kinds::workload;
use crate::model::{Code, Discovery, FieldPath, Gvk, Manifest, PART_OF, Problem, Problems, Resource, SetId, Target};

/// The address of each object, and the error for a kind that a hook Job may yet install. The template's own CRDs go
/// before the cluster's, which they are about to replace.
pub fn targets(
    manifests: &[Manifest],
    hooks: &[Option<HookUse>],
    needs: &BTreeMap<String, BTreeSet<String>>,
    set: &SetId,
    discovery: &Discovery,
) -> Result<Vec<(Target, Option<Problem>)>, Problems> {
    let crds = manifests.iter().filter(|manifest| manifest.gvk.group_kind().is_crd());
    let defined: Vec<_> = crds.flat_map(|crd| Resource::defined_by(&crd.body)).collect();
    let resources: HashMap<_, _> =
        discovery.resources.iter().chain(&defined).map(|resource| (&resource.gvk, resource)).collect();
    let label = set.label();
    let reserved = Inventory::own_objects(set);
    let mut targets = Vec::new();
    let mut problems = Vec::new();
    let mut seen = HashMap::new();
    let may_be_installed = |manifest: &Manifest| {
        let kind = manifest.gvk.group_kind();
        let needed = manifest.include.as_ref().and_then(|name| needs.get(name));
        let may_install = |(job, hook): (&Manifest, &Option<HookUse>)| {
            let is_needed = needed.zip(job.include.as_ref()).is_some_and(|(needed, name)| needed.contains(name));
            workload::can_complete(&job.gvk.group_kind())
                && hook.is_some_and(|hook| hook.event.is_sync() || job.release == manifest.release || is_needed)
        };
        !kind.is_built_in()
            && !resources.keys().any(|gvk| gvk.group_kind() == kind)
            && manifests.iter().zip(hooks).any(may_install)
    };
    for (manifest, hook) in manifests.iter().zip(hooks) {
        let (resource, unknown) = match resources.get(&manifest.gvk) {
            Some(&resource) => (resource.clone(), None),
            None => (Resource::unserved(&manifest.gvk), Some(unknown_kind(manifest, discovery, &defined))),
        };
        if let Some(problem) = &unknown
            && (problem.code != Code::UnknownKind || !may_be_installed(manifest))
        {
            problems.push(problem.clone());
            continue;
        }
        let namespace = manifest.namespace.as_deref().filter(|name| !name.is_empty()).unwrap_or(&set.namespace);
        let target = Target::new(&resource, Some(namespace), &manifest.name);
        let id = &target.id;
        let root = FieldPath::root();
        let mut refuse = |code, path: &FieldPath, message: String, hint: &str| {
            problems.push(manifest.problem(code, path, message).object(id).hint(hint));
        };
        if hook.is_none()
            && let Some(first) = seen.insert(id.clone(), manifest)
        {
            let message = format!("{id} is defined twice; the first is at {}", first.locate(&root));
            refuse(Code::DuplicateObject, &root, message, "remove or rename one of them");
        } else if reserved.contains(id) {
            let message = format!("{id} has the name of this set's own inventory and lock");
            refuse(Code::InvalidObject, &root, message, "rename it");
        } else if !resource.stored {
            let message = format!("the cluster does not store objects of kind {}", manifest.gvk);
            refuse(Code::InvalidObject, &root, message, "remove it from the template");
        } else if manifest.body["metadata"]["labels"][PART_OF].as_str().is_some_and(|other| other != label) {
            let message = format!("{id} carries the label of another set");
            let hint = format!("remove {PART_OF}: kubeplan sets it");
            refuse(Code::InvalidObject, &FieldPath::of(&["metadata", "labels", PART_OF]), message, &hint);
        }
        targets.push((target, unknown));
    }
    // A hook is here once for each of its events.
    problems.dedup();
    Problems(problems).or(targets)
}

fn unknown_kind(manifest: &Manifest, discovery: &Discovery, defined: &[Arc<Resource>]) -> Problem {
    let wanted = &manifest.gvk;
    if discovery.stale_groups.contains(&wanted.group) {
        let problem = manifest.problem(
            Code::ApiUnavailable,
            &FieldPath::of(&["apiVersion"]),
            format!("the API server of {} does not answer", wanted.group),
        );
        return problem.hint("repair its APIService, which is not available");
    }
    let distance = |gvk: &&Gvk| {
        (strsim::levenshtein(&gvk.kind.to_lowercase(), &wanted.kind.to_lowercase()), gvk.group != wanted.group)
    };
    let nearest = defined.iter().chain(&discovery.resources).map(|resource| &resource.gvk).min_by_key(distance);
    let (field, hint) = match nearest.filter(|gvk| distance(gvk).0 <= wanted.kind.len() / 4) {
        Some(gvk) if gvk.kind == wanted.kind => {
            ("apiVersion", format!("did you mean apiVersion {}?", gvk.api_version()))
        }
        Some(gvk) => ("kind", format!("did you mean {gvk}?")),
        None if wanted.group_kind().is_built_in() => {
            ("kind", "this cluster's Kubernetes may be too old for it, or too new".into())
        }
        None => ("kind", "add its CustomResourceDefinition to the template, or install that first".into()),
    };
    manifest
        .problem(
            Code::UnknownKind,
            &FieldPath::of(&[field]),
            format!("unknown kind {wanted}: the cluster does not serve it"),
        )
        .hint(hint)
}
