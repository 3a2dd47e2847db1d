//! A volume goes, or a CRD stops holding what its instances have.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::world::{Hidden, StepIndex, Transition};
use super::{Effects, World};
use crate::diff::crd;
use crate::kinds::storage;
use crate::model::kind::PV;
use crate::model::words::{count, some_of};
use crate::model::{CascadeRisk, Effect, EffectType, GroupKind, Note, ObjectId, Resource, json};
use crate::schema::{self, Misfit};

pub fn find(world: &World, effects: &mut Effects) {
    let volumes = world.deleted().filter(|(id, _)| storage::is_pvc_or_pv(&id.kind));
    let mut found: Vec<_> = volumes.map(|(id, step)| (step, of_volume(world, id))).collect();
    // A PV that goes with its PVC is told of there.
    let told: BTreeSet<_> = found.iter().filter_map(|(step, it)| Some((*step, it.objects.get(1)?.clone()))).collect();
    found.retain(|(step, effect)| !told.contains(&(*step, effect.objects[0].clone())));
    for (step, effect) in found {
        effects.add(step, effect);
    }
    for (index, step) in world.steps.iter().enumerate() {
        let (index, id) = (StepIndex(index), &step.target.id);
        for note in &step.change.notes {
            match note {
                Note::Cascades(CascadeRisk::Foreign(instances)) if id.kind.is_crd() => {
                    let message = format!("it deletes {} outside the set", count(instances.len(), "instance"));
                    effects.add(index, Effect::new(EffectType::DataLoss, message, instances.clone()));
                }
                Note::Cascades(CascadeRisk::Foreign(_)) => {}
                Note::Cascades(_) => {
                    let why = "what goes with it cannot be listed";
                    effects.add(index, Effect::unknown(EffectType::DataLoss, "data is lost", why, id));
                }
                _ => {}
            }
        }
    }
    for definition in world.transitions(GroupKind::is_crd) {
        if let Err(Hidden(why)) = of_definition(world, &definition, effects) {
            let question = "instances set a field that it drops or tightens";
            effects.add(
                definition.index,
                Effect::unknown(EffectType::DataLoss, question, &why, &definition.step.target.id),
            );
        }
    }
}

fn of_volume(world: &World, id: &ObjectId) -> Effect {
    let policy = |volume: &Value| match json::text(&volume["spec"]["persistentVolumeReclaimPolicy"]) {
        "Retain" => "the reclaim policy Retain, so its data stays behind".into(),
        policy => format!("the reclaim policy {policy}, so its data is deleted"),
    };
    let mut objects = vec![id.clone()];
    let fate = match world.before(id) {
        Ok(Some(volume)) if id.kind == PV => format!("it has {}", policy(&volume)),
        Ok(Some(claim)) if !json::text(&claim["spec"]["volumeName"]).is_empty() => {
            let volume = ObjectId::new(PV, None, json::text(&claim["spec"]["volumeName"]));
            objects.push(volume.clone());
            // The plan may change the policy first.
            match world.after(&volume).and_then(|after| after.map_or_else(|| world.before(&volume), |it| Ok(Some(it))))
            {
                Ok(Some(found)) => format!("{volume} has {}", policy(&found)),
                Ok(None) => format!("{volume} does not exist"),
                Err(Hidden(why)) => format!("its reclaim policy is unknown: {why}"),
            }
        }
        Ok(Some(claim)) if claim["status"].is_null() => "its volume is unknown".into(),
        Ok(_) => "it is bound to no volume".into(),
        Err(Hidden(why)) => format!("its reclaim policy is unknown: {why}"),
    };
    Effect::new(EffectType::DataLoss, format!("{id} is deleted, and {fate}"), objects)
}

fn of_definition(world: &World, definition: &Transition, effects: &mut Effects) -> Result<(), Hidden> {
    let (Some(before), Some(after), None) =
        (&definition.before, &definition.after, definition.step.operation.deleted())
    else {
        return Ok(());
    };
    let mut affected: BTreeMap<Misfit, BTreeSet<ObjectId>> = BTreeMap::new();
    for (rank, resource) in Resource::defined_by(before).iter().enumerate() {
        let version = &resource.gvk.version;
        let mut successors = BTreeSet::from([version.as_str()]);
        // With no webhook to convert it, an instance is pruned by the schema of a new storage version.
        if rank == 0 && after["spec"]["conversion"]["strategy"] != "Webhook" {
            let versions = json::items(&after["spec"]["versions"]).iter();
            successors.extend(versions.filter(|it| it["storage"] == true).map(|it| json::text(&it["name"])));
        }
        for new in successors.into_iter().filter_map(|name| crd::schema_of(after, name)) {
            let Some(old) = crd::schema_of(before, version).filter(|old| crd::narrows(old, new)) else { continue };
            for live in world.list_at(resource, None)? {
                // The plan's own write of an instance is checked against the new schema.
                let instance =
                    if world.step_of(&live.id).is_some() { world.after(&live.id)? } else { Some(live.body()) };
                let Some(instance) = instance else { continue };
                for misfit in schema::misfits(&instance, new).difference(&schema::misfits(&instance, old)) {
                    affected.entry(misfit.clone()).or_default().insert(live.id.clone());
                }
            }
        }
    }
    for (Misfit { is_dropped, field }, ids) in affected {
        let ids = Vec::from_iter(ids);
        let (instances, names) = (count(ids.len(), "instance"), some_of(&ids));
        let message = match is_dropped {
            true => format!("it drops {field}, which is set in {instances}: {names}"),
            false => format!("it makes {field} invalid in {instances}: {names}"),
        };
        effects.add(definition.index, Effect::new(EffectType::DataLoss, message, ids));
    }
    Ok(())
}
