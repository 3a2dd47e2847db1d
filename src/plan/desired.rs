//! A template's objects as they are sent: placed, labelled, and rid of what would never settle.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::annotations::{DEPENDS_ON, Policy, RESTART_ON};
use super::{Inventory, order};
use crate::diff;
use crate::kinds::workload;
use crate::model::{
    Code, Discovery, FieldPath, Gvk, Manifest, ObjectId, Origin, PART_OF, Problem, Problems, Resource, Secrets, SetId,
    Target, json,
};

#[derive(Clone, Debug)]
pub struct Desired {
    pub target: Target,
    pub body: Arc<Value>,
    pub(super) policy: Policy,
    pub(super) links: Links,
    pub(super) release: Option<String>,
    pub(super) unstable: Vec<String>,
    origin: Origin,
}

/// The objects that an annotation names, as places in the list of desired objects.
#[derive(Clone, Debug, Default)]
pub struct Links {
    pub depends_on: Vec<usize>,
    pub restart_on: Vec<usize>,
}

impl Desired {
    pub fn id(&self) -> &ObjectId {
        &self.target.id
    }

    /// Whether it has a `restart-on` annotation.
    pub fn restarts(&self) -> bool {
        !self.links.restart_on.is_empty()
    }

    /// Places a problem at one of the object's fields, or at the object for the empty path.
    pub fn locate(&self, problem: Problem, path: &FieldPath) -> Problem {
        problem.at(self.origin.locate(&path.resolve(&self.body)))
    }

    pub(super) fn problem(&self, message: impl Into<String>) -> Problem {
        self.locate(Problem::new(Code::Rejected, message), &FieldPath::root())
    }

    pub(super) fn manifest(&self) -> Manifest {
        Manifest {
            gvk: self.target.resource.gvk.clone(),
            name: self.id().name.clone(),
            namespace: self.id().namespace.clone(),
            body: (*self.body).clone(),
            origin: self.origin.clone(),
            release: self.release.clone(),
            unstable: self.unstable.clone(),
        }
    }
}

/// How far a name that no object bears can be trusted to be a mistake.
#[derive(Clone, Copy, PartialEq)]
enum Knowledge {
    Exact,
    /// Namespaces are guesses, so a name with one bearer is enough.
    Offline,
    /// It may also name an object that failed to load.
    Partial,
}

/// The mistakes in annotations that show without a cluster.
pub fn check_offline(manifests: &[Manifest], namespace: &str, all_loaded: bool) -> Vec<Problem> {
    let knowledge = if all_loaded { Knowledge::Offline } else { Knowledge::Partial };
    let id = |manifest: &Manifest| {
        ObjectId::new(manifest.gvk.group_kind(), manifest.namespace.as_deref().or(Some(namespace)), &manifest.name)
    };
    read_annotations(manifests, &manifests.iter().map(id).collect::<Vec<_>>(), knowledge).err().unwrap_or_default().0
}

pub fn resolve(
    manifests: Vec<Manifest>,
    set: &SetId,
    discovery: &Discovery,
    secrets: &Secrets,
) -> Result<Vec<Desired>, Problems> {
    let label = set.label();
    let targets = place(&manifests, set, discovery)?;
    let ids: Vec<_> = targets.iter().map(|target| target.id.clone()).collect();
    let annotated = read_annotations(&manifests, &ids, Knowledge::Exact)?;
    let desired = manifests.into_iter().zip(targets).zip(annotated).map(|((manifest, target), (policy, links))| {
        let body = Arc::new(normalise(manifest.body, &target, &label, secrets));
        Desired {
            target,
            body,
            policy,
            links,
            release: manifest.release,
            unstable: manifest.unstable,
            origin: manifest.origin,
        }
    });
    Ok(desired.collect())
}

