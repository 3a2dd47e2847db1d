//! A workload is accepted, but its Pods would not be, or would find no place.

mod admission;
mod placement;
mod quotas;

use std::collections::{BTreeMap, HashMap};

use super::workloads::WorkloadChange;
use super::world::Unreadable;
use super::{Effects, Workloads, World};
use crate::model::kind::POD;
use crate::model::{Effect, EffectType, ObjectId};
use admission::Admission;
pub use placement::Obstacle;

/// The workloads whose new Pods fit a quota only once the pruned ones have gone.
#[derive(Default)]
pub struct QuotaObstacles(HashMap<ObjectId, Obstacle>);

impl QuotaObstacles {
    /// What keeps the Pods of `new` from all starting before `old` is pruned.
    pub fn obstacle(&self, world: &World, old: &WorkloadChange, new: &WorkloadChange) -> Option<Obstacle> {
        self.0.get(&new.id).cloned().or_else(|| placement::obstacle(world, old, new))
    }
}

pub fn find(world: &World, workloads: &Workloads, effects: &mut Effects) -> QuotaObstacles {
    let mut quota_obstacles = QuotaObstacles::default();
    let admission = Admission::new(world);
    let mut growing = BTreeMap::new();
    let mut dry_runs = HashMap::new();
    for workload in workloads.all.iter().filter(|workload| workload.id.kind != POD && workload.pods_after() > 0) {
        let is_starting = workload.is_deleted || workload.changes_template() || workload.pods_before() == 0;
        let (Some(step), Some(after)) = (workload.step, &workload.after) else { continue };
        if is_starting || workload.pods_after() > workload.pods_before() {
            let dry_run = admission.dry_run(workload, after);
            effects.add(step, admission.effect(&workload.id, &dry_run));
            if workload.surges() {
                effects.add(step, placement::obstacle(world, workload, workload).map(|it| it.to_rollout(&workload.id)));
            }
            dry_runs.insert(&workload.id, dry_run);
            growing.entry(&workload.id.namespace).or_insert((step, &workload.id));
        }
    }
    for (step, id) in growing.into_values() {
        match quotas::find(world, workloads, id, &dry_runs, effects) {
            Ok(crowded) => quota_obstacles.0.extend(crowded),
            Err(Unreadable(why)) => {
                effects.add(step, Effect::unknown(EffectType::PodRejected, "the Pods fit the quotas", &why, id))
            }
        }
    }
    quota_obstacles
}
