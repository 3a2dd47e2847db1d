//! PVCs and PVs, and the PVCs that a StatefulSet makes.

use std::ops::Range;

use serde_json::{Value, json};

use super::cascade::cascades_on_delete;
use super::workload::Workload;
use crate::model::kind::{POD, PV, PVC, STATEFUL_SET};
use crate::model::{GroupKind, Live, ObjectId, OwnerReference, json};

/// How many replicas of a StatefulSet get PVCs in a preview.
const MOST_PREVIEWED: usize = 100;

pub fn is_pvc_or_pv(kind: &GroupKind) -> bool {
    matches!(kind.to_ref(), PVC | PV)
}

/// Whether deleting this object deletes data that no template can bring back.
pub fn holds_data(kind: &GroupKind, body: &Value) -> bool {
    cascades_on_delete(kind) || is_pvc_or_pv(kind) || deletes_pvcs(body, When::Deleted)
}

/// Whether this PVC has an empty `volumeName`, which would be refused as a change once it is bound.
pub fn leaves_volume_open(kind: &GroupKind, body: &Value) -> bool {
    *kind == PVC && body["spec"]["volumeName"] == ""
}

/// The StorageClass of a PVC that is not bound.
pub fn awaited_class(live: &Live) -> Option<String> {
    if live.id.kind != PVC {
        return None;
    }
    let body = live.body();
    let class = json::text(&body["spec"]["storageClassName"]);
    (!class.is_empty() && body["status"]["phase"] != "Bound").then(|| class.into())
}

/// The PV that a PVC is bound to, or asks for.
pub fn volume_of(pvc: &Value) -> Option<ObjectId> {
    let name = pvc["spec"]["volumeName"].as_str().filter(|name| !name.is_empty())?;
    Some(ObjectId::new(PV, None, name))
}

/// The PVC that a PV is bound to, was bound to, or is reserved for.
pub fn claim_of(volume: &Value) -> Option<ObjectId> {
    let claim = &volume["spec"]["claimRef"];
    Some(ObjectId::new(PVC, claim["namespace"].as_str(), claim["name"].as_str()?))
}

pub fn reclaim_policy(volume: &Value) -> &str {
    volume["spec"]["persistentVolumeReclaimPolicy"].as_str().unwrap_or("Retain")
}

pub fn is_wiped_on_release(volume: &Value) -> bool {
    reclaim_policy(volume) != "Retain"
}

pub fn is_released(volume: &Value) -> bool {
    matches!(json::text(&volume["status"]["phase"]), "Released" | "Failed")
}

/// Whether a PVC is a Pod's `ephemeral` volume, which is meant to go with that Pod.
pub fn is_ephemeral(pvc: &Value) -> bool {
    let name = json::text(&pvc["metadata"]["name"]);
    let is_its_pod =
        |owner: &OwnerReference| owner.group_kind() == POD && name.starts_with(&format!("{}-", owner.name));
    OwnerReference::all_of(pvc).iter().any(is_its_pod)
}

/// The volume, the snapshot or the like whose data a PVC or a claim template asks for, if any.
pub fn data_source(claim: &Value) -> Option<&Value> {
    let sources = ["volumeName", "dataSource", "dataSourceRef", "selector"].map(|field| &claim["spec"][field]);
    sources.into_iter().find(|source| !source.is_null() && **source != "")
}

pub fn claim_names(stateful_set: &Value) -> Vec<&str> {
    Workload(stateful_set).claim_templates().iter().map(|template| json::text(&template["metadata"]["name"])).collect()
}

/// The names of a StatefulSet's PVCs, up to the ordinal.
pub fn pvc_prefixes(stateful_set: &Value) -> Vec<String> {
    let name = json::text(&stateful_set["metadata"]["name"]);
    claim_names(stateful_set).iter().map(|claim| format!("{claim}-{name}")).collect()
}

/// The PVCs of one Pod of a StatefulSet, each with its claim template.
pub fn pvcs_of_pod(stateful_set: &Value, ordinal: u64) -> Vec<(ObjectId, &Value)> {
    let namespace = stateful_set["metadata"]["namespace"].as_str();
    let id = |prefix| ObjectId::new(PVC, namespace, &format!("{prefix}-{ordinal}"));
    pvc_prefixes(stateful_set).into_iter().map(id).zip(Workload(stateful_set).claim_templates()).collect()
}

