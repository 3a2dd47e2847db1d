//! Hotfixes: what was added to a member by hand. A plan warns of them, and with `--reclaim` removes them.

use serde_json::Value;

use crate::diff;
use crate::kinds::annotations::OF_KUBECTL;
use crate::kinds::{storage, workload};
use crate::model::words::some_of;
use crate::model::{Code, Drift, FieldPath, Live, ManagedEntry, Problem, Secrets, json};
use crate::plan::annotations;
use crate::plan::desired::Desired;
use crate::plan::fields::others::LeftToOthers;
use crate::ssa::edits::{self, Edits, OwnedValue};
use crate::ssa::{FieldSet, Takeover};

/// The edits of each entry that `is_editor` picks and `takeover` leaves in place. `wanted` is the template's body.
pub fn find<'a>(
    live: &'a Live,
    wanted: &Value,
    left: &LeftToOthers,
    takeover: &Takeover,
    is_editor: impl Fn(&ManagedEntry) -> bool,
) -> Vec<(&'a ManagedEntry, Edits)> {
    let (editors, others): (Vec<_>, Vec<_>) = (live.meta.managed_fields.iter().filter(|entry| !takeover.takes(entry)))
        .partition(|entry| entry.subresource.is_empty() && is_editor(entry));
    if editors.is_empty() {
        return Vec::new();
    }
    let stored = live.body();
    let ours = takeover.ours(live);
    let others = FieldSet::union(others.into_iter());
    let exempt = Vec::from_iter(left.exact_paths(&stored).chain(never_edits(live, &stored, wanted)));
    let owned = OwnedValue { stored: &stored, wanted: Some(wanted), ours: Some(&ours), others: Some(&others) };
    let of = |entry| (entry, edits::edits(&live.id.kind, &takeover.left_to(entry), owned, &exempt));
    editors.into_iter().map(of).filter(|(_, edits)| !edits.fields.is_empty()).collect()
}

/// Removing a keep mark, a finalizer or what binds a volume could cost data. Removing `restartedAt` would restart Pods,
/// and removing `replicas` would stop some.
fn never_edits(live: &Live, stored: &Value, wanted: &Value) -> Vec<FieldPath> {
    let mut paths = vec![FieldPath::of(&["status"]), FieldPath::of(&["metadata", "finalizers"])];
    if storage::is_pvc_or_pv(&live.id.kind) {
        paths.push(FieldPath::of(&["spec"]));
    }
    if json::at(wanted, workload::REPLICAS).is_null() {
        paths.push(FieldPath::of(workload::REPLICAS));
    }
    for holder in [&[][..]].into_iter().chain(workload::template_path(stored)) {
        for map in ["annotations", "labels"].map(|map| [holder, &["metadata", map]].concat()) {
            let is_mark =
                |key: &&str| OF_KUBECTL.contains(key) || annotations::is_ours(key) || annotations::is_keep_mark(key);
            let keys = json::entries(json::at(stored, &map)).map(|(key, _)| key.as_str());
            paths.extend(keys.filter(is_mark).map(|key| FieldPath::of(&map).key(key)));
        }
    }
    paths
}

/// `takeover` is that of the plan's update, if it has one.
pub fn warnings(desired: &Desired, live: &Live, takeover: &Takeover, secrets: &Secrets) -> Vec<Problem> {
    if desired.annotations.create_only
        || desired.runs()
        || !live.meta.managed_fields.iter().any(ManagedEntry::is_kubectl)
    {
        return Vec::new();
    }
    let left = LeftToOthers::new(desired, live);
    let mut warnings = Vec::new();
    for (entry, edits) in find(live, &desired.body, &left, takeover, ManagedEntry::is_kubectl) {
        if !edits.added.is_empty() {
            let time = entry.time.map(|time| format!(" at {time}")).unwrap_or_default();
            let id = &live.id;
            let fields = some_of(&masked(&edits.added, live, secrets));
            let message =
                format!("{id} has fields that {} added{time}, and that a sync leaves: {fields}", entry.manager);
            let hint =
                "copy them into the template, or list them in kubeplan.dev/ignore-fields; --reclaim removes them";
            warnings.push(Problem::new(Code::ManualEdit, message).object(id).hint(hint));
        }
    }
    warnings
}

/// A path may hold a secret, as a key or as the name of an item.
pub fn masked(paths: &[FieldPath], live: &Live, secrets: &Secrets) -> Vec<String> {
    let fields = paths.iter().map(ToString::to_string).collect();
    let stored = live.body();
    let drift = diff::mask_drift(vec![Drift { manager: String::new(), time: None, fields }], &stored, &stored, secrets);
    drift.into_iter().flat_map(|drift| drift.fields).collect()
}
