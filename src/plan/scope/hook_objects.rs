//! A hook that is no Job or Pod leaves an object that workloads go on using. A rollback restores it as an ordinary one.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::hold;
use crate::kinds::workload;
use crate::model::{Hook, HookEvent, Manifest, PART_OF, Target, json};
use crate::plan::annotations::{Annotations, Replace};
use crate::plan::desired::{Desired, copy_unstable};
use crate::plan::{Inputs, ReleaseRecord};

/// The objects as the hooks of a revision left them. An upgrade does not touch what only an install makes.
pub fn of_revision(inputs: Inputs) -> Vec<Desired> {
    let all = inputs.desired();
    let observed = inputs.observed;
    let mut objects = Vec::new();
    let mut seen = BTreeSet::new();
    for desired in all.iter().filter(|it| !inputs.options.no_hooks && !all.has(it.id())) {
        let Some(hook) = desired.hook else { continue };
        let uses = || all.hooks_named(desired.id()).iter().filter_map(|index| all[*index].event());
        // A rollback hook restores its own object.
        if hook.event.is_install() || uses().any(HookEvent::is_rollback) || hook.cleanup.on_success || desired.runs() {
            continue;
        }
        let member = hold::member(observed, desired).map(|found| &found.live);
        // A release that has left the set comes back by its install hooks.
        let is_recorded =
            observed.release_record(&desired.release_key()).is_some_and(|it| *it != ReleaseRecord::of_leftovers());
        let was_there = hook.event.is_sync() || is_recorded && uses().any(HookEvent::is_install);
        if (member.is_some() || was_there) && seen.insert(desired.id()) {
            let mut object = as_ordinary(desired.clone());
            if let Some(live) = member {
                // What its chart made up stays as it is.
                copy_unstable(&std::mem::take(&mut object.unstable), &live.body(), Arc::make_mut(&mut object.body));
            }
            objects.push(object);
        }
    }
    objects
}

/// An object as it was before a hook of the failed run changed it.
pub fn of_run(inputs: Inputs, target: &Target, manifest: &Manifest) -> Option<Desired> {
    let is_cleaned_up = manifest.hook().is_some_and(|Hook { cleanup, .. }| cleanup.on_success);
    if is_cleaned_up || workload::can_complete(&target.id.kind) || inputs.desired().has(&target.id) {
        return None;
    }
    let mut manifest = manifest.clone();
    json::set(&mut manifest.body, &["metadata", "labels", PART_OF], inputs.observed.label.as_str().into());
    let (annotations, _) = Annotations::read(&target.id.kind, &manifest.body);
    Some(as_ordinary(Desired::new(target.clone(), manifest, annotations)))
}

/// As for the hook, a replace needs no flag unless it loses data.
fn as_ordinary(mut desired: Desired) -> Desired {
    desired.hook = None;
    desired.annotations.replace.get_or_insert(Replace::OtherTools);
    desired
}
