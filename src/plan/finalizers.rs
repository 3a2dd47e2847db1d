//! Why a deleted object is still there, and the way out.

use jiff::Timestamp;
use serde_json::Value;

use super::owner::shell_word;
use crate::model::{Live, ObjectId, json};
use crate::ssa::field_set;

/// Kubernetes' own finalizers guard data or dependents, so they are never forced.
pub fn is_kubernetes_own(finalizer: &str) -> bool {
    let domain = finalizer.split('/').next().unwrap_or_default();
    matches!(
        domain,
        "kubernetes" | "foregroundDeletion" | "orphan" | "kubernetes.io" | "networking.k8s.io" | "resource.k8s.io"
    ) || domain.ends_with(".kubernetes.io")
        || domain == "customresourcecleanup.apiextensions.k8s.io"
}

/// The finalizers that `--force-finalizers` removes.
pub fn forcible(live: &Live) -> Vec<&str> {
    live.meta.finalizers.iter().map(String::as_str).filter(|finalizer| !is_kubernetes_own(finalizer)).collect()
}

/// Each finalizer with the manager that put it there, and for how long the object has been held.
pub fn held_by(live: &Live, now: Timestamp) -> String {
    let describe = |finalizer: &String| {
        let added =
            |tree: &Value| !field_set::item(&tree["f:metadata"]["f:finalizers"], &finalizer.as_str().into()).is_null();
        match live.meta.managed_fields.iter().find(|entry| added(&entry.fields())) {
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

/// What a terminating Namespace says of itself.
pub fn namespace_conditions(namespace: &Value) -> Vec<String> {
    let raised =
        json::items(&namespace["status"]["conditions"]).iter().filter(|condition| condition["status"] == "True");
    raised.map(|condition| json::text(&condition["message"]).to_owned()).collect()
}

pub fn way_out(live: &Live) -> String {
    if !forcible(live).is_empty() {
        let id = &live.id;
        return format!(
            "restore the controller that owns the finalizer, and run again; if it is gone for good, add --force-finalizers. To look: {}",
            describe_command(id)
        );
    }
    "clear what blocks it, and run again; --force-finalizers leaves Kubernetes' own finalizers alone, since removing them strands data".into()
}

fn describe_command(id: &ObjectId) -> String {
    let namespace = id.namespace.as_ref().map(|namespace| format!(" -n {}", shell_word(namespace))).unwrap_or_default();
    format!("kubectl describe {} {}{namespace}", shell_word(&id.kind.to_string().to_lowercase()), shell_word(&id.name))
}
