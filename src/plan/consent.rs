//! Whether somebody has asked for one particular loss of data, and what to do if not.

use serde_json::Value;

use super::annotations::{self, KEEP, Replace};
use super::guards::denied_effect;
use super::{Inputs, Operation, Plan, Prior, Step};
use crate::kinds::cascade;
use crate::model::{Effect, EffectType, ObjectId};

/// `lost` is the PVC or PV that goes because of `step`, or null.
pub fn is_given(inputs: Inputs, plan: &Plan, step: &Step, lost: &Value) -> bool {
    let is_asked_for = match &step.operation {
        Operation::Destroy(live) | Operation::Release(live) => {
            live.is_terminating() || annotations::is_expendable(&live.body())
        }
        Operation::WriteRecord(_) | Operation::DeleteRecord(_) => false,
        Operation::Apply(apply) => {
            let may_be_replaced = inputs.desired()[apply.desired].annotations.replace == Some(Replace::Ours);
            let is_marked_by_hand = apply.after.as_ref().is_some_and(|it| annotations::is_expendable(&it.body()));
            may_be_replaced && matches!(apply.prior, Prior::Replaced(_))
                || annotations::is_expendable(&apply.body)
                || is_marked_by_hand
        }
    };
    is_asked_for
        || inputs.is_delete_command()
        || annotations::is_expendable(lost)
        || !lost["metadata"]["deletionTimestamp"].is_null()
        || inputs.options.allow_cascade && is_cascade(plan, step, lost)
}

/// Whether it goes with a Namespace or a CRD, or would if its own step did not come first.
fn is_cascade(plan: &Plan, step: &Step, lost: &Value) -> bool {
    let is_deleted = |id: &ObjectId| plan.steps().any(|it| it.operation.deleted().is_some_and(|live| live.id == *id));
    cascade::cascades_on_delete(&step.target.id.kind) && step.operation.deleted().is_some()
        || lost["metadata"]["namespace"].as_str().is_some_and(|name| is_deleted(&ObjectId::of_namespace(name)))
}

/// Whether a step may delete a PVC that had no volume, or did not exist, when the plan was made.
pub fn covers_unplanned(inputs: Inputs, plan: &Plan, step: &Step, pvc: &Value) -> bool {
    let has_consent = is_given(inputs, plan, step, pvc);
    let effect = Effect { has_consent, ..Effect::new(EffectType::DataLoss, String::new(), []) };
    denied_effect::denial(&effect, inputs.options, &inputs.policy()).is_none()
}

/// How to release a member that the plan destroys. The mark counts only once it is in the cluster.
pub fn how_to_keep(inputs: Inputs, id: &ObjectId) -> String {
    if inputs.options.is_preview {
        return format!("first sync {id} with the annotation {KEEP}: \"true\", and remove it in a later change");
    }
    let command = inputs.kube_context().kubectl("annotate", id, &["--overwrite", &format!("{KEEP}=true")]);
    format!("put it back in the template, or have it released: {command}")
}
