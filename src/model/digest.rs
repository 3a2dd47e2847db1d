//! SHA-256, in hexadecimal.

use ring::digest::{SHA256, digest};
use serde_json::Value;

pub fn of(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The order in which keys were written does not count.
pub fn of_json(value: &Value) -> String {
    of(value.to_string().as_bytes())
}
