//! A StatefulSet leaves PVCs behind. That is a loss if it starts again on empty ones, under another name or elsewhere.

use serde_json::Value;

use super::add;
use crate::kinds::{references, storage, workload};
use crate::model::kind::{PVC, STATEFUL_SET};
use crate::model::words::some_of;
use crate::model::{Effect, EffectType, Live, Note, ObjectId, json};
use crate::plan::annotations::is_expendable;
use crate::plan::effects::world::{Hidden, Transition};
use crate::plan::effects::{Effects, World};
use crate::plan::{Operation, consent};

/// The StatefulSet that carries on for one that leaves its PVCs.
struct Successor<'a> {
    id: &'a ObjectId,
    body: &'a Value,
    /// Otherwise one application may just have made way for another.
    is_alike: bool,
}

pub fn find(world: &World, effects: &mut Effects) {
    for transition in world.transitions(|kind| *kind == STATEFUL_SET) {
        let Some(before) = &transition.before else { continue };
        if !storage::drops_pvcs(before, transition.after.as_ref()) {
            continue;
        }
        let left = left_behind(world, &transition, before);
        if let Ok(pvcs @ [_, ..]) = left.as_deref() {
            effects.note(transition.index, Note::LeavesPvcs(pvcs.iter().map(|pvc| pvc.id.clone()).collect()));
        }
        if let Some(successor) = successor(world, &transition, before)
            && let Some(effect) = of_move(world, &transition, &successor, left)
        {
            add(world, effects, transition.index, effect, &Value::Null);
        }
    }
}

/// The PVCs that it no longer uses after its step, and that stay.
fn left_behind<'a>(world: &World<'a>, transition: &Transition, before: &Value) -> Result<Vec<&'a Live>, Hidden> {
    let mut pvcs = world.list(PVC, transition.step.target.id.namespace.as_deref())?;
    pvcs.retain(|pvc| {
        let is_left = match &transition.after {
            Some(after) => storage::uses_pvc(before, &pvc.id) && !storage::uses_pvc(after, &pvc.id),
            None => storage::ordinal_in(before, &pvc.id).is_some(),
        };
        is_left && !pvc.is_terminating() && !world.is_deleted(&pvc.id)
    });
    Ok(pvcs)
}

/// One that would start with an empty volume: the same one, or a new one in any set of the Stack.
fn successor<'a>(world: &World<'a>, transition: &'a Transition, before: &Value) -> Option<Successor<'a>> {
    if let Some(after) = &transition.after {
        let is_affected = forsakes_all_pvcs_of_a_claim(before, after)
            && (starts_empty(world, after) || turns_claim_into_empty_dir(before, after));
        return is_affected.then_some(Successor { id: &transition.step.target.id, body: after, is_alike: true });
    }
    let inputs = world.inputs;
    let of_other_sets = inputs.stack.owners.of_others(inputs.set).map(|(_, desired)| desired);
    let mut found = None;
    for desired in inputs.desired().ordinary().chain(of_other_sets).filter(|it| it.id().kind == STATEFUL_SET) {
        let id = desired.id();
        let body = &*desired.body;
        let is_new = world.is_to_come(id) || !matches!(world.before(id), Ok(Some(_)));
        if is_new && (starts_empty(world, body) || turns_claim_into_empty_dir(before, body)) {
            let successor = Successor { id, body, is_alike: are_alike(before, body) };
            if successor.is_alike {
                return Some(successor);
            }
            found = Some(successor);
        }
    }
    found
}

/// By another name for a claim template, or by other ordinals. Scaling is no such change.
fn forsakes_all_pvcs_of_a_claim(before: &Value, after: &Value) -> bool {
    let old = storage::ordinals(before);
    let new = storage::ordinals(after);
    let prefixes = storage::pvc_prefixes(after);
    old.start != new.start && !new.contains(&old.start) && !old.contains(&new.start)
        || storage::pvc_prefixes(before).iter().any(|prefix| !prefixes.contains(prefix))
}

/// Whether its first Pod would get a PVC that is new, and names no data to start from.
fn starts_empty(world: &World, stateful_set: &Value) -> bool {
    storage::pvcs_of_pod(stateful_set, storage::ordinals(stateful_set).start)
        .into_iter()
        .any(|(pvc, template)| !storage::names_its_data(template) && !matches!(world.after(&pvc), Ok(Some(_))))
}

/// What a chart does when its persistence is switched off.
fn turns_claim_into_empty_dir(before: &Value, after: &Value) -> bool {
    let claims = storage::claim_names(before);
    let mut volumes = json::items(&workload::pod_spec(after)["volumes"]).iter();
    volumes.any(|volume| volume.get("emptyDir").is_some() && claims.contains(&json::text(&volume["name"])))
}

fn are_alike(old: &Value, new: &Value) -> bool {
    old["metadata"]["name"] == new["metadata"]["name"]
        || old["spec"]["selector"] == new["spec"]["selector"]
        || program(old) == program(new)
}

/// The first container's image, with no registry, tag or digest.
fn program(stateful_set: &Value) -> Option<&str> {
    let image = workload::pod_spec(stateful_set)["containers"][0]["image"].as_str()?;
    image.rsplit('/').next()?.split([':', '@']).next()
}

fn of_move(
    world: &World,
    transition: &Transition,
    successor: &Successor,
    left: Result<Vec<&Live>, Hidden>,
) -> Option<Effect> {
    let id = &transition.step.target.id;
    let effect = match left {
        Err(Hidden(why)) => {
            let question = format!("{} starts on empty volumes while PVCs with data stay behind", successor.id);
            Effect::unknown(EffectType::DataLoss, &question, &why, id)
        }
        Ok(mut pvcs) => {
            let mounted = references::needs(successor.body, successor.id.namespace.as_deref());
            let is_preview = world.inputs.options.is_preview;
            pvcs.retain(|pvc| !mounted.contains(&pvc.id) && (is_preview || storage::volume_of(&pvc.body()).is_some()));
            if pvcs.is_empty() {
                return None;
            }
            let ids = Vec::from_iter(pvcs.iter().map(|pvc| pvc.id.clone()));
            let message =
                format!("{} starts on empty volumes, and the data stays behind in {}", successor.id, some_of(&ids));
            let has_consent = pvcs.iter().all(|pvc| is_expendable(&pvc.body()));
            Effect { has_consent, ..Effect::new(EffectType::DataLoss, message, ids) }
        }
    };
    let remedy = match transition.step.operation {
        Operation::Destroy(_) => format!(
            "leave it its name and namespace, or first make the new PVCs from the old ones; to run both, {}",
            consent::how_to_keep(world.inputs, id)
        ),
        _ => "leave its claim templates and its ordinals as they are, or first make the new PVCs from the old ones"
            .into(),
    };
    Some(effect.possible_if(!successor.is_alike).with_remedy(remedy))
}
