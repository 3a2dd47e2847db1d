//! Looks again at what a step takes with it, since minutes may have passed after the plan.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::try_join_all;

use super::Execution;
use crate::kinds::storage;
use crate::model::kind::PVC;
use crate::model::{EffectType, Live, ObjectId, Problems, Resource, Target};
use crate::plan::guards::cascade_delete::{self, CascadeImpact};
use crate::plan::{Answers, Halt, Step, consent};
use crate::sync::{Fault, RunContext, probe};

/// The steps of a phase share `answers`.
pub async fn step(run: Execution<'_>, step: &Step, answers: &mut Answers) -> Result<(), Fault> {
    let mut pvcs = BTreeSet::from_iter(step.change.also_deleted().filter(|id| id.kind == PVC).cloned());
    if let Some(live) = step.operation.deleted().filter(|live| !live.is_terminating()) {
        let impact = cascade_impact(run, live, answers).await?;
        cascade_delete::check(&live.id, &impact, run.inputs.options)?;
        pvcs.extend(impact.pvcs);
    }
    try_join_all(pvcs.iter().map(|pvc| volume(run, step, pvc))).await.map(drop)
}

/// A PVC that the plan took to hold no data may have got a volume since.
pub async fn volume(run: Execution<'_>, step: &Step, pvc: &ObjectId) -> Result<(), Fault> {
    let mut losses = step.change.effects.iter().filter(|effect| effect.r#type == EffectType::DataLoss);
    if losses.any(|effect| effect.objects.contains(pvc)) {
        return Ok(());
    }
    let target = Target::new(&Resource::pvcs(), pvc.namespace.as_deref(), &pvc.name);
    let live = run.context.cluster.get(&target).await.map_err(|error| run.context.fault_with(error, "read", pvc))?;
    let body = live.as_ref().map(Live::body).unwrap_or_default();
    let holds_data = storage::volume_of(&body).is_some() && body["status"]["phase"] != "Pending";
    if holds_data && !storage::is_ephemeral(&body) && !consent::covers_unplanned(run.inputs, run.plan, step, &body) {
        return Err(Fault::object_changed(pvc, "was bound to a volume"));
    }
    Ok(())
}

async fn cascade_impact(run: Execution<'_>, live: &Live, answers: &mut Answers) -> Result<CascadeImpact, Fault> {
    loop {
        match CascadeImpact::of(live, run.inputs, answers) {
            Ok(impact) => return Ok(impact),
            Err(Halt::Refuse(problems)) => return Err(Problems(problems).into()),
            Err(Halt::Ask(questions)) => {
                // These requests are no progress of the phase.
                let quiet = RunContext { listener: Arc::new(drop), ..run.context.clone() };
                probe::ask(&quiet, questions, answers).await?;
            }
        }
    }
}
