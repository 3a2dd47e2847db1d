//! A PVC or a PV is deleted, or a released volume is reclaimed.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::kinds::storage;
use crate::model::kind::{PV, PVC};
use crate::model::{CascadeRisk, Effect, EffectType, Note, ObjectId};
use crate::plan::Step;
use crate::plan::effects::world::{Transition, Unreadable};
use crate::plan::effects::{Effects, World};

pub fn find(world: &World, effects: &mut Effects) {
    let mut deleted = Vec::from_iter(world.deleted().filter(|(id, _)| storage::is_pvc_or_pv(&id.kind)));
    // A PV that goes with its PVC is reported with that PVC.
    deleted.sort_by_key(|(id, _)| id.kind == PV);
    let mut reported = BTreeSet::new();
    for (id, index) in deleted {
        if reported.contains(&(index, id.clone())) {
            continue;
        }
        let before = world.before(id);
        let Some(mut effect) = of_deletion(world, id, &before) else { continue };
        reported.extend(effect.objects.iter().map(|id| (index, id.clone())));
        effect.remedy = remedy(world.step(index), id);
        effects.add_loss(world, index, effect, &before.ok().flatten().unwrap_or_default());
    }
    for volume in world.transitions(|kind| *kind == PV) {
        if let Some(effect) = of_reclaim(world, &volume) {
            let effect = effect.with_remedy("set its persistentVolumeReclaimPolicy to Retain");
            effects.add_loss(world, volume.index, effect, &Value::Null);
        }
    }
    for (index, step) in world.indexed_steps() {
        if let Some(why) = why_unseen(world, step) {
            let mut effect = Effect::unknown(EffectType::DataLoss, "data is lost", &why, &step.target.id);
            effect.has_consent = world.inputs.options.allow_cascade;
            effects.add_loss(world, index, effect, &Value::Null);
        }
    }
}

/// `None` for a PVC that was never bound.
fn of_deletion(world: &World, id: &ObjectId, before: &Result<Option<Value>, Unreadable>) -> Option<Effect> {
    let effect = |fate: &str| Effect::new(EffectType::DataLoss, format!("{id} is deleted, and {fate}"), [id.clone()]);
    let object = match before {
        Ok(object) => object.as_ref()?,
        Err(Unreadable(why)) => return Some(effect(&format!("its reclaim policy is unknown: {why}"))),
    };
    let is_preview = world.inputs.options.is_preview;
    if id.kind == PV {
        let is_unused = object["status"]["phase"] == "Available" && !is_preview;
        return Some(effect(&format!("it has {}", policy(object))).possible_if(is_unused));
    }
    let Some(volume_id) = storage::volume_of(object) else {
        return is_preview.then(|| effect("its volume is unknown"));
    };
    // The plan may change the policy first.
    let volume = match world.after(&volume_id) {
        Ok(None) => world.before(&volume_id),
        after => after,
    };
    let is_pending = object["status"]["phase"] == "Pending" && !is_preview;
    let fate = match volume {
        Ok(Some(volume)) if is_pending && storage::claim_of(&volume).is_some_and(|claim| claim != *id) => return None,
        Ok(Some(volume)) => format!("{volume_id} has {}", policy(&volume)),
        Ok(None) if is_pending => return None,
        Ok(None) if is_preview => "its volume is unknown".into(),
        Ok(None) => format!("{volume_id} does not exist"),
        Err(Unreadable(why)) => format!("its reclaim policy is unknown: {why}"),
    };
    let mut effect = effect(&fate).possible_if(storage::is_ephemeral(object));
    effect.objects.push(volume_id);
    Some(effect)
}

fn policy(volume: &Value) -> String {
    let policy = storage::reclaim_policy(volume);
    let fate = if storage::is_wiped_on_release(volume) { "is deleted" } else { "stays behind" };
    format!("the reclaim policy {policy}, so its data {fate}")
}

/// For a step that writes its object.
fn remedy(step: &Step, lost: &ObjectId) -> Option<String> {
    step.apply()?;
    let is_by_policy =
        step.change.notes.iter().any(|note| matches!(note, Note::DeletesPvcs(ids) if ids.contains(lost)));
    Some(if is_by_policy {
        "set its persistentVolumeClaimRetentionPolicy to Retain, or leave its replicas as they are".into()
    } else {
        format!("take back the change, or first remove the ownerReferences of {lost}")
    })
}

/// Kubernetes wipes a volume as soon as its claim is gone and its policy says so, whichever comes last.
fn of_reclaim(world: &World, volume: &Transition) -> Option<Effect> {
    let id = &volume.step.target.id;
    let after = volume.after.as_ref().filter(|after| storage::is_wiped_on_release(after))?;
    let claim = storage::claim_of(after)?;
    let uid = after["spec"]["claimRef"]["uid"].as_str().filter(|uid| !uid.is_empty())?;
    let before = volume.before.as_ref().filter(|before| before["spec"]["claimRef"]["uid"] == uid);
    if before.is_some_and(storage::is_wiped_on_release) {
        return None;
    }
    let is_released = before.is_some_and(storage::is_released)
        || match world.before(&claim) {
            Ok(None) => true,
            Ok(Some(pvc)) => pvc["metadata"]["uid"] != uid || !pvc["metadata"]["deletionTimestamp"].is_null(),
            Err(_) if before.is_some() => false,
            Err(Unreadable(why)) => return Some(Effect::unknown(EffectType::DataLoss, "its claim is gone", &why, id)),
        };
    let policy = storage::reclaim_policy(after);
    let message = format!("its claim {claim} is gone, so the reclaim policy {policy} deletes its data at once");
    is_released.then(|| Effect::new(EffectType::DataLoss, message, [id.clone()]))
}

/// Why PVCs that go with the object of a step would not be seen.
fn why_unseen(world: &World, step: &Step) -> Option<String> {
    let is_unlisted = |note: &Note| matches!(note, Note::Cascades(risk) if !matches!(risk, CascadeRisk::Foreign(_)));
    if step.change.notes.iter().any(is_unlisted) {
        return Some("what goes with it cannot be listed".into());
    }
    // Operators make the custom resource of a database the owner of its PVCs.
    let owner = step.operation.deleted().filter(|live| !live.id.kind.is_built_in())?;
    if !world.dependents.may_lack(&PVC.into()) {
        return None;
    }
    let Unreadable(why) = world.list(PVC, owner.id.namespace.as_deref()).err()?;
    Some(format!("it may own PVCs, and {why}"))
}
