//! An object whose immutable field changed must not be deleted and created again without permission.

use serde_json::Value;

use crate::kinds::cascade::Contents;
use crate::kinds::storage;
use crate::model::words::some_of;
use crate::model::{Code, FieldPath, Live, Problem};
use crate::plan::annotations::{self, Replace};
use crate::plan::desired::Desired;
use crate::plan::fields::immutable::Immutable;
use crate::plan::{Inputs, is_kept};

/// `reason` says why `live` cannot be updated in place, and `field` is the one to point at.
pub fn check(inputs: Inputs, desired: &Desired, live: &Live, reason: &str, field: &FieldPath) -> Result<(), Problem> {
    let holds_members = |contents: Contents| inputs.observed.live_members().any(|member| contents.include(&member.id));
    let mut why = String::new();
    let hint = if desired.annotations.replace != Some(Replace::Ours) && storage::holds_data(&live.id.kind, &live.body())
    {
        "replacing it loses its data; to do so all the same, annotate it with kubeplan.dev/replace: \"true\""
    } else if desired.annotations.replace.is_none() && !inputs.options.allow_replace {
        "to delete it and create it again, add --allow-replace, or annotate it with kubeplan.dev/replace: \"true\""
    } else if is_kept(live) {
        why = format!(", and {}", annotations::why_kept(live));
        "remove that mark in one sync, and replace it in the next"
    } else if Contents::of(live).is_some_and(holds_members) {
        why = ", and replacing it would delete members of this set".into();
        "remove those from the template in one sync, and replace it in the next"
    } else {
        return Ok(());
    };
    let message = format!("{} cannot be updated in place{why}: {reason}", live.id);
    Err(desired.locate(Problem::new(Code::ImmutableField, message).hint(hint), field))
}

/// Refuses a replace after which the same fields would differ again, so that every sync would repeat it.
///
/// `stored` is the live object, and `new` is what the server would make of a new one. Admission can set a field of a
/// new object, and so overrule the template.
pub fn check_settles(desired: &Desired, change: &Immutable, stored: &Value, new: &Value) -> Result<(), Problem> {
    if change.fields.is_empty() || change.fields.iter().any(|path| path.get(new) != path.get(stored)) {
        return Ok(());
    }
    let message = format!(
        "{} cannot be updated in place, and replacing it would not help: the server gives a new object the same {}",
        desired.id(),
        some_of(&change.fields)
    );
    let hint = "make the template say what the cluster has there, or change the default or the webhook that sets it";
    Err(desired.locate(Problem::new(Code::ImmutableField, message).hint(hint), &change.named))
}
