//! A StatefulSet leaves PVCs behind. That is a loss if it starts again on empty ones, under another name or elsewhere.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::kinds::workload::Workload;
use crate::kinds::{references, storage};
use crate::model::kind::{PVC, STATEFUL_SET};
use crate::model::words::some_of;
use crate::model::{Effect, EffectType, Live, Note, ObjectId, PART_OF, json};
use crate::plan::annotations::is_expendable;
use crate::plan::effects::world::{Hidden, Transition};
use crate::plan::effects::{Effects, World};

const STARTS_EMPTY: &str = "it starts on empty volumes while PVCs with data stay behind";

pub fn find(world: &World, effects: &mut Effects) {
    for transition in world.transitions(|kind| *kind == STATEFUL_SET) {
        if let Some(note) = left_behind(world, &transition) {
            effects.note(transition.index, note);
        }
        let Some(new) = &transition.after else { continue };
        let predecessors = match &transition.before {
            Some(old) if forsakes_a_volume(old, new) => vec![old.clone()],
            Some(_) => continue,
            None => {
                let (unwanted, hidden) = unwanted_stateful_sets(world);
                if let Some(Hidden(why)) = hidden
                    && starts_empty(world, &Value::Null, new)
                {
                    let effect = Effect::unknown(EffectType::DataLoss, STARTS_EMPTY, &why, &transition.step.target.id);
                    effects.add_loss(world, transition.index, effect, &Value::Null);
                }
                unwanted
            }
        };
        for old in predecessors.iter().filter(|old| starts_empty(world, old, new)) {
            if let Some(effect) = of_move(world, old, new, &transition.step.target.id) {
                effects.add_loss(world, transition.index, effect, &Value::Null);
            }
        }
    }
}

/// The PVCs from its claim templates that it no longer uses after its step, and that stay.
fn left_behind(world: &World, transition: &Transition) -> Option<Note> {
    let after = transition.after.as_ref();
    let before = transition.before.as_ref().filter(|before| storage::drops_pvcs(before, after))?;
    let mut pvcs = world.list(PVC, transition.step.target.id.namespace.as_deref()).ok()?;
    pvcs.retain(|pvc| {
        let is_left = match after {
            Some(after) => storage::uses_pvc(before, &pvc.id) && !storage::uses_pvc(after, &pvc.id),
            None => storage::ordinal_in(before, &pvc.id).is_some(),
        };
        is_left && stays(world, pvc)
    });
    (!pvcs.is_empty()).then(|| Note::LeavesPvcs(pvcs.iter().map(|pvc| pvc.id.clone()).collect()))
}

fn stays(world: &World, pvc: &Live) -> bool {
    !pvc.is_terminating() && !world.is_deleted(&pvc.id)
}

/// The members of this set, and of the others of its Stack, that no template has any more. It makes no difference
/// whether this run prunes them. The second part says why there may be more.
fn unwanted_stateful_sets(world: &World) -> (Vec<Value>, Option<Hidden>) {
    let inputs = world.inputs;
    let owners = &inputs.stack.owners;
    let mut members = Vec::from_iter(inputs.observed.live_members());
    let mut namespaces = BTreeSet::new();
    for (set, inventory) in &owners.inventories.0 {
        if set != inputs.set && inventory.kinds.contains(&STATEFUL_SET.into()) {
            namespaces.extend(inventory.namespaces.iter().chain([&set.namespace]));
        }
    }
    let mut hidden = None;
    for namespace in namespaces {
        let is_of_other =
            |live: &&Live| live.label(PART_OF).and_then(|it| owners.old_set(it)).is_some_and(|it| it != inputs.set);
        match world.list(STATEFUL_SET, Some(namespace)) {
            Ok(all) => members.extend(all.into_iter().filter(is_of_other)),
            Err(why) => hidden = Some(why),
        }
    }
    let is_unwanted = |live: &&Live| match inputs.desired().ordinary_named(&live.id) {
        Some(desired) => desired.is_leftover,
        None => !inputs.is_wanted(&live.id),
    };
    let unwanted = members.into_iter().filter(|live| live.id.kind == STATEFUL_SET).filter(is_unwanted);
    (unwanted.map(Live::body).collect(), hidden)
}

/// By another name for a claim template, by other ordinals, or by mounting another PVC. Scaling is no such change.
fn forsakes_a_volume(before: &Value, after: &Value) -> bool {
    let old = storage::ordinals(before);
    let new = storage::ordinals(after);
    old.start != new.start && !new.contains(&old.start) && !old.contains(&new.start)
        || storage::claim_names(before).iter().any(|claim| !storage::claim_names(after).contains(claim))
        || mounted_pvcs(before).iter().any(|pvc| !mounted_pvcs(after).contains(pvc))
}

