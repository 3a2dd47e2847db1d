//! The finalizers that hold a deleted object: whose they are, and the way out.

use jiff::Timestamp;
use serde_json::json;

use crate::cluster::{Patch, Write};
use crate::kinds::finalizers::{is_kubernetes_own, third_party};
use crate::model::{Code, Found, KubeContext, Live, ManagedEntry, Problem, patch};
use crate::ssa::FieldSet;
use crate::sync::{Event, Fault, RunContext};

/// Each finalizer with the field manager that put it there, and for how long the object has been held.
pub fn held_by(live: &Live, now: Timestamp) -> String {
    let describe = |finalizer: &String| {
        let added_it = |entry: &&ManagedEntry| {
            FieldSet::of(entry)
                .at(&["metadata", "finalizers"])
                .is_some_and(|owned| owned.item(&json!(finalizer)).is_some())
        };
        match live.meta.managed_fields.iter().find(added_it) {
            Some(entry) => format!("finalizer {finalizer} (added by {})", entry.manager),
            None => format!("finalizer {finalizer}"),
        }
    };
    let holders: Vec<_> = live.meta.finalizers.iter().map(describe).collect();
    let seconds =
        live.meta.deletion_timestamp.map_or(0, |since| now.duration_since(since).as_secs().max(0).unsigned_abs());
    let held = humantime::format_duration(std::time::Duration::from_secs(seconds));
    match holders.as_slice() {
        [] if live.id.kind.is_namespace() => format!("being emptied for {held}"),
        [] => format!("shutting down for {held}"),
        _ => format!("held for {held} by {}", holders.join(" and ")),
    }
}

pub fn way_out(live: &Live, context: &KubeContext) -> String {
    if third_party(live).is_empty() {
        return "clear what blocks it, and run again; --force-finalizers leaves Kubernetes' own finalizers alone, \
                since removing them strands data"
            .into();
    }
    format!(
        "restore the controller that owns the finalizer, and run again; if it is gone for good, add \
         --force-finalizers. To look: {}",
        context.kubectl("describe", &live.id, &[])
    )
}

/// `--force-finalizers`: removes those of third parties.
pub async fn force(context: &RunContext, Found { target, live }: &Found) -> Result<(), Fault> {
    let kept: Vec<_> = live.meta.finalizers.iter().filter(|finalizer| is_kubernetes_own(finalizer)).collect();
    let patch = json_patch::Patch(vec![
        patch::test(&["metadata", "uid"], &*live.meta.uid),
        patch::test(&["metadata", "finalizers"], live.meta.finalizers.clone()),
        patch::replace(&["metadata", "finalizers"], json!(kept)),
    ]);
    match context.cluster.patch(target, Patch::Json(&patch), Write::default()).await {
        Ok(_) => {
            let removed = context.secrets.scrub(&third_party(live).join(", "));
            let message = format!("removed finalizer {removed} from {}", live.id);
            let warning = Problem::new(Code::FinalizerRemoved, message).object(&live.id);
            context.emit(Event::Warning(warning.hint("whatever it was to clean up may be left behind")));
            Ok(())
        }
        // Its controller has come back, or it is gone.
        Err(error) if matches!(error.status(), Some(404 | 422)) && !error.is_denied() => Ok(()),
        Err(error) => Err(context.fault_with(error, "remove the finalizers of", &live.id)),
    }
}
