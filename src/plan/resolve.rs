//! Gives each object of a template its address, its label, and a body that the server stores as it is sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::addresses::targets;
use super::annotations;
use super::desired::{Desired, DesiredObjects, DesiredRelease, HookUse, PerDesired};
use super::guards::empty_template;
use super::links::{Known, read_annotations};
use super::release_record::ReleaseKey;
use crate::diff;
use crate::kinds::cascade::cascades_on_delete;
use crate::kinds::{admission, rbac, secret};
use crate::model::{
    Discovery, Hook, HookEvent, Manifest, PART_OF, Problems, Rendered, Scalar, SecretFields, Secrets, SetId, Target,
    json,
};

/// What a sync applies.
pub fn resolve(rendered: Rendered, set: &SetId, discovery: &Discovery) -> Result<DesiredObjects, Problems> {
    empty_template::check(&rendered.manifests)?;
    resolve_for(|event| event.is_none_or(|event| !event.is_delete()), rendered, set, discovery)
}

/// What a delete applies.
pub fn resolve_delete_hooks(
    rendered: Rendered,
    set: &SetId,
    discovery: &Discovery,
) -> Result<DesiredObjects, Problems> {
    resolve_for(|event| event.is_some_and(HookEvent::is_delete), rendered, set, discovery)
}

/// `is_wanted` is given each event of each hook, and `None` for an ordinary object.
fn resolve_for(
    is_wanted: fn(Option<HookEvent>) -> bool,
    rendered: Rendered,
    set: &SetId,
    discovery: &Discovery,
) -> Result<DesiredObjects, Problems> {
    let (mut releases, empty_inputs, label) = (releases(&rendered), rendered.empty_inputs(), set.label());
    let Rendered { manifests, delete_hooks, needs, secrets, .. } = rendered;
    let (mut ordinary, mut hooks) = (Vec::new(), Vec::new());
    for manifest in manifests.into_iter().chain(delete_hooks) {
        match hook_to_run(&manifest) {
            Some(Hook { events, weight, cleanup, .. }) => {
                let events = events.into_iter().filter(|event| is_wanted(Some(*event)));
                hooks.extend(events.map(|event| (manifest.clone(), Some(HookUse { event, weight, cleanup }))));
            }
            None if is_wanted(None) && !manifest.is_only_for_deletes() => ordinary.push((manifest, None)),
            None => {}
        }
    }
    let (manifests, hooks): (Vec<_>, Vec<_>) = ordinary.into_iter().chain(hooks).unzip();
    let addresses = targets(&manifests, &hooks, &needs, set, discovery)?;
    let ids = addresses.iter().map(|(target, _)| target.id.clone()).collect();
    // With only some of the objects, a dependency may well be missing.
    let annotated =
        read_annotations(&manifests, &ids, if is_wanted(None) { Known::Everything } else { Known::SomeObjects })?;
    let mut objects = PerDesired::new();
    for (((manifest, hook), (target, unknown_kind)), (mut annotations, links)) in
        manifests.into_iter().zip(hooks).zip(addresses).zip(annotated)
    {
        let mut wave = annotations.wave(&target.id.kind);
        match (hook, manifest.hook()) {
            (Some(HookUse { event, weight, .. }), _) if event.is_sync() => wave = wave.at(event, weight),
            (None, Some(Hook { events, .. })) if cascades_on_delete(&target.id.kind) => {
                annotations.create_only |= events.iter().all(|event| event.is_install());
            }
            (None, Some(Hook { events, weight, .. })) => wave = events.first().map_or(wave, |it| wave.at(*it, weight)),
            _ => {}
        }
        let Manifest { body, release, include, unstable, origin, .. } = manifest;
        let body = Arc::new(as_sent(body, &target, &label, &secrets));
        let desired =
            Desired { target, body, hook, unknown_kind, annotations, links, wave, release, include, unstable, origin };
        if desired.is_hook() {
            releases.entry(desired.release_key()).or_default();
        }
        objects.push(desired);
    }
    let mut objects = DesiredObjects::new(objects);
    (objects.releases, objects.needs, objects.empty_inputs) = (releases, needs, empty_inputs);
    Ok(objects)
}

/// A Namespace or a CRD is an ordinary object even as a hook, since all else needs it and it is never run again. So is
/// a Job that says by `kubeplan.dev/run` when it runs.
fn hook_to_run(manifest: &Manifest) -> Option<Hook> {
    let is_ordinary = cascades_on_delete(&manifest.gvk.group_kind()) || annotations::has_run(&manifest.body);
    if is_ordinary { None } else { manifest.hook() }
}

/// Every chart, and the plain manifests if they have delete hooks.
fn releases(rendered: &Rendered) -> BTreeMap<ReleaseKey, DesiredRelease> {
    let mut releases: BTreeMap<_, DesiredRelease> = BTreeMap::new();
    for chart in &rendered.releases {
        releases.entry(ReleaseKey::Chart(chart.id.clone())).or_default().chart = Some(chart.clone());
    }
    for manifest in rendered.manifests.iter().chain(&rendered.delete_hooks) {
        if hook_to_run(manifest).is_some_and(|hook| hook.runs_on_delete()) {
            let key = manifest.release.clone().map_or(ReleaseKey::Manifests, ReleaseKey::Chart);
            releases.entry(key).or_default().has_delete_hooks = true;
        }
    }
    releases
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