/// Those that its Pods name, as opposed to those from its claim templates.
fn mounted_pvcs(stateful_set: &Value) -> Vec<ObjectId> {
    let mut ids = references::needs(stateful_set, stateful_set["metadata"]["namespace"].as_str());
    ids.retain(|id| id.kind == PVC);
    ids
}

/// Whether the first Pod of `new` would get a volume with no data. A source that `old` has too is where that began.
fn starts_empty(world: &World, old: &Value, new: &Value) -> bool {
    let old_templates = storage::pvcs_of_pod(old, 0);
    let names_data = |claim: &Value| {
        let source = storage::data_source(claim);
        source.is_some() && old_templates.iter().all(|(_, template)| storage::data_source(template) != source)
    };
    let is_empty = |pvc: &ObjectId, template: &Value| match world.after(pvc) {
        Ok(Some(claim)) => !names_data(&claim) && (world.will_be_created(pvc) || !world.inputs.options.is_preview),
        _ => !names_data(template),
    };
    let mut claims = storage::pvcs_of_pod(new, storage::ordinals(new).start).into_iter();
    claims.any(|(pvc, template)| is_empty(&pvc, template))
        || mounted_pvcs(new).iter().any(|pvc| world.will_be_created(pvc) && is_empty(pvc, &Value::Null))
        || turns_pvc_into_empty_dir(old, new)
}

/// What a chart does when its persistence is switched off. A volume is known by its name, or by where it is mounted.
fn turns_pvc_into_empty_dir(old: &Value, new: &Value) -> bool {
    fn volumes_of<'a>(stateful_set: &'a Value, r#type: &str) -> Vec<&'a str> {
        let volumes = Workload(stateful_set).pod().volumes().iter();
        volumes.filter(|volume| volume.get(r#type).is_some()).map(|volume| json::text(&volume["name"])).collect()
    }
    fn with_paths<'a>(stateful_set: &'a Value, names: Vec<&'a str>) -> BTreeSet<&'a str> {
        let mounts = Workload(stateful_set).pod().containers().flat_map(|it| json::items(&it.0["volumeMounts"]));
        let paths = mounts.filter(|it| names.contains(&json::text(&it["name"]))).map(|it| json::text(&it["mountPath"]));
        paths.chain(names.iter().copied()).collect()
    }
    let persistent = with_paths(old, [storage::claim_names(old), volumes_of(old, "persistentVolumeClaim")].concat());
    !persistent.is_disjoint(&with_paths(new, volumes_of(new, "emptyDir")))
}

/// Otherwise one application may just have made way for another.
fn are_alike(old: &Value, new: &Value) -> bool {
    old["metadata"]["name"] == new["metadata"]["name"]
        || old["spec"]["selector"] == new["spec"]["selector"]
        || program(old) == program(new)
}

/// The first container's image, with no registry, tag or digest.
fn program(stateful_set: &Value) -> Option<&str> {
    let image = Workload(stateful_set).pod().app_containers().next()?.image()?;
    image.rsplit('/').next()?.split([':', '@']).next()
}

fn of_move(world: &World, old: &Value, new: &Value, id: &ObjectId) -> Option<Effect> {
    let old_mounts = mounted_pvcs(old);
    if old_mounts.is_empty() && storage::claim_names(old).is_empty() {
        return None;
    }
    let mut effect = match world.list(PVC, old["metadata"]["namespace"].as_str()) {
        Err(Hidden(why)) => Effect::unknown(EffectType::DataLoss, STARTS_EMPTY, &why, id),
        Ok(mut pvcs) => {
            pvcs.retain(|pvc| storage::ordinal_in(old, &pvc.id).is_some() || old_mounts.contains(&pvc.id));
            pvcs.retain(|pvc| {
                stays(world, pvc) && !storage::uses_pvc(new, &pvc.id) && !mounted_pvcs(new).contains(&pvc.id)
            });
            pvcs.retain(|pvc| world.inputs.options.is_preview || storage::volume_of(&pvc.body()).is_some());
            if pvcs.is_empty() {
                return None;
            }
            let ids = Vec::from_iter(pvcs.iter().map(|pvc| pvc.id.clone()));
            let message = format!("{id} starts on empty volumes, and the data stays behind in {}", some_of(&ids));
            let has_consent = pvcs.iter().all(|pvc| is_expendable(&pvc.body()));
            Effect { has_consent, ..Effect::new(EffectType::DataLoss, message, ids) }
        }
    };
    effect.has_consent |= is_expendable(old);
    let remedy = "leave it its name, its namespace and its claims, or first make the new PVCs from the old ones";
    Some(effect.possible_if(!are_alike(old, new)).with_remedy(remedy))
}
