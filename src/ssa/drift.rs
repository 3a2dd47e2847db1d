//! Drift: the edits by other field managers that a write undoes.

use serde_json::Value;

use super::{FieldSet, HANDOVER, Takeover};
use crate::model::{Drift, FieldPath, Live};

/// Fields that `takeover` makes ours are not drift: they are being adopted.
pub fn drift(live: &Live, before: &Value, after: &Value, takeover: &Takeover) -> Vec<Drift> {
    let mut drift = Vec::new();
    for entry in &live.meta.managed_fields {
        if takeover.takes(entry) || entry.manager == HANDOVER {
            continue;
        }
        let owned = FieldSet::of(entry);
        if owned.is_empty() {
            continue;
        }
        let changed = owned.changed(&FieldPath::root(), before, after);
        if !changed.is_empty() {
            let fields = changed.iter().map(ToString::to_string).collect();
            drift.push(Drift { manager: entry.manager.clone(), time: entry.time, fields });
        }
    }
    drift
}
