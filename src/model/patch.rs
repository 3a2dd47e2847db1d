//! The operations of a JSON patch. A path is given as its keys, which need no escaping.

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation, ReplaceOperation, TestOperation};
use serde_json::Value;

pub fn test(keys: &[&str], value: impl Into<Value>) -> PatchOperation {
    PatchOperation::Test(TestOperation { path: pointer(keys), value: value.into() })
}

pub fn add(keys: &[&str], value: impl Into<Value>) -> PatchOperation {
    PatchOperation::Add(AddOperation { path: pointer(keys), value: value.into() })
}

pub fn replace(keys: &[&str], value: impl Into<Value>) -> PatchOperation {
    PatchOperation::Replace(ReplaceOperation { path: pointer(keys), value: value.into() })
}

pub fn remove(keys: &[&str]) -> PatchOperation {
    PatchOperation::Remove(RemoveOperation { path: pointer(keys) })
}

fn pointer(keys: &[&str]) -> PointerBuf {
    PointerBuf::from_tokens(keys.iter().copied())
}
