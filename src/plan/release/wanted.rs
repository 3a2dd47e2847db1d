//! The records that the inventory gets once a release, or a Job, is as the template has it; and those for an inventory
//! that has none.

use std::collections::BTreeSet;

use super::life_cycle::shows_install;
use super::record::{ReleaseKey, ReleaseProgress, ReleaseRecord};
use crate::kinds::workload;
use crate::model::{Hook, HookEvent, PART_OF, json};
use crate::plan::desired::{Desired, DesiredRelease};
use crate::plan::fingerprint::Fingerprint;
use crate::plan::inputs::release_label;
use crate::plan::{Inputs, Inventory, JobRecord};
use crate::{health, ssa};

pub fn record(inputs: Inputs, key: &ReleaseKey, release: &DesiredRelease) -> ReleaseRecord {
    let seal = |fingerprint: Fingerprint| fingerprint.seal(&inputs.observed.label).predicted;
    let digest = |of_install: bool| {
        let mut bodies = Vec::new();
        let counts = |event: HookEvent| event.is_install() == of_install && !event.is_rollback();
        for hook in inputs.desired().hooks_of(key).filter(|hook| hook.event().is_some_and(counts)) {
            let sources = hook.links.restart_on.iter().map(|source| &inputs.desired()[*source]);
            bodies.extend(std::iter::once(hook).chain(sources).map(|it| it.without_random_fields(&it.body)));
        }
        seal(Fingerprint::new(&bodies, &Vec::from_iter(bodies.iter().map(|body| &**body))))
    };
    let is_hook = |desired: &&Desired| desired.release_key() == *key && Hook::of(&desired.body, true).is_some();
    let mut hook_objects: BTreeSet<_> = inputs.desired().iter().filter(is_hook).map(|it| it.id().full_name()).collect();
    for member in inputs.observed.live_members() {
        if inputs.release_of_hook(member).as_ref() == Some(key) {
            hook_objects.insert(member.id.full_name());
        }
    }
    let has_delete_hooks = release.has_delete_hooks;
    let record = ReleaseRecord { hooks: digest(false), hook_objects, has_delete_hooks, ..ReleaseRecord::default() };
    let Some(chart) = &release.chart else { return ReleaseRecord { inputs: digest(true), ..record } };
    let crds = inputs.desired().ordinary().filter(|it| it.is_part_of(key) && it.id().kind.is_crd());
    let ReleaseRecord { inputs: sealed, packages, .. } = ReleaseRecord::of_inputs(&inputs.observed.label, chart);
    ReleaseRecord {
        inputs: sealed,
        packages,
        revision: chart.revision,
        random_names: chart.random_names.clone(),
        has_old_annotations: chart.renews_annotations,
        has_empty_chart: chart.has_empty_chart,
        crds: Some(crds.map(|crd| crd.id().name.clone()).collect()),
        ..record
    }
}

pub fn job_digest(inputs: Inputs, desired: &Desired) -> String {
    job_digest_in(&inputs.observed.label, inputs, desired)
}

/// As the set with this label would record it.
pub fn job_digest_in(label: &str, inputs: Inputs, desired: &Desired) -> String {
    let own = desired.without_random_fields(&desired.body);
    let sources = desired.links.restart_on.iter().map(|source| &*inputs.desired()[*source].body);
    let mut labelled: Vec<_> = std::iter::once(&*own).chain(sources).cloned().collect();
    for body in &mut labelled {
        json::set(body, &["metadata", "labels", PART_OF], label.into());
    }
    let bodies = Vec::from_iter(&labelled);
    Fingerprint::new(&bodies, &bodies).seal(label).predicted
}

/// Gives an inventory from before there were records of releases its records. It has one for each hook instead.
/// `None` if it needs none. The result is stored with the first plan that writes anyway.
pub fn migrate(inputs: Inputs) -> Option<Inventory> {
    let mut inventory =
        inputs.observed.inventory.clone().filter(|it| it.predates_releases && !inputs.goal.is_test())?;
    let all = inputs.desired();
    let mut left_by_hooks = Vec::from_iter(inputs.observed.live_members().filter(|live| Hook::is_helm_hook(live)));
    for (key, release) in all.releases.iter().filter(|(key, release)| has_begun(inputs, key, release)) {
        let pending =
            Vec::from_iter(all.hooks_of(key).filter(|hook| is_pending(inputs, hook)).filter_map(Desired::event));
        let mut record = record(inputs, key, release);
        record.installed = pending.is_empty() || !pending.iter().all(|event| event.is_install());
        if pending.iter().any(|event| event.is_pre()) {
            record.progress = ReleaseProgress::Begun;
        } else if !pending.is_empty() {
            record.progress = ReleaseProgress::PreHooksDone;
        }
        if let ReleaseKey::Chart(id) = key {
            let own = left_by_hooks.extract_if(.., |live| release_label(live).is_none_or(|name| name == id.name));
            let unrendered = own.filter(|live| all.hooks_named(&live.id).is_empty());
            record.hook_objects.extend(unrendered.map(|live| live.id.full_name()));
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
    let own = all.iter().filter(|desired| desired.is_part_of(key));
    let evidence = Vec::from_iter(own.filter(|it| shows_install(it.id(), &it.body)).map(Desired::id));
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
        (Some(JobRecord::Ran(digest)), _) => hook.runs() && *digest != job_digest(inputs, hook),
        (None, Some(live)) if health::has_failed(&live.body()) => true,
        (None, Some(live)) => hook.random_fields.is_empty() && !ssa::is_unchanged(&hook.body, live, &live.body()),
        // It may be one that a chart renders only for upgrades.
        (None, None) => hook.release.is_none() && !workload::deletes_itself(&hook.id().kind, &hook.body),
    }
}
