//! Pods still use an object that is pruned. If they are on their way out, the prune waits for them instead.

use std::collections::BTreeSet;

use crate::kinds::references;
use crate::kinds::workload::{self, Workload};
use crate::model::kind::SECRET;
use crate::model::words::{count, some_of};
use crate::model::{Effect, EffectType, Note, ObjectId};
use crate::plan::effects::workloads::WorkloadChange;
use crate::plan::effects::world::{StepIndex, Unreadable};
use crate::plan::effects::{Effects, Workloads, World};
use crate::plan::old_pods;

pub fn find(world: &World, workloads: &Workloads, index: StepIndex, effects: &mut Effects) {
    let step = world.step(index);
    let id = &step.target.id;
    let namespace = id.namespace.as_deref();
    let home = namespace.map(ObjectId::of_namespace);
    if world.is_made_by_kubernetes(id)
        || !world.inputs.desired().hooks_named(id).is_empty()
        || home.is_some_and(|it| world.step_of(&it).is_some() && matches!(world.after(&it), Ok(None)))
    {
        return;
    }
    effects.add(index, lost_pull_secret(workloads, id));
    let may_hold = old_pods::may_hold(world.inputs, step);
    let still_names_it =
        |it: &WorkloadChange| it.after.as_ref().is_some_and(|it| references::all_named(it, namespace).contains(id));
    let pods = match workloads.pods_beside(world, id) {
        Ok(pods) => pods,
        Err(Unreadable(why)) => {
            effects.add(index, Effect::unknown(EffectType::BrokenReference, "Pods still use it", &why, id));
            let has_ready_pods =
                |it: &WorkloadChange| it.before.as_ref().is_some_and(|old| workload::ready_count(&it.id.kind, old) > 0);
            // No template tells what the Pods of an earlier one use.
            let users = workloads.naming(id).chain(workloads.with_old_pods_beside(id));
            let users = users.filter(|it| may_hold && world.can_await(&it.id) && has_ready_pods(it));
            let ids = BTreeSet::from_iter(users.filter(|it| !still_names_it(it)).map(|it| it.id.clone()));
            effects.wait(index, ids.into_iter().collect());
            return;
        }
    };
    let mut awaited = Vec::new();
    let mut users = Vec::new();
    for pod in pods.naming(id) {
        let owner = workloads.owner_of(pod);
        // Workloads are deleted before what they use is.
        if !step.change.is_early() && owner.is_some_and(|it| it.is_deleted) {
            continue;
        }
        if may_hold && old_pods::holds(world.inputs, &pod.live, &pod.body, id) {
            awaited.push(pod.live.id.name.clone());
            continue;
        }
        // One that has not started loses nothing if it is replaced. If its workload still names the
        // object, the effect is reported for that workload.
        let is_replaced = may_hold && owner.is_some_and(|it| it.renews_all_pods());
        let is_needed = references::needs(&pod.body, namespace).contains(id);
        if pod.stays() && is_needed && !is_replaced && !owner.is_some_and(still_names_it) {
            users.push(pod.live.id.clone());
        }
    }
    if !awaited.is_empty() {
        effects.note(index, Note::AwaitsOldPods(awaited));
    }
    if !users.is_empty() {
        let names = some_of(&Vec::from_iter(users.iter().map(|pod| &pod.name)));
        let message = format!("it is still used by {}: {names}", count(users.len(), "Pod"));
        effects.add(index, Effect::new(EffectType::BrokenReference, message, users));
    }
}

/// The kubelet goes on without it, so only a pull that needs it fails.
fn lost_pull_secret(workloads: &Workloads, id: &ObjectId) -> Option<Effect> {
    let pulls_with_it = |it: &&WorkloadChange| {
        let mut names = it.after.iter().flat_map(|after| references::pull_secrets(Workload(after).pod()));
        id.kind == SECRET && names.any(|name| *name == *id.name)
    };
    let users = Vec::from_iter(workloads.naming(id).filter(pulls_with_it).map(|it| it.id.clone()));
    let message = format!("the Pods of {} still pull their images with it", some_of(&users));
    (!users.is_empty()).then(|| Effect::new(EffectType::BrokenReference, message, users).possible_if(true))
}
