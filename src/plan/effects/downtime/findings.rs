//! What the Services of one namespace show: outages, and the waits that avoid others.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::backends::{Backend, BackendState, Backends};
use super::outage::{self, Outage, ServiceChange};
use crate::health;
use crate::kinds::service;
use crate::kinds::workload::{self, Workload};
use crate::model::{Effect, EffectType, Note, ObjectId};
use crate::plan::effects::pod_rejected::QuotaObstacles;
use crate::plan::effects::workloads::WorkloadChange;
use crate::plan::effects::world::StepIndex;
use crate::plan::effects::{Effects, World};

#[derive(Default)]
pub struct Findings<'a> {
    outages: Vec<Outage>,
    deadlocks: Vec<(StepIndex, Effect)>,
    /// By the step that prunes a workload, those that take over its Services.
    successors: BTreeMap<StepIndex, BTreeSet<&'a ObjectId>>,
    /// The workloads behind a Service that has an outage, and behind one that other Pods keep serving.
    missed: HashSet<&'a ObjectId>,
    covered: HashSet<&'a ObjectId>,
    /// The workloads whose new Pods get requests, each with whether a Pod is seen to serve those now.
    joining: BTreeMap<&'a ObjectId, bool>,
}

impl<'a> Findings<'a> {
    pub fn add(
        &mut self,
        world: &World,
        backends: &Backends<'a>,
        quota_obstacles: &QuotaObstacles,
        service: &ServiceChange,
    ) {
        let selected = backends.matching(&service::selector(&service.after));
        let owners = |is_wanted: fn(&Backend) -> bool| {
            BTreeMap::from_iter(
                selected.iter().filter(|it| is_wanted(it)).filter_map(|it| Some((&it.owner?.id, it.owner?))),
            )
        };
        let newcomers = owners(|it| it.state == BackendState::New);
        let mut has_successors = false;
        for old in owners(|it| it.serves_now()).into_values().filter(|it| it.after.is_none()) {
            let Some(step) = old.step.filter(|step| !world.step(*step).change.is_early()) else { continue };
            for new in newcomers.values().filter(|it| can_await(world, it)) {
                // One that needs the old one gone would never be ready.
                let obstacle =
                    if backends.serving.contains(&new.id) { None } else { quota_obstacles.obstacle(world, old, new) };
                match (obstacle, new.step) {
                    (None, _) => has_successors |= self.successors.entry(step).or_default().insert(&new.id),
                    (Some(obstacle), Some(step)) if world.inputs.options.wait => {
                        let way_out = format!("sync once without a wait, so that {} goes first", old.id);
                        self.deadlocks.push((step, obstacle.effect(&new.id, "the wait for it", &way_out)));
                    }
                    (Some(_), _) => {}
                }
            }
        }
        let is_awaited = |workload: &WorkloadChange, step| {
            let is_successor = self.successors.get(&step).is_some_and(|all| all.contains(&workload.id));
            can_await(world, workload) && (is_successor || world.awaits_before(&workload.id, step))
        };
        let outage = outage::find(service, backends, &is_awaited);
        let old = backends.matching(&service::selector(&service.before));
        let behind = old.iter().filter(|it| it.serves_now()).filter_map(|it| it.owner).map(|owner| &owner.id);
        // The clients of a headless Service choose among its Pods. With no declared port, there is no telling who listens.
        let is_declared = |route| old.iter().any(|it| it.serves_now() && outage::declares(route, it));
        let has_stand_ins =
            !service::is_headless(&service.before) && service::routes(&service.before).iter().any(is_declared);
        if outage.is_some() {
            self.missed.extend(behind);
        } else if has_stand_ins {
            self.covered.extend(behind);
        }
        if outage.is_none() && old.iter().any(|it| it.serves_now()) {
            let is_seen = old.iter().any(|it| it.state == BackendState::Serving);
            for workload in newcomers.values().filter(|it| it.rolling() > 0 || has_successors && it.before.is_none()) {
                *self.joining.entry(&workload.id).or_default() |= is_seen;
            }
        }
        self.outages.extend(outage);
    }

    pub fn report(
        mut self,
        world: &World,
        workloads: impl Iterator<Item = &'a WorkloadChange>,
        backends: &Backends,
        effects: &mut Effects,
    ) {
        let mut stopped = BTreeMap::new();
        for workload in workloads.filter(|it| it.runs_until_stopped()) {
            let Some(step) = workload.step else { continue };
            let id = &workload.id;
            let is_covered = self.covered.contains(id) && !self.missed.contains(id);
            if backends.serving.contains(id)
                && !is_covered
                && let Some(message) = why_all_pods_stop(workload)
            {
                effects.add(step, Effect::new(EffectType::Downtime, message, [id.clone()]));
                stopped.insert(step, workload.pods_after() == 0);
            } else if let Some(is_seen) = self.joining.get(id)
                && is_ready_at_once(workload)
            {
                let note = Note::HasNoReadinessProbe;
                if *is_seen {
                    effects
                        .add(step, Effect::new(EffectType::Downtime, note.to_string(), [id.clone()]).possible_if(true));
                } else {
                    effects.note(step, note);
                }
            }
            let has_ready_pods = workload.before.as_ref().is_some_and(|it| workload::ready_count(&id.kind, it) > 0);
            if let Some(successors) = self.successors.remove(&step)
                && (has_ready_pods || world.inputs.options.is_preview)
            {
                effects.wait(step, successors.into_iter().cloned().collect());
            }
        }
        for (step, effect) in self.deadlocks {
            effects.add(step, effect);
        }
        for outage in self.outages {
            // The workload's own effect says the same, unless the Service stays empty when its new Pods are ready.
            if stopped.get(&outage.step).is_none_or(|is_for_good| outage.is_for_good && !is_for_good) {
                effects.add(outage.step, outage.effect);
            }
        }
    }
}

pub fn can_await(world: &World, workload: &WorkloadChange) -> bool {
    world.can_await(&workload.id) && !workload.after.as_deref().is_some_and(health::opts_out)
}

fn why_all_pods_stop(workload: &WorkloadChange) -> Option<String> {
    let after = workload.after.as_ref()?;
    if !workload.stops_all_pods() {
        return None;
    }
    let why = if workload.pods_after() == 0 {
        "for good, since it is scaled to zero"
    } else if workload.is_deleted {
        "before a new one starts, since it is replaced"
    } else if Workload(after).recreates() {
        "before a new one starts, by the Recreate strategy"
    } else {
        "before a new one is ready"
    };
    Some(match workload.pods_before() {
        0 => return None,
        1 => format!("its only Pod stops {why}"),
        pods => format!("all its {pods} Pods stop {why}"),
    })
}

/// Whether a new Pod takes the place of an old one as soon as it has started.
pub fn is_ready_at_once(workload: &WorkloadChange) -> bool {
    let after = workload.after.as_deref().map(Workload);
    after.is_some_and(|after| !after.pod().has_readiness_check() && after.min_ready_seconds() == 0)
}
