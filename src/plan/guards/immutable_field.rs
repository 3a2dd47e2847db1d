//! An object whose immutable field changed must not be deleted and created again without permission.

use crate::kinds::cascade::Contents;
use crate::kinds::storage;
use crate::model::{ApiError, Code, Live, Problem};
use crate::plan::desired::Desired;
use crate::plan::{Inputs, is_kept};

/// `error` is the server's refusal to update `live` in place.
pub fn check(inputs: Inputs, desired: &Desired, live: &Live, error: &ApiError) -> Result<(), Problem> {
    let refuse = |why: &str, hint: &str| {
        let message = format!("{} cannot be updated in place{why}: {}", live.id, inputs.secrets.scrub(error.message()));
        Err(desired.locate(Problem::new(Code::ImmutableField, message).hint(hint), &error.field()))
    };
    let contents = Contents::of(live);
    let holds_data =
        contents.is_some() || storage::is_pvc_or_pv(&live.id.kind) || storage::pvcs_deleted_with(live).is_some();
    if !desired.annotations.replace && holds_data {
        return refuse(
            "",
            "replacing it loses its data; to do so all the same, annotate it with kubeplan.dev/replace: \"true\"",
        );
    }
    if !desired.annotations.replace && !inputs.options.allow_replace {
        return refuse(
            "",
            "to delete it and create it again, add --allow-replace, or annotate it with kubeplan.dev/replace: \"true\"",
        );
    }
    if is_kept(live) {
        return refuse(", and is marked to be kept", "remove that mark in one sync, and replace it in the next");
    }
    if contents.is_some_and(|contents| inputs.observed.members().any(|member| contents.include(&member.live.id))) {
        return refuse(
            ", and replacing it would delete members of this set",
            "remove those from the template in one sync, and replace it in the next",
        );
    }
    Ok(())
}
