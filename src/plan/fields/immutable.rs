//! A change that cannot be made in place, and the fields that are to blame.

use serde_json::Value;

use crate::diff;
use crate::kinds::immutable::is_mutable_part;
use crate::kinds::{service, workload};
use crate::model::{ApiError, Code, FieldPath, GroupKind, Live, Problem, Segment};
use crate::plan::annotations::Replace;
use crate::plan::desired::Desired;
use crate::plan::{Inputs, is_kept};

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

/// A value that the server keeps through an update that it accepts, although a new object would not get it.
struct RetainedField {
    /// Of the spec.
    field: &'static str,
    value: &'static str,
    consequence: &'static str,
}

/// The replace that ends the difference: if that is allowed, or if no update would be accepted.
pub fn replace_for_retained(inputs: Inputs, desired: &Desired, live: &Live) -> Option<Immutable> {
    let RetainedField { field, consequence, .. } = retained_field(desired, live)?;
    let is_allowed = inputs.options.allow_replace || desired.annotations.replace == Some(Replace::Ours);
    let path = FieldPath::of(&["spec", field]);
    let change = Immutable { reason: format!("{path}: {consequence}"), fields: vec![path.clone()], named: path };
    (is_allowed && !is_kept(live) || service::is_exposed(&desired.body)).then_some(change)
}

pub fn retained_warning(desired: &Desired, live: &Live) -> Option<Problem> {
    if desired.annotations.create_only {
        return None;
    }
    let RetainedField { field, value, consequence } = retained_field(desired, live)?;
    let message = format!("{} keeps spec.{field}, which its template does not set: {consequence}", live.id);
    let hint = format!("to leave it so, set `{field}: {value}`; to delete it and create it again, add --allow-replace");
    Some(desired.problem(Code::DiffersFromNew, message).hint(hint))
}

fn retained_field(desired: &Desired, live: &Live) -> Option<RetainedField> {
    let retained = if service::stays_headless(live, &desired.body) {
        let consequence = "it is headless, and a new Service would get an address";
        RetainedField { field: "clusterIP", value: "None", consequence }
    } else if workload::keeps_one_completion(live, &desired.body) {
        let consequence = "it runs one Pod, and a new Job would run them in parallel";
        RetainedField { field: "completions", value: "1", consequence }
    } else {
        return None;
    };
    (!desired.annotations.ignore_fields.contains(&FieldPath::of(&["spec", retained.field]))).then_some(retained)
}
