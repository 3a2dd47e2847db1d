//! Whether Argo CD or Flux deletes an object that leaves a unit. Each has marks of its own, and ignores the other's.

use crate::foreign::unit::{Rules, UnitId, UnitKind, is_in_crds_folder};
use crate::model::{Manifest, json};

/// Why it stays in the cluster. `None` if it is deleted. With `is_removed`, the whole unit goes.
pub fn reason_to_stay(manifest: &Manifest, id: &UnitId, rules: &Rules, is_removed: bool) -> Option<String> {
    if let Some(why) = if is_removed { rules.keeps_all } else { rules.keeps_dropped } {
        return Some(format!("{} {why}", id.object));
    }
    let metadata = &manifest.body["metadata"];
    let annotation = |key: &str| json::text(&metadata["annotations"][key]);
    let is_kept_by_helm = annotation("helm.sh/resource-policy").trim().eq_ignore_ascii_case("keep");
    let helm_keeps = || is_kept_by_helm.then(|| "it has helm.sh/resource-policy: keep".to_owned());
    match id.kind()? {
        UnitKind::Application => {
            let mut options = annotation("argocd.argoproj.io/sync-options").split(',').map(str::trim);
            let marks = if is_removed { ["Delete=false", "Delete=confirm"] } else { ["Prune=false", "Prune=confirm"] };
            match options.find(|option| marks.contains(option)) {
                Some(option) => Some(format!("it has the sync option {option}")),
                None if !is_removed => None,
                None if manifest.gvk.group_kind().is_crd() => {
                    Some("Argo CD deletes no CRD with its Application".into())
                }
                None => helm_keeps(),
            }
        }
        UnitKind::Kustomization => {
            let marks = [("prune", "disabled"), ("reconcile", "disabled"), ("ssa", "Ignore")];
            let mut marks =
                marks.into_iter().map(|(name, value)| (format!("kustomize.toolkit.fluxcd.io/{name}"), value));
            let has = |(key, value): &(String, &str)| {
                [annotation(key), json::text(&metadata["labels"][key])].iter().any(|it| it.eq_ignore_ascii_case(value))
            };
            marks.find(has).map(|(key, value)| format!("it has {key}: {value}"))
        }
        UnitKind::HelmRelease if is_in_crds_folder(manifest) => Some("Helm deletes no CRD of a crds folder".into()),
        UnitKind::HelmRelease => helm_keeps(),
        UnitKind::ApplicationSet | UnitKind::ResourceSet => None,
    }
}

/// The annotation with which an object may leave a unit and stay in the cluster.
pub fn how_to_keep(kind: Option<UnitKind>) -> &'static str {
    match kind {
        Some(UnitKind::Kustomization) => "kustomize.toolkit.fluxcd.io/prune: disabled",
        Some(UnitKind::HelmRelease) => "helm.sh/resource-policy: keep",
        _ => "argocd.argoproj.io/sync-options: Prune=false,Delete=false",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{KindRef, ObjectId};

    #[test]
    fn each_controller_goes_by_its_own_marks() {
        let argo = KindRef { group: "argoproj.io", name: "Application" };
        let kustomization = KindRef { group: "kustomize.toolkit.fluxcd.io", name: "Kustomization" };
        let release = KindRef { group: "helm.toolkit.fluxcd.io", name: "HelmRelease" };
        let options = "argocd.argoproj.io/sync-options";
        // Whether it stays when it is dropped, and when its unit is removed.
        for (kind, key, value, expected) in [
            (argo, options, "Validate=false, Prune=false", [true, false]),
            (argo, options, "Delete=false", [false, true]),
            (argo, "helm.sh/resource-policy", "keep", [false, true]),
            (argo, "kubeplan.dev/keep", "true", [false, false]),
            (kustomization, "kustomize.toolkit.fluxcd.io/prune", "Disabled", [true, true]),
            (kustomization, "kustomize.toolkit.fluxcd.io/ssa", "Merge", [false, false]),
            (kustomization, "helm.sh/resource-policy", "keep", [false, false]),
            (release, "helm.sh/resource-policy", "keep", [true, true]),
            (release, "kustomize.toolkit.fluxcd.io/prune", "disabled", [false, false]),
        ] {
            let metadata = json!({"name": "a", "annotations": {key: value}});
            let manifest = Manifest::from_json(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
            let id = UnitId { cluster: None, object: ObjectId::new(kind, Some("ops"), "web") };
            let stays =
                [false, true].map(|is_removed| reason_to_stay(&manifest, &id, &Rules::default(), is_removed).is_some());
            assert_eq!(stays, expected, "{} {key}: {value}", kind.name);
        }
    }
}
