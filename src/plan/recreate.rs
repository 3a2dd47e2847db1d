//! Whether an object would be accepted once its predecessor of the same name is gone.

use serde_json::Value;

use crate::kinds::quota;
use crate::kinds::service;
use crate::model::{ApiError, Live};

/// The body for a dry-run create: without the addresses for which it would clash with `predecessor`.
pub fn rehearsal(body: &Value, predecessor: &Live) -> Value {
    service::without_those_of(body, &predecessor.body())
}

/// Whether that dry run was refused only for what `predecessor` holds: the name, a share of a quota, or the place of
/// the default PriorityClass.
pub fn is_only_blocked_by(predecessor: &Live, error: &ApiError) -> bool {
    error.is_conflict()
        || error.message().contains(&format!("PriorityClass {} is already marked as default", predecessor.id.name))
        || quota::is_freed_by(&quota::shortfalls(error), &[predecessor.body()])
}
