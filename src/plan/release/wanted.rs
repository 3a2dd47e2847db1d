//! The records that the inventory gets once a release, or a Job, is as the template has it.

use std::collections::BTreeSet;

use super::record::{ReleaseKey, ReleaseRecord};
use crate::model::{Hook, HookEvent, PART_OF, json};
use crate::plan::Inputs;
use crate::plan::desired::{Desired, DesiredRelease};
use crate::plan::fingerprint::Fingerprint;

pub fn record(inputs: Inputs, key: &ReleaseKey, release: &DesiredRelease) -> ReleaseRecord {
    let seal = |fingerprint: Fingerprint| fingerprint.seal(&inputs.observed.label).predicted;
    let digest = |of_install: bool| {
        let mut bodies = Vec::new();
        let counts = |event: HookEvent| event.is_install() == of_install && !event.is_rollback();
        for hook in inputs.desired().hooks_of(key).filter(|hook| hook.event().is_some_and(counts)) {
            let sources = hook.links.restart_on.iter().map(|source| &inputs.desired()[*source]);
            bodies.extend(std::iter::once(hook).chain(sources).map(|it| it.without_unstable(&it.body)));
        }
        seal(Fingerprint::new(&bodies, &Vec::from_iter(bodies.iter().map(|body| &**body))))
    };
    let is_hook = |desired: &&Desired| desired.release_key() == *key && Hook::of(&desired.body, true).is_some();
    let mut hook_objects: BTreeSet<_> = inputs.desired().iter().filter(is_hook).map(|it| it.id().full_name()).collect();
    for member in inputs.observed.members().map(|found| &found.live) {
        if inputs.release_of_hook(member).as_ref() == Some(key) {
            hook_objects.insert(member.id.full_name());
        }
    }
    ReleaseRecord {
        inputs: match &release.chart {
            Some(chart) => seal(Fingerprint::of_secret(&chart.inputs)),
            None => digest(true),
        },
        hooks: digest(false),
        hook_objects,
        has_delete_hooks: release.has_delete_hooks,
        ..ReleaseRecord::default()
    }
}

pub fn job_digest(inputs: Inputs, desired: &Desired) -> String {
    job_digest_in(&inputs.observed.label, inputs, desired)
}

/// As the set with this label would record it.
pub fn job_digest_in(label: &str, inputs: Inputs, desired: &Desired) -> String {
    let sources = desired.links.restart_on.iter().map(|source| &*inputs.desired()[*source].body);
    let mut labelled: Vec<_> = std::iter::once(&*desired.body).chain(sources).cloned().collect();
    for body in &mut labelled {
        json::set(body, &["metadata", "labels", PART_OF], label.into());
    }
    let bodies = Vec::from_iter(&labelled);
    Fingerprint::new(&bodies, &bodies).seal(label).predicted
}
