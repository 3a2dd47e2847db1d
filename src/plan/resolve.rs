//! Gives each object of a template its address, its label, and a body that the server stores as it is sent.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::Inventory;
use super::desired::{Desired, DesiredObjects};
use super::guards::empty_template;
use super::links::{Known, read_annotations};
use crate::diff;
use crate::kinds::{admission, rbac, secret};
use crate::model::{
    Code, Discovery, FieldPath, Gvk, Manifest, PART_OF, Problem, Problems, Resource, Scalar, SecretFields, Secrets,
    SetId, Target, json,
};

pub fn resolve(
    manifests: Vec<Manifest>,
    set: &SetId,
    discovery: &Discovery,
    secrets: &Secrets,
) -> Result<DesiredObjects, Problems> {
    empty_template::check(&manifests)?;
    let label = set.label();
    let targets = targets(&manifests, set, discovery)?;
    let ids = targets.iter().map(|target| target.id.clone()).collect();
    let annotated = read_annotations(&manifests, &ids, Known::Everything)?;
    let desired =
        manifests.into_iter().zip(targets).zip(annotated).map(|((manifest, target), (annotations, links))| {
            let Manifest { body, release, unstable, origin, .. } = manifest;
            let body = Arc::new(as_sent(body, &target, &label, secrets));
            Desired { target, body, annotations, links, release: release.map(|id| id.name), unstable, origin }
        });
    Ok(DesiredObjects::new(desired.collect()))
}

/// The address of each object. The template's own CRDs go before the cluster's, which they are about to replace.
fn targets(manifests: &[Manifest], set: &SetId, discovery: &Discovery) -> Result<Vec<Target>, Problems> {
    let crds = manifests.iter().filter(|manifest| manifest.gvk.group_kind().is_crd());
    let defined: Vec<_> = crds.flat_map(|crd| Resource::defined_by(&crd.body)).collect();
    let resources: HashMap<_, _> =
        discovery.resources.iter().chain(&defined).map(|resource| (&resource.gvk, resource)).collect();
    let (label, reserved) = (set.label(), Inventory::own_objects(set));
    let (mut targets, mut problems, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
    for manifest in manifests {
        let Some(resource) = resources.get(&manifest.gvk) else {
            problems.push(unknown_kind(manifest, discovery, &defined));
            continue;
        };
        let namespace = manifest.namespace.as_deref().filter(|name| !name.is_empty()).unwrap_or(&set.namespace);
        let target = Target::new(resource, Some(namespace), &manifest.name);
        let (id, root) = (&target.id, FieldPath::root());
        let mut refuse = |code, path: &FieldPath, message: String, hint: &str| {
            problems.push(manifest.problem(code, path, message).object(id).hint(hint));
        };
        if let Some(first) = seen.insert(id.clone(), manifest) {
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
        targets.push(target);
    }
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
        return problem.hint("see `kubectl get apiservices`, and repair the one that is not available");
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
            ("kind", "see `kubectl api-resources`: this cluster's Kubernetes may be too old for it, or too new".into())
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

fn as_sent(mut body: Value, target: &Target, label: &str, secrets: &Secrets) -> Value {
    json::remove(&mut body, &["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"]);
    diff::strip_bookkeeping(&mut body);
    json::remove(&mut body, &["metadata", "namespace"]);
    if let Some(namespace) = &target.id.namespace {
        json::set(&mut body, &["metadata", "namespace"], namespace.as_str().into());
    }
    if target.resource.has_status {
        json::remove(&mut body, &["status"]);
    }
    let kind = &target.id.kind;
    if rbac::is_aggregated(kind, &body) {
        json::remove(&mut body, &["rules"]);
    }
    if admission::has_ca_bundles(kind) {
        admission::drop_ca_placeholders(&mut body);
    }
    record_secrets(&mut body, kind.is_secret(), secrets);
    if kind.is_secret() {
        secret::fold_string_data(&mut body);
    }
    json::set(&mut body, &["metadata", "labels", PART_OF], label.into());
    body
}

fn record_secrets(body: &mut Value, is_secret: bool, secrets: &Secrets) {
    let Some(places) = secrets.places(body) else { return };
    let mut scalars = Scalar::all_in(body);
    scalars.retain(|scalar| places.fields.contains_key(&scalar.field));
    if is_secret {
        // Its values are always masked, and its name never changes.
        scalars.retain(|scalar| !scalar.is_under("data") && !scalar.is_under("stringData"));
        scalars.retain(|scalar| !["metadata.name", "metadata.namespace"].contains(&scalar.field.as_str()));
    }
    let fields: Vec<_> = scalars.into_iter().map(|scalar| scalar.path).collect();
    SecretFields::write(body, &fields, &places.keys.keys().cloned().collect());
}
