//! The template that a set holds after a run, which is what its revision records.

use std::collections::HashSet;

use super::desired::ALL_DATA;
use super::scope::as_applied;
use super::{Inputs, ReleaseKey};
use crate::kinds::workload;
use crate::model::{Hook, Manifest, ObjectId, Rendered};

pub fn applied_template(inputs: Inputs) -> Rendered {
    let mut rendered = inputs.desired().as_applied();
    let hooks = hooks_no_longer_rendered(&rendered, inputs);
    rendered.manifests.extend(hooks);
    rendered
}

/// A chart may render a hook only while its object is absent. A release that comes back needs that object too.
fn hooks_no_longer_rendered(rendered: &Rendered, inputs: Inputs) -> Vec<Manifest> {
    let hooks = rendered.all().filter(|it| it.hook_to_run().is_some());
    let known: HashSet<_> = hooks.flat_map(|it| possible_ids(it, inputs)).collect();
    let mut found = Vec::new();
    for live in inputs.observed.live_members() {
        if inputs.is_wanted(&live.id) || known.contains(&live.id) || workload::can_complete(&live.id.kind) {
            continue;
        }
        let Some(ReleaseKey::Chart(release)) = inputs.release_of_hook(live) else { continue };
        // Its data counts as made up, so a rollback leaves that as it is while the object exists.
        let random_fields = vec![ALL_DATA.into()];
        let manifest = Manifest { release: Some(release), random_fields, ..Manifest::without_source(as_applied(live)) };
        if inputs.stays(live) && manifest.hook_to_run().is_some_and(|it| is_only_for_syncs(&it)) {
            found.push(manifest);
        }
    }
    found
}

fn is_only_for_syncs(hook: &Hook) -> bool {
    hook.events.iter().all(|event| event.is_of_sync())
}

/// A hook is stored as it was written, whatever the scope of its kind.
fn possible_ids(manifest: &Manifest, inputs: Inputs) -> [ObjectId; 2] {
    let namespace = manifest.namespace.as_deref().unwrap_or(&inputs.set.namespace);
    [Some(namespace), None].map(|namespace| ObjectId::new(manifest.gvk.group_kind(), namespace, &manifest.name))
}
