//! Whether an object would be accepted once the old one of the same name is gone.

use serde_json::Value;

use crate::kinds::{quota, service};
use crate::model::{ApiError, Live, Rejection};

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
