//! Gives an inventory from before there were records of releases its records. It has one for each hook instead.

use super::record::{ReleaseKey, ReleaseProgress};
use super::wanted;
use crate::kinds::cascade::cascades_on_delete;
use crate::kinds::workload;
use crate::model::{Hook, HookEvent};
use crate::plan::desired::{Desired, DesiredRelease};
use crate::plan::inputs::release_label;
use crate::plan::{Inputs, Inventory, JobRecord};
use crate::{health, ssa};

/// `None` if it needs none. The result is stored with the first plan that writes anyway.
pub fn migrate(inputs: Inputs) -> Option<Inventory> {
    let mut inventory = inputs.observed.inventory.clone().filter(|stored| stored.predates_releases)?;
    let all = inputs.desired();
    let members = inputs.observed.members().map(|found| &found.live);
    let mut left_by_hooks = Vec::from_iter(members.filter(|live| Hook::is_helm_hook(live)));
    for (key, release) in all.releases.iter().filter(|(key, release)| has_begun(inputs, key, release)) {
        let pending =
            Vec::from_iter(all.hooks_of(key).filter(|hook| is_pending(inputs, hook)).filter_map(Desired::event));
        let mut record = wanted::record(inputs, key, release);
        record.installed = pending.is_empty() || !pending.iter().all(|event| event.is_install());
        if pending.iter().any(|event| event.is_pre()) {
            record.progress = ReleaseProgress::Begun;
        } else if !pending.is_empty() {
            record.progress = ReleaseProgress::PreHooksDone;
        }
        if let ReleaseKey::Chart(id) = key {
            let own = left_by_hooks.extract_if(.., |live| release_label(live).is_none_or(|name| name == id.name));
            record
                .hook_objects
                .extend(own.filter(|live| all.hooks_named(&live.id).is_empty()).map(|it| it.id.full_name()));
        }
        inventory.record_release(key, record);
    }
    for hook in all.iter().filter(|desired| desired.is_hook() && !all.has(desired.id())) {
        inventory.forget_job(hook.id());
    }
    inventory.predates_releases = false;
    Some(inventory)
}

/// Whether an earlier sync had this release, or else the template has just gained it.
fn has_begun(inputs: Inputs, key: &ReleaseKey, release: &DesiredRelease) -> bool {
    let all = inputs.desired();
    let ids = all.iter().filter(|desired| desired.is_part_of(key)).map(Desired::id);
    let evidence = Vec::from_iter(ids.filter(|id| !cascades_on_delete(&id.kind) && id.name != "default"));
    let has_run = |hook: &Desired| matches!(inputs.observed.job_record(hook.id()), Some(JobRecord::Ran(_)));
    let is_known = match &release.chart {
        Some(chart) => !chart.is_install,
        None => evidence.is_empty() || all.hooks_of(key).any(has_run),
    };
    is_known || evidence.iter().any(|id| inputs.observed.live(id).is_some_and(|live| !live.is_terminating()))
}

/// Whether a hook has changed, or has yet to succeed.
fn is_pending(inputs: Inputs, hook: &Desired) -> bool {
    if hook.event().is_some_and(|event| event.is_delete() || event.is_rollback()) {
        return false;
    }
    match (inputs.observed.job_record(hook.id()), inputs.observed.live(hook.id())) {
        (Some(JobRecord::Due(_)), _) => true,
        _ if hook.event().is_some_and(HookEvent::is_install) => false,
        (Some(JobRecord::Ran(digest)), _) => hook.runs() && *digest != wanted::job_digest(inputs, hook),
        (None, Some(live)) if health::has_failed(&live.body()) => true,
        (None, Some(live)) => hook.unstable.is_empty() && !ssa::is_unchanged(&hook.body, live, &live.body()),
        // It may be one that a chart renders only for upgrades.
        (None, None) => hook.release.is_none() && !workload::deletes_itself(&hook.id().kind, &hook.body),
    }
}
