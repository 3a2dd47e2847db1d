//! A ConfigMap or Secret changes under Pods that read it only when they start.

use std::collections::BTreeSet;

use serde_json::Value;

use super::workloads::RunningPod;
use super::world::Unreadable;
use super::{Effects, Workloads, World};
use crate::kinds::references;
use crate::model::kind::{CONFIG_MAP, JOB, SECRET};
use crate::model::words::some_of;
use crate::model::{Effect, EffectType, GroupKind, ObjectId, json};
use crate::plan::annotations::Annotations;

pub fn find(world: &World, workloads: &Workloads, effects: &mut Effects) {
    for source in world.transitions(|kind| matches!(kind.to_ref(), CONFIG_MAP | SECRET)) {
        let (Some(before), Some(after)) = (&source.before, &source.after) else { continue };
        let id = &source.step.target.id;
        let changed = changed_keys(before, after);
        if changed.is_empty() {
            continue;
        }
        // The kubelet does not watch an immutable one.
        let goes_stale = |reader: &Value| {
            references::of_pods(reader, id.namespace.as_deref()).iter().any(|it| {
                let is_changed = it.id == *id && it.part.as_ref().is_none_or(|key| changed.contains(key));
                is_changed && (it.is_read_once || before["immutable"] == true)
            })
        };
        let mut ours = Vec::new();
        let mut pending = Vec::new();
        for it in workloads.naming(id).filter(|it| it.has_running_pods() && !it.renews_all_pods()) {
            if it.before.as_deref().is_some_and(goes_stale) && !it.after.as_deref().is_some_and(is_reloaded) {
                // A partial sync or a rollback has left it out.
                let is_pending = it.step.is_none() && it.before.as_ref().is_some_and(|before| restarts_on(before, id));
                if is_pending {
                    pending.push(it.id.clone());
                } else {
                    ours.push(it.id.clone());
                }
            }
        }
        let mut report = |readers: Vec<ObjectId>, whose: &str, hint: &str| {
            if !readers.is_empty() {
                let message = format!("{whose}{} read it only at start, and do not restart{hint}", some_of(&readers));
                effects.add(source.index, Effect::new(EffectType::StaleConfig, message, readers));
            }
        };
        let remedy = format!("; add the annotation kubeplan.dev/restart-on: {}/{}", id.kind.kind, id.name);
        report(ours, "the Pods of ", &remedy);
        report(pending, "the Pods of ", "; the restart is pending until a sync includes them");
        match workloads.pods_beside(world, id) {
            Ok(pods) => {
                let is_of_job =
                    |pod: &RunningPod| pod.live.meta.owner_references.iter().any(|owner| owner.group_kind() == JOB);
                let others =
                    pods.naming(id).filter(|pod| pod.stays() && workloads.owner_of(pod).is_none() && !is_of_job(pod));
                let others = others.filter(|pod| goes_stale(&pod.body)).map(|pod| pod.live.id.clone());
                report(others.collect(), "outside the set, ", "");
            }
            Err(Unreadable(why)) => {
                let question = "Pods outside the set read it only at start";
                effects.add(source.index, Effect::unknown(EffectType::StaleConfig, question, &why, id));
            }
        }
    }
}

fn changed_keys<'a>(before: &'a Value, after: &'a Value) -> BTreeSet<&'a String> {
    let mut changed = BTreeSet::new();
    for map in ["data", "binaryData"] {
        let keys = json::keys_of_either(&before[map], &after[map]).into_iter();
        changed.extend(keys.filter(|key| before[map][key] != after[map][key]));
    }
    changed
}

fn restarts_on(workload: &Value, source: &ObjectId) -> bool {
    let (annotations, _) = Annotations::read(&GroupKind::of(workload), workload);
    annotations.restart_on.iter().any(|named| named.kind == source.kind && named.name == source.name)
}

/// Reloader or Wave restarts it.
fn is_reloaded(workload: &Value) -> bool {
    let asks = |key: &str| key.contains("reloader.stakater.com/") || key == "wave.pusher.com/update-on-config-change";
    json::entries(&workload["metadata"]["annotations"]).any(|(key, value)| asks(key) && value != "false")
}
