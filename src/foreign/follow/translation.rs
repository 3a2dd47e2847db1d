//! How a controller applies the objects that both versions of a unit have.

use std::collections::{BTreeMap, BTreeSet};

use super::members::Member;
use super::walk::Node;
use crate::foreign::unit::{UnitId, UnitKind, is_in_crds_folder};
use crate::model::words::some_of;
use crate::model::{ALLOW_CIPHERTEXT, Manifest, ObjectId, Rendered, SECRET_FIELDS, json};
use crate::plan;

const HELM_HOOK: &str = "helm.sh/hook";
const FLUX_SSA: &str = "kustomize.toolkit.fluxcd.io/ssa";
const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// Removes the marks by which the planner would hide a change or allow a loss, and which mean nothing to this `kind` of
/// unit. Returns the objects that both versions have with other such marks.
pub fn drop_unheeded_marks(member: &mut Member, kind: Option<UnitKind>) -> Vec<ObjectId> {
    let is_unheeded = |key: &str| match key {
        // These are about what kubeplan prints and reads.
        SECRET_FIELDS | ALLOW_CIPHERTEXT => false,
        FLUX_SSA => kind != Some(UnitKind::Kustomization),
        _ => plan::is_ours(key),
    };
    let mut sides = [BTreeMap::new(), BTreeMap::new()];
    for (rendered, dropped) in [&mut member.base, &mut member.head].into_iter().zip(&mut sides) {
        for manifest in rendered.iter_mut().flat_map(|it| it.manifests.iter_mut().chain(&mut it.other_hooks)) {
            let mut marks = BTreeSet::new();
            for map in ["annotations", "labels"] {
                let entries = json::entries(&manifest.body["metadata"][map]).filter(|(key, _)| is_unheeded(key));
                for (key, value) in Vec::from_iter(entries.map(|(key, value)| (key.clone(), value.to_string()))) {
                    json::remove(&mut manifest.body, &["metadata", map, &key]);
                    if json::keys(&manifest.body["metadata"][map]).is_empty() {
                        json::remove(&mut manifest.body, &["metadata", map]);
                    }
                    marks.insert((map, key, value));
                }
            }
            dropped.insert(manifest.id(), marks);
        }
    }
    let [old, new] = sides;
    new.into_iter().filter(|(id, marks)| old.get(id).is_some_and(|old| old != marks)).map(|(id, _)| id).collect()
}

/// Says in kubeplan's own terms how the controller applies both versions.
pub fn translate(member: &mut Member, id: &UnitId, node: &Node) {
    let is_argo = id.kind().is_some_and(UnitKind::is_argo);
    let existing = Vec::from_iter(member.base.iter().flat_map(|base| &base.releases).map(|release| release.id.clone()));
    for release in member.base.iter_mut().flat_map(|base| &mut base.releases) {
        release.is_install = true;
    }
    if is_argo {
        for release in member.head.iter_mut().flat_map(|head| &mut head.releases) {
            release.is_install = !existing.contains(&release.id);
        }
    } else {
        for rendered in member.versions() {
            keep_only_chart_hooks(rendered);
        }
    }
    for manifest in member.versions().flat_map(|rendered| &mut rendered.manifests) {
        if node.unit.rules.replaces && manifest.hook().is_none() {
            // In the controller's own terms, since kubeplan's would be consent to the loss of data.
            let options = json::text(&manifest.body["metadata"]["annotations"][ARGO_OPTIONS]);
            let (key, value) = if is_argo {
                (ARGO_OPTIONS, format!("{options},Replace=true,Force=true").trim_start_matches(',').into())
            } else {
                ("kustomize.toolkit.fluxcd.io/force", "enabled".into())
            };
            json::set(&mut manifest.body, &["metadata", "annotations", key], value);
        }
        if is_argo {
            run_on_install_and_upgrade(manifest);
        }
    }
}

/// To Flux, what is no hook of a chart is an ordinary object.
fn keep_only_chart_hooks(rendered: &mut Rendered) {
    let mut all = std::mem::take(&mut rendered.manifests);
    all.append(&mut rendered.other_hooks);
    for manifest in &mut all {
        let of_helm = manifest.release.is_none().then_some(HELM_HOOK);
        for key in of_helm.into_iter().chain(["argocd.argoproj.io/hook", "kluctl.io/hook"]) {
            json::remove(&mut manifest.body, &["metadata", "annotations", key]);
        }
    }
    (rendered.other_hooks, rendered.manifests) = all.into_iter().partition(Manifest::is_other_hook);
}

/// Argo CD knows no difference between an install and an upgrade.
fn run_on_install_and_upgrade(manifest: &mut Manifest) {
    let events = json::text(&manifest.body["metadata"]["annotations"][HELM_HOOK]);
    let mut all = events.to_owned();
    for (written, implied) in [
        ("pre-install", "pre-upgrade"),
        ("post-install", "post-upgrade"),
        ("pre-upgrade", "pre-install"),
        ("post-upgrade", "post-install"),
    ] {
        if events.contains(written) && !events.contains(implied) {
            all += &format!(",{implied}");
        }
    }
    if all != events {
        json::set(&mut manifest.body, &["metadata", "annotations", HELM_HOOK], all.into());
    }
}

/// Takes back the changes that the controller does not make, and returns what there is to say of them.
pub fn skip_updates(member: &mut Member, id: &UnitId, node: &Node) -> Option<String> {
    let rules = &node.unit.rules;
    let base = member.base.as_ref()?;
    let is_skipped =
        |manifest: &&mut Manifest| rules.only_creates || rules.skips_crd_upgrades && is_in_crds_folder(manifest);
    let mut skipped = Vec::new();
    for manifest in member.head.as_mut()?.manifests.iter_mut().filter(is_skipped) {
        if let Some(old) = base.manifests.iter().find(|old| old.id() == manifest.id() && old.body != manifest.body) {
            skipped.push(manifest.id());
            manifest.clone_from(old);
        }
    }
    let why = if rules.only_creates { "it is create-only" } else { "it lacks `upgrade.crds: CreateReplace`" };
    (!skipped.is_empty()).then(|| format!("{id} leaves {} unchanged, since {why}.", some_of(&skipped)))
}