/// The address of each object. The template's own CRDs go before the cluster's, which they are about to replace.
fn place(manifests: &[Manifest], set: &SetId, discovery: &Discovery) -> Result<Vec<Target>, Problems> {
    let crds = manifests.iter().filter(|manifest| manifest.gvk.group_kind().is_crd());
    let defined: Vec<_> = crds.flat_map(|crd| Resource::defined_by(&crd.body)).collect();
    let resources: HashMap<_, _> =
        discovery.resources.iter().chain(&defined).map(|resource| (&resource.gvk, resource)).collect();
    let (label, own) = (set.label(), [Inventory::parent(set).id, Inventory::lease(set).id]);
    let (mut targets, mut problems, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
    for manifest in manifests {
        let Some(resource) = resources.get(&manifest.gvk) else {
            problems.push(unknown_kind(manifest, discovery, &defined));
            continue;
        };
        let namespace = manifest.namespace.as_deref().filter(|name| !name.is_empty()).unwrap_or(&set.namespace);
        let target = Target::new(resource, Some(namespace), &manifest.name);
        let (id, root) = (&target.id, FieldPath::root());
        if let Some(first) = seen.insert(id.clone(), manifest) {
            let message = format!("{id} is defined twice; the first is at {}", first.locate(&root));
            problems.push(manifest.problem(Code::InvalidObject, &root, message).hint("remove or rename one of them"));
        } else if own.contains(id) {
            problems.push(
                manifest
                    .problem(Code::InvalidObject, &root, format!("{id} is kubeplan's own record of this set"))
                    .hint("rename it"),
            );
        } else if !resource.stored {
            let message = format!("the cluster does not store objects of kind {}", manifest.gvk);
            problems.push(manifest.problem(Code::InvalidObject, &root, message).hint("remove it from the template"));
        } else if manifest.body["metadata"]["labels"][PART_OF].as_str().is_some_and(|other| other != label) {
            let problem = manifest.problem(
                Code::InvalidObject,
                &FieldPath::of(&["metadata", "labels", PART_OF]),
                format!("{id} carries the label of another set"),
            );
            problems.push(problem.hint(format!("remove {PART_OF}: kubeplan sets it")));
        }
        targets.push(target);
    }
    Problems(problems).or(targets)
}

fn unknown_kind(manifest: &Manifest, discovery: &Discovery, defined: &[Arc<Resource>]) -> Problem {
    let wanted = &manifest.gvk;
    if discovery.stale_groups.contains(&wanted.group) {
        let problem = manifest.problem(
            Code::InvalidObject,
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
            Code::InvalidObject,
            &FieldPath::of(&[field]),
            format!("unknown kind {wanted}: the cluster does not serve it"),
        )
        .hint(hint)
}

fn read_annotations(
    manifests: &[Manifest],
    ids: &[ObjectId],
    knowledge: Knowledge,
) -> Result<Vec<(Policy, Links)>, Problems> {
    let directory = order::Directory::new(ids);
    let at = |key: &str| FieldPath::of(&["metadata", "annotations", key]);
    let (mut read, mut problems) = (Vec::new(), Vec::new());
    for (manifest, id) in manifests.iter().zip(ids) {
        let (policy, mistakes) = Policy::read(&id.kind, &manifest.body);
        problems.extend(
            mistakes.into_iter().map(|(key, message)| manifest.problem(Code::InvalidObject, &at(&key), message)),
        );
        if !policy.restart_on.is_empty() && workload::template_path(&manifest.body).is_none() {
            problems.push(manifest.problem(
                Code::InvalidObject,
                &at(RESTART_ON),
                format!("{id} has no Pod template to restart"),
            ));
        }
        let mut link = |key, named: &[ObjectId]| {
            let mut find = |other: &ObjectId| {
                let place = directory
                    .find(other, id)
                    .or_else(|| directory.only_bearer(other).filter(|_| knowledge != Knowledge::Exact));
                let problem = || {
                    manifest.problem(
                        Code::InvalidObject,
                        &at(key),
                        format!("{key} names {other}, which is not in the template"),
                    )
                };
                problems.extend(
                    (place.is_none() && knowledge != Knowledge::Partial)
                        .then(|| problem().hint("add it to the template, or correct the name")),
                );
                place
            };
            named.iter().filter_map(&mut find).collect()
        };
        let links = Links {
            depends_on: link(DEPENDS_ON, &policy.depends_on),
            restart_on: link(RESTART_ON, &policy.restart_on),
        };
        read.push((policy, links));
    }
    let edges: Vec<_> = read.iter().map(|(_, links)| [&links.depends_on[..], &links.restart_on].concat()).collect();
    if let Some(cycle) = order::cycle(&edges) {
        let names: Vec<_> = cycle.iter().chain(cycle.first()).map(|place| ids[*place].to_string()).collect();
        let problem = manifests[cycle[0]].problem(
            Code::InvalidObject,
            &at(DEPENDS_ON),
            format!("dependency cycle: {}", names.join(" -> ")),
        );
        problems.push(problem.hint("remove one of these dependencies"));
    }
    Problems(problems).or(read)
}

fn normalise(mut body: Value, target: &Target, label: &str, secrets: &Secrets) -> Value {
    json::remove(&mut body, &["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"]);
    diff::strip_bookkeeping(&mut body);
    json::remove(&mut body, &["metadata", "namespace"]);
    if let Some(namespace) = &target.id.namespace {
        json::set(&mut body, &["metadata", "namespace"], namespace.as_str().into());
    }
    if target.resource.has_status {
        json::remove(&mut body, &["status"]);
    }
    match target.id.kind.parts() {
        ("", "Secret") => fold_string_data(&mut body),
        // The controller that aggregates owns the rules.
        ("rbac.authorization.k8s.io", "ClusterRole") if body["aggregationRule"].is_object() => {
            json::remove(&mut body, &["rules"]);
        }
        ("admissionregistration.k8s.io" | "apiregistration.k8s.io" | "apiextensions.k8s.io", _) => {
            drop_ca_placeholders(&mut body)
        }
        _ => {}
    }
    if !target.id.kind.is_secret() {
        let fields = diff::secret_fields(&body, secrets);
        diff::record_fields(&mut body, fields);
    }
    json::set(&mut body, &["metadata", "labels", PART_OF], label.into());
    body
}

/// Nobody owns a key that was applied as `stringData`, so it could never be removed.
fn fold_string_data(secret: &mut Value) {
    let plain = json::remove(secret, &["stringData"]).unwrap_or_default();
    for (key, value) in json::entries(&plain) {
        json::set(
            secret,
            &["data", key],
            STANDARD.encode(json::scalar_text(value).unwrap_or_default().as_bytes()).into(),
        );
    }
}

/// An injector fills these in; applying the placeholder again would wipe the real certificate.
fn drop_ca_placeholders(body: &mut Value) {
    let webhooks = (0..json::items(&body["webhooks"]).len()).map(|place| format!("/webhooks/{place}/clientConfig"));
    for pointer in webhooks.chain(["/spec".into(), "/spec/conversion/webhook/clientConfig".into()]).collect::<Vec<_>>()
    {
        if let Some(holder) =
            body.pointer_mut(&pointer).filter(|holder| matches!(json::text(&holder["caBundle"]), "" | "Cg=="))
        {
            json::remove(holder, &["caBundle"]);
        }
    }
}
