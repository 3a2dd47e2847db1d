//! Values that the server keeps through an update that it accepts, although a new object would not get them.

use crate::kinds::{service, workload};
use crate::model::{Code, FieldPath, Live, Problem};
use crate::plan::annotations::Replace;
use crate::plan::desired::Desired;
use crate::plan::fields::immutable::Immutable;
use crate::plan::{Inputs, is_kept};

struct RetainedField {
    /// Of the spec.
    field: &'static str,
    value: &'static str,
    consequence: &'static str,
}

/// The replace that ends the difference: if that is allowed, or if no update would be accepted.
pub fn replace(inputs: Inputs, desired: &Desired, live: &Live) -> Option<Immutable> {
    let lasting = find(desired, live)?;
    let is_allowed = inputs.options.allow_replace || desired.annotations.replace == Some(Replace::Ours);
    let path = lasting.path();
    let change =
        Immutable { reason: format!("{path}: {}", lasting.consequence), fields: vec![path.clone()], named: path };
    (is_allowed && !is_kept(live) || service::is_exposed(&desired.body)).then_some(change)
}

pub fn warning(desired: &Desired, live: &Live) -> Option<Problem> {
    if desired.annotations.create_only {
        return None;
    }
    let RetainedField { field, value, consequence } = find(desired, live)?;
    let message = format!("{} keeps spec.{field}, which its template does not set: {consequence}", live.id);
    let hint = format!("to leave it so, set `{field}: {value}`; to delete it and create it again, add --allow-replace");
    Some(desired.problem(Code::DiffersFromNew, message).hint(hint))
}

fn find(desired: &Desired, live: &Live) -> Option<RetainedField> {
    let lasting = if service::stays_headless(live, &desired.body) {
        RetainedField {
            field: "clusterIP",
            value: "None",
            consequence: "it is headless, and a new Service would get an address",
        }
    } else if workload::keeps_one_completion(live, &desired.body) {
        RetainedField {
            field: "completions",
            value: "1",
            consequence: "it runs one Pod, and a new Job would run them in parallel",
        }
    } else {
        return None;
    };
    (!desired.annotations.ignore_fields.contains(&lasting.path())).then_some(lasting)
}

impl RetainedField {
    fn path(&self) -> FieldPath {
        FieldPath::of(&["spec", self.field])
    }
}
