//! Adds up the Pods and PVCs of every workload in a namespace, once all rollouts are over, against each ResourceQuota.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::admission::DryRun;
use super::placement::Obstacle;
use crate::kinds::pod::Pod;
use crate::kinds::workload::Workload;
use crate::kinds::{quota, storage};
use crate::model::kind::{PVC, RESOURCE_QUOTA};
use crate::model::words::some_of;
use crate::model::{Certainty, Effect, EffectType, ObjectId, Quantity, Rejection, Resource};
use crate::plan::effects::workloads::{Pods, WorkloadChange};
use crate::plan::effects::world::Unreadable;
use crate::plan::effects::{Effects, Workloads, World};

/// Beyond so many new ordinals, the PVCs of a StatefulSet are taken not to exist.
const MOST_LOOKED_UP: usize = 1000;

/// What a workload's step gives back, and what it takes.
#[derive(Default)]
struct UsageChange {
    freed: Quantity,
    taken: Quantity,
    one_pod: Quantity,
}

/// Returns the workloads whose new Pods fit only once the pruned ones have gone.
pub fn find(
    world: &World,
    workloads: &Workloads,
    neighbour: &ObjectId,
    dry_runs: &HashMap<&ObjectId, DryRun>,
    effects: &mut Effects,
) -> Result<Vec<(ObjectId, Obstacle)>, Unreadable> {
    let mut crowded = Vec::new();
    let namespace = neighbour.namespace.as_deref();
    let mut ids = BTreeSet::from_iter(world.list(RESOURCE_QUOTA, namespace)?.iter().map(|it| &it.id));
    ids.extend(world.planned(RESOURCE_QUOTA, namespace));
    for id in ids {
        let Some(after) = world.after(id)? else { continue };
        let before = world.before(id)?.unwrap_or(json!({}));
        let pods = workloads.known_pods_beside(world, neighbour);
        for (name, limit) in quota::limits(&after) {
            let mut needed = quota::used(&before, name);
            if let Some(pods) = &pods
                && before["status"]["used"][name].is_null()
            {
                needed = pods.all.iter().fold(needed, |sum, pod| sum + quota::of_pod(name, Pod(&pod.body)));
            }
            let mut usages = Vec::new();
            let mut of_pruned = Quantity::default();
            for workload in workloads.beside(neighbour).filter(|it| it.runs_until_stopped()) {
                let Some(step) = workload.step else { continue };
                let usage = if quota::counts(name, &Resource::pvcs()) {
                    of_claims(world, workload, name)?
                } else {
                    of_pods(workload, name, pods.as_deref(), dry_runs.get(&workload.id))
                };
                needed = (needed - usage.freed).max(Quantity::default()) + usage.taken;
                if workload.after.is_none() {
                    of_pruned = of_pruned + usage.freed;
                }
                usages.push((step, workload, usage));
            }
            let growing = Vec::from_iter(
                usages.iter().filter(|(.., it)| it.taken > it.freed).map(|(step, it, _)| (*step, &it.id)),
            );
            if needed <= limit {
                let why = format!("{id} allows {limit} of {name}, which leaves no room for a new Pod beside the old");
                let obstacle = Obstacle { why, certainty: Certainty::Certain };
                for (step, workload, it) in usages.iter().filter(|(_, workload, _)| workload.surges()) {
                    if it.one_pod > Quantity::default() && needed - it.taken + it.freed + it.one_pod > limit {
                        effects.add(*step, obstacle.to_rollout(&workload.id));
                    }
                }
                if needed + of_pruned > limit {
                    crowded.extend(growing.into_iter().map(|(_, id)| (id.clone(), obstacle.clone())));
                }
                continue;
            }
            let others = some_of(&Vec::from_iter(growing.iter().map(|(_, id)| id)));
            for (step, workload) in growing {
                let message = format!(
                    "some Pods would be rejected: {id} allows {limit} of {name}, and with {others} it comes to {needed}"
                );
                effects.add(step, Effect::new(EffectType::PodRejected, message, [workload.clone(), id.clone()]));
            }
        }
    }
    Ok(crowded)
}

/// The Pods that exist have their own cost, and those that were never made are not counted as used.
fn of_pods(workload: &WorkloadChange, name: &str, pods: Option<&Pods>, dry_run: Option<&DryRun>) -> UsageChange {
    let of_template =
        |object: Option<&Value>| object.map_or(Quantity::default(), |it| quota::of_pod(name, Workload(it).pod()));
    let each = dry_run.and_then(|it| cost(it, name)).unwrap_or_else(|| of_template(workload.after.as_deref()));
    let (used, existing) = match pods {
        Some(pods) => pods.of(&workload.id).fold((Quantity::default(), 0), |(sum, number), pod| {
            (sum + quota::of_pod(name, Pod(&pod.body)), number + i64::from(pod.stays()))
        }),
        None if workload.changes_template() => {
            (of_template(workload.before.as_deref()) * workload.pods_before(), workload.pods_before())
        }
        None => (each * workload.pods_before(), workload.pods_before()),
    };
    let wanted = workload.pods_after();
    if workload.is_deleted || workload.changes_template() || wanted < workload.pods_before() {
        UsageChange { freed: used, taken: each * wanted, one_pod: each }
    } else if wanted > workload.pods_before() {
        UsageChange { freed: Quantity::default(), taken: each * (wanted - existing).max(0), one_pod: each }
    } else {
        UsageChange::default()
    }
}

/// As the server counts it, which covers what LimitRanges, RuntimeClasses and webhooks add to a Pod.
fn cost(dry_run: &DryRun, name: &str) -> Option<Quantity> {
    if dry_run.is_elsewhere {
        return None;
    }
    match dry_run.answer? {
        Ok(pods) => Some(quota::of_pod(name, Pod(&pods.first()?.body()))),
        Err(error) => match error.rejection() {
            Rejection::QuotaExceeded { shortfalls, .. } => {
                shortfalls.iter().find(|it| it.resource == name).map(|it| it.requested)
            }
            _ => None,
        },
    }
}

/// A PVC that exists is used again as it is, and one that a StatefulSet leaves behind still counts.
fn of_claims(world: &World, workload: &WorkloadChange, name: &str) -> Result<UsageChange, Unreadable> {
    let mut usage = UsageChange::default();
    for id in workload.step.iter().flat_map(|step| world.step(*step).change.also_deleted()) {
        if id.kind == PVC {
            usage.freed = usage.freed + world.before(id)?.map_or(Quantity::default(), |it| quota::usage(name, &it));
        }
    }
    let Some(after) = workload.after.as_deref().filter(|it| !Workload(it).claim_templates().is_empty()) else {
        return Ok(usage);
    };
    let ordinals = storage::ordinals(after);
    let mut unreadable = None;
    for (id, template) in ordinals.clone().take(MOST_LOOKED_UP).flat_map(|it| storage::pvcs_of_pod(after, it)) {
        match world.after(&id) {
            Ok(None) => usage.taken = usage.taken + quota::usage(name, template),
            Ok(Some(_)) => {}
            Err(why) => unreadable = Some(why),
        }
    }
    let rest = i64::try_from(ordinals.count().saturating_sub(MOST_LOOKED_UP)).unwrap_or_default();
    for template in Workload(after).claim_templates() {
        usage.taken = usage.taken + quota::usage(name, template) * rest;
    }
    unreadable.map_or(Ok(usage), Err)
}
