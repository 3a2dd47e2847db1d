//! Gives each object of a template its address, its label, and a body that the server stores as it is sent.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::Inventory;
use super::desired::{Desired, DesiredObjects, DesiredRelease, HookUse, PerDesired};
use super::guards::empty_template;
use super::links::{Known, read_annotations};
use super::release::record::ReleaseKey;
use crate::diff;
use crate::kinds::cascade::cascades_on_delete;
use crate::kinds::{admission, rbac, secret, workload};
use crate::model::{
    Code, Discovery, FieldPath, Gvk, Hook, HookEvent, LAST_APPLIED, Manifest, ObjectId, PART_OF, Problem, Problems,
    ReleaseId, Rendered, Resource, Scalar, SecretFields, Secrets, SetId, Target, json,
};

/// A release that the template no longer has, as a revision knows it.
#[derive(Clone, Debug)]
pub struct DroppedRelease {
    pub id: ReleaseId,
    pub objects: BTreeSet<ObjectId>,
    pub delete_hooks: Vec<Manifest>,
}

impl DroppedRelease {
    /// The charts of `old` that have delete hooks, and that `new` lacks. `new` learns the secrets of those hooks.
    pub fn between(old: &Rendered, new: &mut Rendered) -> Vec<Self> {
        let mut dropped = Vec::new();
        for id in BTreeSet::from_iter(old.all().filter_map(|manifest| manifest.release.as_ref())) {
            let own = || old.all().filter(|manifest| manifest.release.as_ref() == Some(id));
            let delete_hooks = Vec::from_iter(own().filter(|it| it.is_delete_hook()).cloned());
            if !delete_hooks.is_empty() && new.releases.iter().all(|release| release.id != *id) {
                let objects =
                    old.manifests.iter().filter(|it| it.release.as_ref() == Some(id) && it.hook_to_run().is_none());
                dropped.push(Self { id: id.clone(), objects: objects.map(Manifest::id).collect(), delete_hooks });
            }
        }
        if !dropped.is_empty() {
            let own = std::mem::replace(&mut new.secrets, old.secrets.clone());
            new.secrets.add_all(&own);
        }
        dropped
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Sync,
    Rollback,
    Delete,
    Test,
}

/// What a sync applies.
pub fn resolve(rendered: Rendered, set: &SetId, discovery: &Discovery) -> Result<DesiredObjects, Problems> {
    resolve_dropping(rendered, Vec::new(), set, discovery)
}

/// What a sync applies, with the delete hooks of the releases that it drops.
pub fn resolve_dropping(
    rendered: Rendered,
    dropped: Vec<DroppedRelease>,
    set: &SetId,
    discovery: &Discovery,
) -> Result<DesiredObjects, Problems> {
    empty_template::check(&rendered)?;
    // Hooks that cannot be used any more must not block the sync. The plan warns that they are skipped.
    if !dropped.is_empty()
        && let Ok(desired) = resolve_for(Purpose::Sync, rendered.clone(), dropped, set, discovery)
    {
        return Ok(desired);
    }
    resolve_for(Purpose::Sync, rendered, Vec::new(), set, discovery)
}

pub fn resolve_rollback(rendered: Rendered, set: &SetId, discovery: &Discovery) -> Result<DesiredObjects, Problems> {
    empty_template::check(&rendered)?;
    resolve_for(Purpose::Rollback, rendered, Vec::new(), set, discovery)
}

/// What a delete applies.
pub fn resolve_delete_hooks(
    rendered: Rendered,
    set: &SetId,
    discovery: &Discovery,
) -> Result<DesiredObjects, Problems> {
    resolve_for(Purpose::Delete, rendered, Vec::new(), set, discovery)
}

pub fn resolve_tests(rendered: Rendered, set: &SetId, discovery: &Discovery) -> Result<DesiredObjects, Problems> {
    let mut tests = resolve_for(Purpose::Test, rendered, Vec::new(), set, discovery)?;
    tests.empty_inputs.clear();
    Ok(tests)
}

fn resolve_for(
    purpose: Purpose,
    rendered: Rendered,
    dropped: Vec<DroppedRelease>,
    set: &SetId,
    discovery: &Discovery,
) -> Result<DesiredObjects, Problems> {
    let mut all = DesiredObjects::default();
    all.releases = releases(&rendered);
    all.empty_inputs = rendered.empty_inputs();
    let Rendered { manifests, other_hooks, releases, needs, secrets, .. } = rendered;
    let mut ordinary = Vec::new();
    let mut hooks = Vec::new();
    let mut stored_hooks = Vec::new();
    for mut manifest in manifests.into_iter().chain(other_hooks) {
        if manifest.hook_to_run().is_some() {
            hooks.extend(uses(&manifest, purpose));
            record_secrets(&mut manifest.body, manifest.gvk.group_kind().is_secret(), &secrets);
            stored_hooks.push(manifest);
        } else if purpose == Purpose::Delete {
            if let Some(release) = all.releases.get_mut(&ReleaseKey::of(&manifest)) {
                release.dropped.get_or_insert_default().insert(manifest.id());
            }
        } else if purpose != Purpose::Test && !manifest.is_other_hook() {
            ordinary.push((manifest, None));
        }
    }
    for DroppedRelease { id, objects, delete_hooks } in dropped {
        hooks.extend(delete_hooks.iter().flat_map(|hook| uses(hook, Purpose::Delete)));
        let release = DesiredRelease { has_delete_hooks: true, dropped: Some(objects), ..DesiredRelease::default() };
        all.releases.insert(ReleaseKey::Chart(id), release);
    }
    let (manifests, hooks): (Vec<_>, Vec<_>) = ordinary.into_iter().chain(hooks).unzip();
    let addresses = targets(&manifests, &hooks, &needs, set, discovery)?;
    let ids = addresses.iter().map(|(target, _)| target.id.clone()).collect();
    // With only some of the objects, a dependency may well be missing.
    let known = if purpose == Purpose::Sync { Known::Everything } else { Known::SomeObjects };
    let annotated = read_annotations(&manifests, &ids, known)?;
    let label = set.label();
    let mut objects = PerDesired::new();
    for (((mut manifest, hook), (target, unknown_kind)), (mut annotations, links)) in
        manifests.into_iter().zip(hooks).zip(addresses).zip(annotated)
    {
        let mut wave = annotations.wave(&target.id.kind);
        match (hook, manifest.hook()) {
            (Some(HookUse { event, weight, .. }), _) if event.is_sync() => wave = wave.at(event, weight),
            (None, Some(Hook { events, .. })) if cascades_on_delete(&target.id.kind) => {
                annotations.create_only |= events.iter().all(|event| event.is_install() || event.is_rollback());
            }
            (None, Some(Hook { events, weight, .. })) => wave = events.first().map_or(wave, |it| wave.at(*it, weight)),
            _ => {}
        }
        manifest.body = as_sent(manifest.body, &target, &label, &secrets);
        let desired = Desired { hook, unknown_kind, links, wave, ..Desired::new(target, manifest, annotations) };
        if desired.is_hook() {
            all.releases.entry(desired.release_key()).or_default();
        }
        objects.push(desired);
    }
    all.put_objects(objects);
    all.rest = Rendered { other_hooks: stored_hooks, releases, needs, secrets, ..Rendered::default() };
    Ok(all)
}

/// A hook, once for each of its events that can happen. A rollback keeps those of a sync, for their digests.
fn uses(manifest: &Manifest, purpose: Purpose) -> Vec<(Manifest, Option<HookUse>)> {
    let Some(Hook { events, weight, cleanup, .. }) = manifest.hook_to_run() else { return Vec::new() };
    let can_happen = |event: &HookEvent| match purpose {
        Purpose::Sync => event.is_of_sync(),
        Purpose::Rollback => event.is_of_sync() || event.is_rollback(),
        Purpose::Delete => event.is_delete(),
        Purpose::Test => *event == HookEvent::Test,
    };
    let events = events.into_iter().filter(can_happen);
    events.map(|event| (manifest.clone(), Some(HookUse { event, weight, cleanup }))).collect()
}

/// Every chart, and the plain manifests if they have delete hooks.
fn releases(rendered: &Rendered) -> BTreeMap<ReleaseKey, DesiredRelease> {
    let mut releases: BTreeMap<_, DesiredRelease> = BTreeMap::new();
    for chart in &rendered.releases {
        releases.entry(ReleaseKey::Chart(chart.id.clone())).or_default().chart = Some(chart.clone());
    }
    for hook in rendered.all().filter(|manifest| manifest.is_delete_hook()) {
        releases.entry(ReleaseKey::of(hook)).or_default().has_delete_hooks = true;
    }
    releases
}

fn as_sent(mut body: Value, target: &Target, label: &str, secrets: &Secrets) -> Value {
    json::remove(&mut body, &["metadata", "annotations", LAST_APPLIED]);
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

/// The address of each object, and the error for a kind that a hook Job may yet install. The template's own CRDs go
/// before the cluster's, which they are about to replace.
fn targets(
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
        let message = format!("the API server of {} does not answer", wanted.group);
        let problem = manifest.problem(Code::ApiUnavailable, &FieldPath::of(&["apiVersion"]), message);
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
    let message = format!("unknown kind {wanted}: the cluster does not serve it");
    manifest.problem(Code::UnknownKind, &FieldPath::of(&[field]), message).hint(hint)
}
