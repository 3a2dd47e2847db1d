//! Looks for every type of effect.

use super::{
    Effects, Workloads, World, access, broken_reference, data_loss, downtime, exposure, pod_rejected, restart,
    stale_config,
};
use crate::plan::checks::dependents::Dependents;
use crate::plan::{Answers, Halt, Inputs, Plan};

pub fn find(inputs: Inputs, plan: &Plan, dependents: &Dependents, answers: &Answers) -> Result<Effects, Halt> {
    let world = World::new(inputs, plan, dependents, answers);
    let (workloads, mut effects) = (Workloads::of(&world), Effects::default());
    restart::find(&world, &workloads, &mut effects);
    downtime::find(&world, &workloads, &mut effects);
    data_loss::find(&world, &mut effects);
    broken_reference::find(&world, &workloads, &mut effects);
    stale_config::find(&world, &workloads, &mut effects);
    pod_rejected::find(&world, &workloads, &mut effects);
    access::find(&world, &mut effects);
    exposure::find(&world, &mut effects);
    world.finish().map(|()| effects)
}
