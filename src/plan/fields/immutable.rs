//! A change that cannot be made in place, and the fields that are to blame.

use serde_json::Value;

use crate::diff;
use crate::kinds::immutable::is_mutable_part;
use crate::model::{ApiError, FieldPath, GroupKind, Segment};

pub struct Immutable {
    /// In the server's words, if it is the server that refuses.
    pub reason: String,
    /// The fields that differ, where the server finds fault.
    pub fields: Vec<FieldPath>,
    /// The first field that the server names. Errors point there, and so quote no value from deeper down.
    pub named: FieldPath,
}

impl Immutable {
    /// `before` and `after` are the object on either side of the update that `error` refuses.
    pub fn of_refusal(kind: &GroupKind, error: &ApiError, before: &Value, after: &Value) -> Self {
        let mut fields = diff::changed_fields(before, after);
        fields.retain(|path| path.0.first() != Some(&Segment::Key("metadata".into())));
        let is_named = |path: &FieldPath| {
            let exact = path.resolve(if path.get(after).is_some() { after } else { before });
            error.causes().iter().map(|cause| FieldPath::parse(&cause.field)).any(|named| {
                let is_vague = named == FieldPath::of(&["spec"]) && is_mutable_part(kind, path);
                !is_vague && (exact.0.starts_with(&named.0) || named.0.starts_with(&exact.0))
            })
        };
        // A webhook, or a CRD's rule about the whole object, may name no field.
        if error.causes().iter().any(|cause| cause.field.starts_with(char::is_alphabetic)) {
            fields.retain(is_named);
        }
        Self { reason: error.message().into(), fields, named: error.field() }
    }

    /// Whether the server's own words name each field.
    pub fn names_fields(&self) -> bool {
        self.fields.iter().all(|path| self.reason.contains(&format!("{path}:")))
    }
}