/// The PVCs that its controller would make, for a preview. The last ones are those that scaling down reaches.
pub fn expected_pvcs(stateful_set: &Value) -> Vec<Value> {
    let mut pvcs = Vec::new();
    if GroupKind::of(stateful_set) != STATEFUL_SET {
        return pvcs;
    }
    for ordinal in ordinals(stateful_set).rev().take(MOST_PREVIEWED) {
        for (id, template) in pvcs_of_pod(stateful_set, ordinal) {
            let labels = &stateful_set["spec"]["selector"]["matchLabels"];
            let metadata = json!({"name": id.name, "namespace": id.namespace, "labels": labels});
            let mut pvc = template.clone();
            json_patch::merge(&mut pvc, &json!({"apiVersion": "v1", "kind": PVC.name, "metadata": metadata}));
            pvcs.push(pvc);
        }
    }
    pvcs
}

/// Whether one of the Pods that a StatefulSet asks for has this PVC from a claim template.
pub fn uses_pvc(stateful_set: &Value, pvc: &ObjectId) -> bool {
    ordinal_in(stateful_set, pvc).is_some_and(|ordinal| ordinals(stateful_set).contains(&ordinal))
}

/// The StatefulSets that could have made a PVC, by its name: `CLAIM-NAME-ORDINAL`.
pub fn possible_makers(pvc: &ObjectId) -> Vec<ObjectId> {
    if pvc.kind != PVC {
        return Vec::new();
    }
    let Some((prefix, _)) = pvc.name.rsplit_once('-') else { return Vec::new() };
    let names = prefix.match_indices('-').map(|(at, _)| &prefix[at + 1..]);
    names.map(|name| ObjectId::new(STATEFUL_SET, pvc.namespace.as_deref(), name)).collect()
}

/// Whether a StatefulSet stops using some of its PVCs. With no `after`, it is deleted.
pub fn drops_pvcs(before: &Value, after: Option<&Value>) -> bool {
    let claims = claim_names(before);
    let Some(after) = after else { return !claims.is_empty() };
    let old = ordinals(before);
    let new = ordinals(after);
    let loses_pods = old.start < new.start || new.end < old.end;
    !old.is_empty() && claims.iter().any(|claim| loses_pods || !claim_names(after).contains(claim))
}

/// The ordinal of a PVC that has the name of one of this StatefulSet's.
pub fn ordinal_in(stateful_set: &Value, pvc: &ObjectId) -> Option<u64> {
    let (prefix, digits) = pvc.name.rsplit_once('-')?;
    let ordinal = digits.parse::<u64>().ok().filter(|ordinal| ordinal.to_string() == digits)?;
    let is_beside = pvc.kind == PVC && stateful_set["metadata"]["namespace"].as_str() == pvc.namespace.as_deref();
    (is_beside && pvc_prefixes(stateful_set).iter().any(|own| own == prefix)).then_some(ordinal)
}

/// The ordinals of the Pods that a StatefulSet asks for.
pub fn ordinals(stateful_set: &Value) -> Range<u64> {
    let start = stateful_set["spec"]["ordinals"]["start"].as_u64().unwrap_or(0);
    start..start.saturating_add_signed(Workload(stateful_set).replicas())
}

/// The two halves of a StatefulSet's `persistentVolumeClaimRetentionPolicy`.
#[derive(Clone, Copy)]
pub enum When {
    Deleted,
    Scaled,
}

impl When {
    pub fn path(self) -> [&'static str; 3] {
        let field = match self {
            Self::Deleted => "whenDeleted",
            Self::Scaled => "whenScaled",
        };
        ["spec", "persistentVolumeClaimRetentionPolicy", field]
    }
}

/// Whether `object` is a StatefulSet that has PVCs, and deletes them on this occasion.
pub fn deletes_pvcs(object: &Value, when: When) -> bool {
    json::at(object, &when.path()) == "Delete"
        && GroupKind::of(object) == STATEFUL_SET
        && !pvc_prefixes(object).is_empty()
}
