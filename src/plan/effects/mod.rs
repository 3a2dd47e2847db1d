//! What a plan does to what is running: one file for each type of effect.

mod access;
mod broken_reference;
mod collector;
mod data_loss;
mod downtime;
mod pod_rejected;
mod restart;
mod stale_config;
mod workloads;
mod world;

pub use collector::Effects;
use workloads::Workloads;
use world::World;

use crate::plan::checks::dependents::Dependents;
use crate::plan::{Answers, Halt, Inputs, Plan};

pub fn find(inputs: Inputs, plan: &Plan, dependents: &Dependents, answers: &Answers) -> Result<Effects, Halt> {
    let world = World::new(inputs, plan, dependents, answers);
    let workloads = Workloads::of(&world);
    let mut effects = Effects::default();
    restart::find(&world, &workloads, &mut effects);
    let quota_obstacles = pod_rejected::find(&world, &workloads, &mut effects);
    downtime::find(&world, &workloads, &quota_obstacles, &mut effects);
    data_loss::find(&world, &mut effects);
    broken_reference::find(&world, &workloads, &mut effects);
    stale_config::find(&world, &workloads, &mut effects);
    access::find(&world, &mut effects);

    world.finish().map(|()| effects)
}
