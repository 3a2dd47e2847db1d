//! What the refusal of a create means, when an old object is in the way or the server is an aggregated one.

use serde_json::Value;

use crate::kinds::{quota, service};
use crate::model::{ApiError, GroupKind, Live, Rejection};

/// The body for a dry-run create: without the addresses for which it would conflict with `old`.
pub fn dry_run_body(body: &Value, old: &Live) -> Value {
    service::without_those_of(body, &old.body())
}

/// Whether that dry run was refused only for what `old` holds: the name, a share of a quota, or the place of the
/// default PriorityClass.
pub fn is_only_blocked_by(old: &Live, error: &ApiError) -> bool {
    match error.rejection() {
        _ if error.is_conflict() => true,
        Rejection::SecondDefaultPriorityClass(name) => name == old.id.name,
        Rejection::QuotaExceeded { shortfalls, .. } => quota::is_freed_by(&shortfalls, &[old.body()]),
        _ => false,
    }
}

/// Whether a create that was refused as an apply may be accepted as a POST. Aggregated API servers word that in their
/// own ways: Calico's refuses a `resourceVersion`, and OpenShift's finds no Project to patch.
pub fn may_need_post(kind: &GroupKind, error: &ApiError) -> bool {
    let is_about_version = error.message().to_lowercase().contains("resourceversion");
    !kind.is_built_in() && error.status().is_some() && (is_about_version || error.rejection() == Rejection::Other)
}
