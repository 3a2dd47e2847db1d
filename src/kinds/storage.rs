//! PVCs and PVs, and the PVCs that a StatefulSet makes.

use std::ops::Range;

use serde_json::Value;

use super::cascade::cascades_on_delete;
use crate::model::kind::{PV, PVC, STATEFUL_SET};
use crate::model::{GroupKind, Live, ObjectId, json};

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
    let body = (live.id.kind == PVC).then(|| live.body())?;
    let class = json::text(&body["spec"]["storageClassName"]);
    (!class.is_empty() && body["status"]["phase"] != "Bound").then(|| class.into())
}

/// The names of a StatefulSet's PVCs, up to the ordinal.
pub fn pvc_prefixes(stateful_set: &Value) -> Vec<String> {
    let name = json::text(&stateful_set["metadata"]["name"]);
    let templates = json::items(&stateful_set["spec"]["volumeClaimTemplates"]);
    templates.iter().map(|template| format!("{}-{name}", json::text(&template["metadata"]["name"]))).collect()
}

/// The name of a PVC without its ordinal, and that ordinal, if a StatefulSet may have made it.
pub fn split_pvc_name(id: &ObjectId) -> Option<(&str, u64)> {
    let (prefix, digits) = id.name.rsplit_once('-').filter(|_| id.kind == PVC)?;
    let ordinal = digits.parse::<u64>().ok()?;
    (ordinal.to_string() == digits).then_some((prefix, ordinal))
}

/// The ordinal of a PVC that has the name of one of this StatefulSet's.
pub fn ordinal_in(stateful_set: &Value, pvc: &ObjectId) -> Option<u64> {
    let (prefix, ordinal) = split_pvc_name(pvc)?;
    let is_beside = stateful_set["metadata"]["namespace"].as_str() == pvc.namespace.as_deref();
    (is_beside && pvc_prefixes(stateful_set).iter().any(|own| own == prefix)).then_some(ordinal)
}

/// The ordinals of the Pods that a StatefulSet asks for.
pub fn ordinals(stateful_set: &Value) -> Range<u64> {
    let spec = &stateful_set["spec"];
    let start = spec["ordinals"]["start"].as_u64().unwrap_or(0);
    start..start.saturating_add(spec["replicas"].as_u64().unwrap_or(1))
}

/// The two halves of a StatefulSet's `persistentVolumeClaimRetentionPolicy`.
#[derive(Clone, Copy)]
pub enum When {
    Deleted,
    Scaled,
}

/// Whether `object` is a StatefulSet that has PVCs, and deletes them on this occasion.
pub fn deletes_pvcs(object: &Value, when: When) -> bool {
    let field = match when {
        When::Deleted => "whenDeleted",
        When::Scaled => "whenScaled",
    };
    object["spec"]["persistentVolumeClaimRetentionPolicy"][field] == "Delete"
        && GroupKind::of(object) == STATEFUL_SET
        && !pvc_prefixes(object).is_empty()
}
