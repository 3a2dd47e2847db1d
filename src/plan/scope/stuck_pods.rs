//! A StatefulSet waits for a Pod that is not ready, even when the template that broke it has been taken back.

use crate::kinds::workload;
use crate::model::Note;
use crate::model::kind::STATEFUL_SET;
use crate::plan::{Apply, Operation, Plan, Prior};

pub fn note_stuck_pods(plan: &mut Plan) {
    for step in plan.steps_mut().filter(|step| step.target.id.kind == STATEFUL_SET) {
        let Operation::Apply(Apply { prior: Prior::Updated(update), body, .. }) = &step.operation else { continue };
        let now = update.live.body();
        let status = &now["status"];
        let is_settled = status["observedGeneration"] == now["metadata"]["generation"]
            && status["readyReplicas"].as_i64().unwrap_or(0) >= workload::pod_count(&step.target.id.kind, &now);
        let rolls = workload::held_back(&step.target.id.kind, body) != i64::MAX
            && step.change.edited_paths().any(|path| path.starts_with("/spec/template/"));
        if rolls && !is_settled {
            step.change.notes.push(Note::DeletesStuckPods);
        }
    }
}
