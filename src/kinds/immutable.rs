//! Kinds whose spec is immutable but for a few fields. The server's refusal then names no more than `spec`.

use crate::model::kind::{POD, PVC, STATEFUL_SET};
use crate::model::{FieldPath, GroupKind, Segment};

pub fn is_mutable_part(kind: &GroupKind, path: &FieldPath) -> bool {
    let fields: &[&str] = match kind.to_ref() {
        STATEFUL_SET => &[
            "minReadySeconds",
            "ordinals",
            "persistentVolumeClaimRetentionPolicy",
            "replicas",
            "revisionHistoryLimit",
            "template",
            "updateStrategy",
        ],
        PVC => &["resources", "volumeAttributesClassName"],
        POD if path.0.len() == 4 && path.0[3] == Segment::Key("image".into()) => return true,
        POD => &["activeDeadlineSeconds", "tolerations"],
        _ => &[],
    };
    fields.iter().any(|field| path.0.starts_with(&FieldPath::of(&["spec", field]).0))
}
