//! The template that a set holds after a run, which is what its revision records.

use std::collections::{HashMap, HashSet};

use super::desired::copy_random_fields;
use super::scope::as_applied;
use super::{Inputs, Plan, ReleaseKey};
use crate::kinds::{secret, workload};
use crate::model::{Hook, Manifest, ObjectId, Rendered, SECRET_FIELDS};

pub fn applied_template(inputs: Inputs, plan: &Plan) -> Rendered {
    let mut rendered = inputs.desired().as_applied();
    record_made_up_values(&mut rendered, inputs, plan);
    let hooks = hooks_no_longer_rendered(&rendered, inputs);
    rendered.manifests.extend(hooks);
    rendered
}

/// What a chart makes up this time is not applied to an object that the run leaves alone.
fn record_made_up_values(rendered: &mut Rendered, inputs: Inputs, plan: &Plan) {
    let sent: HashMap<_, _> = plan.steps().filter_map(|step| Some((&step.target.id, step.applied_body()?))).collect();
    for manifest in rendered.manifests.iter_mut().filter(|it| !it.random_fields.is_empty()) {
        let Some(live) = possible_ids(manifest, inputs).iter().find_map(|id| inputs.observed.live(id)) else {
            continue;
        };
        if live.id.kind.is_secret() {
            secret::fold_string_data(&mut manifest.body);
        } else if workload::can_complete(&live.id.kind) || manifest.hook().is_some_and(|it| !is_only_for_syncs(&it)) {
            // It is applied afresh when it is next used, and the rest of that field may be out of date.
            continue;
        }
        // A field that was secret must not be recorded as one that is not.
        if live.annotation(SECRET_FIELDS) != manifest.body["metadata"]["annotations"][SECRET_FIELDS].as_str() {
            continue;
        }
        copy_random_fields(&manifest.random_fields, &live.body(), &mut manifest.body);
        if let Some(body) = sent.get(&live.id) {
            copy_random_fields(&manifest.random_fields, body, &mut manifest.body);
        }
    }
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
        let random_fields = vec!["/data".into()];
        let manifest = Manifest { release: Some(release), random_fields, ..Manifest::without_source(as_applied(live)) };
        if inputs.stays(live) && manifest.hook_to_run().is_some_and(|it| is_only_for_syncs(&it)) {
            found.push(manifest);
        }
    }
    found
}

fn is_only_for_syncs(hook: &Hook) -> bool {
    hook.events.iter().all(|event| !event.is_delete() && !event.is_rollback())
}

/// A hook is stored as it was written, whatever the scope of its kind.
fn possible_ids(manifest: &Manifest, inputs: Inputs) -> [ObjectId; 2] {
    let namespace = manifest.namespace.as_deref().unwrap_or(&inputs.set.namespace);
    [Some(namespace), None].map(|namespace| ObjectId::new(manifest.gvk.group_kind(), namespace, &manifest.name))
}
