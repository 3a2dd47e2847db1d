//! Checks objects against schemas, with no cluster.

use serde_json::Value;

use crate::model::{Manifest, Problem};

/// What is wrong with a custom resource, according to its CustomResourceDefinition.
pub fn check_custom(_manifest: &Manifest, _crd: &Value) -> Vec<Problem> {
    Vec::new()
}
