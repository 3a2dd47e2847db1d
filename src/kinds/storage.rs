//! PVCs and PVs, and the PVCs that a StatefulSet makes.

use serde_json::Value;

use crate::model::kind::{PV, PVC, STATEFUL_SET};
use crate::model::{GroupKind, Live, ObjectId, json};

pub fn is_pvc_or_pv(kind: &GroupKind) -> bool {
    matches!(kind.to_ref(), PVC | PV)
}

/// The names of a StatefulSet's PVCs, up to the ordinal.
pub fn pvc_prefixes(stateful_set: &Value) -> Vec<String> {
    let name = json::text(&stateful_set["metadata"]["name"]);
    let templates = json::items(&stateful_set["spec"]["volumeClaimTemplates"]);
    templates.iter().map(|template| format!("{}-{name}", json::text(&template["metadata"]["name"]))).collect()
}

/// The name of a PVC without its ordinal, if a StatefulSet may have made it.
pub fn pvc_prefix(id: &ObjectId) -> Option<&str> {
    let (prefix, ordinal) = id.name.rsplit_once('-')?;
    (id.kind == PVC && ordinal.parse::<u32>().is_ok()).then_some(prefix)
}

/// The prefixes of the PVCs that go with this object, if it is a StatefulSet whose retention policy says so.
pub fn pvcs_deleted_with(live: &Live) -> Option<Vec<String>> {
    if live.id.kind != STATEFUL_SET {
        return None;
    }
    let body = live.body();
    let prefixes = pvc_prefixes(&body);
    let deletes = body["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete";
    (deletes && !prefixes.is_empty()).then_some(prefixes)
}
