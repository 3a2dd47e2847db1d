//! An object whose immutable field changed must not be deleted and created again without permission.

use serde_json::Value;

use crate::kinds::cascade::Contents;
use crate::kinds::storage;
use crate::model::{ApiError, Code, Live, Problem};
use crate::plan::annotations::Replace;
use crate::plan::desired::Desired;
use crate::plan::{Inputs, is_kept};

/// `error` is the server's refusal to update `live` in place.
pub fn check(inputs: Inputs, desired: &Desired, live: &Live, error: &ApiError) -> Result<(), Problem> {
    let refuse = |why: &str, hint: &str| {
        let message = format!("{} cannot be updated in place{why}: {}", live.id, inputs.secrets.scrub(error.message()));
        Err(desired.locate(Problem::new(Code::ImmutableField, message).hint(hint), &error.field()))
    };
    if desired.annotations.replace != Some(Replace::Ours) && storage::holds_data(&live.id.kind, &live.body()) {
        return refuse(
            "",
            "replacing it loses its data; to do so all the same, annotate it with kubeplan.dev/replace: \"true\"",
        );
    }
    if desired.annotations.replace.is_none() && !inputs.options.allow_replace {
        return refuse(
            "",
            "to delete it and create it again, add --allow-replace, or annotate it with kubeplan.dev/replace: \"true\"",
        );
    }
    if is_kept(live) {
        return refuse(", and is marked to be kept", "remove that mark in one sync, and replace it in the next");
    }
    let contents = Contents::of(live);
    if contents.is_some_and(|contents| inputs.observed.members().any(|member| contents.include(&member.live.id))) {
        return refuse(
            ", and replacing it would delete members of this set",
            "remove those from the template in one sync, and replace it in the next",
        );
    }
    Ok(())
}

/// Refuses a replace after which the same fields would differ again, so that every sync would repeat it.
///
/// `before` is the live object, `updated` is what the refused update asked for, and `created` is what the server would
/// make of a new object. Admission can set a field of a new object, and so overrule the template.
pub fn check_settles(
    desired: &Desired,
    error: &ApiError,
    [before, updated, created]: [&Value; 3],
) -> Result<(), Problem> {
    let edits = json_patch::diff(before, updated);
    let mut paths: Vec<_> = edits.iter().map(|edit| edit.path().as_str()).collect();
    paths.retain(|path| !path.starts_with("/metadata"));
    let as_pointer = |field: &str| format!("/{}", field.replace(['.', '['], "/").replace(']', ""));
    let is_at_fault = |path: &&str| error.causes().iter().any(|cause| path.starts_with(&as_pointer(&cause.field)));
    if paths.iter().any(is_at_fault) {
        paths.retain(is_at_fault);
    }
    if paths.is_empty() || paths.iter().any(|path| created.pointer(path) != before.pointer(path)) {
        return Ok(());
    }
    let fields: Vec<_> = paths.iter().map(|path| path.trim_start_matches('/').replace('/', ".")).collect();
    let message = format!(
        "{} cannot be updated in place, and replacing it would not help: the server gives a new object the same {}",
        desired.id(),
        fields.join(", ")
    );
    let hint = "make the template say what the cluster has there, or change the default or the webhook that sets it";
    Err(desired.locate(Problem::new(Code::ImmutableField, message).hint(hint), &error.field()))
}
