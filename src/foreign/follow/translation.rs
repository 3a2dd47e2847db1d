//! How a controller applies the objects that both versions of a unit have.

use super::members::Member;
use super::walk::Node;
use crate::foreign::unit::{UnitId, UnitKind, is_in_crds_folder};
use crate::model::words::some_of;
use crate::model::{Manifest, json};
use crate::plan;

const HELM_HOOK: &str = "helm.sh/hook";

/// Says in kubeplan's own terms how the controller applies both versions.
pub fn translate(member: &mut Member, id: &UnitId, node: &Node) {
    let is_argo = id.kind().is_some_and(UnitKind::is_argo);
    let existing = Vec::from_iter(member.base.iter().flat_map(|base| &base.releases).map(|release| release.id.clone()));
    for release in member.base.iter_mut().flat_map(|base| &mut base.releases) {
        release.is_install = true;
    }
    for release in member.head.iter_mut().flat_map(|head| &mut head.releases).filter(|_| is_argo) {
        release.is_install = !existing.contains(&release.id);
    }
    // To Flux, what is no hook of a chart is an ordinary object.
    for rendered in member.versions().filter(|_| !is_argo) {
        let all = std::mem::take(&mut rendered.manifests).into_iter().chain(std::mem::take(&mut rendered.other_hooks));
        let ordinary = |mut manifest: Manifest| {
            let of_helm = manifest.release.is_none().then_some(HELM_HOOK);
            for key in of_helm.into_iter().chain(["argocd.argoproj.io/hook", "kluctl.io/hook"]) {
                json::remove(&mut manifest.body, &["metadata", "annotations", key]);
            }
            manifest
        };
        (rendered.other_hooks, rendered.manifests) = all.map(ordinary).partition(Manifest::is_other_hook);
    }
    for manifest in member.versions().flat_map(|rendered| &mut rendered.manifests) {
        if node.unit.rules.replaces && manifest.hook().is_none() {
            json::set(&mut manifest.body, &["metadata", "annotations", plan::REPLACE], "true".into());
        }
        // Argo CD knows no difference between an install and an upgrade.
        let events = json::text(&manifest.body["metadata"]["annotations"][HELM_HOOK]);
        let mut all = events.to_owned();
        for (one, other) in [("install", "upgrade"), ("upgrade", "install")] {
            for when in ["pre", "post"].into_iter().filter(|when| events.contains(&format!("{when}-{one}"))) {
                all.extend(Some(format!(",{when}-{other}")).filter(|more| !events.contains(&more[1..])));
            }
        }
        if is_argo && all != events {
            json::set(&mut manifest.body, &["metadata", "annotations", HELM_HOOK], all.into());
        }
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
