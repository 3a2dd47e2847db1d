//! Which Pods hold back the prune of a ServiceAccount, Secret or ConfigMap: those that use it, and are on their way out.

use std::collections::{BTreeMap, HashSet};

use jiff::SignedDuration;
use serde_json::Value;

use super::{Inputs, Operation, Step};
use crate::kinds::pod::Pod;
use crate::kinds::{controller, references, workload};
use crate::model::kind::{CONFIG_MAP, SECRET, SERVICE_ACCOUNT};
use crate::model::{Live, ObjectId};

/// A Pod that is still there so long after its grace period is on a node that does not answer.
const LOST_AFTER: SignedDuration = SignedDuration::from_mins(5);

/// One that goes early is in the way of the very write that would replace the Pods. A delete replaces none.
pub fn may_hold(inputs: Inputs, step: &Step) -> bool {
    matches!(step.target.id.kind.to_ref(), CONFIG_MAP | SECRET | SERVICE_ACCOUNT)
        && matches!(&step.operation, Operation::Destroy(live) if !live.is_terminating())
        && !step.change.is_early()
        && !inputs.goal.is_delete()
}

/// The old Pods that use each of `pruned`, by name.
pub fn users<'a>(
    inputs: Inputs,
    pruned: HashSet<&ObjectId>,
    pods: impl Iterator<Item = &'a Live>,
) -> BTreeMap<ObjectId, Vec<Live>> {
    let mut users = BTreeMap::<_, Vec<_>>::new();
    for pod in pods {
        let body = pod.body();
        for id in references::all_named(&body, pod.id.namespace.as_deref()) {
            if pruned.contains(&id) && holds(inputs, pod, &body, &id) {
                users.entry(id).or_default().push(pod.clone());
            }
        }
    }
    for pods in users.values_mut() {
        pods.sort_by(|a, b| a.id.cmp(&b.id));
    }
    users
}

/// For a Pod that uses `id`. No wait would see the end of one that is outside the set, or whose successor uses it too.
pub fn holds(inputs: Inputs, pod: &Live, body: &Value, id: &ObjectId) -> bool {
    let names_it = |template: &Value| references::all_named(template, id.namespace.as_deref()).contains(id);
    let has_moved_on = |owner: &ObjectId| {
        let (Some(desired), Some(live)) = (inputs.desired().ordinary_named(owner), inputs.observed.live(owner)) else {
            return false;
        };
        // What admission has added to a Pod is in no template, and a rollout may not be coming.
        let is_replaced = |live: &Value| names_it(live) || workload::has_old_pods(&owner.kind, live);
        let ends = workload::runs_to_an_end(&owner.kind) || is_replaced(&live.body());
        workload::makes_pods(&owner.kind) && ends && !names_it(&desired.body)
    };
    if let Some(deadline) = pod.meta.deletion_timestamp {
        if inputs.observed.read_at.duration_since(deadline) > LOST_AFTER {
            return false;
        }
        // The kubelet has its volumes to take down after its last container has ended.
        let is_cleaned_up = workload::has_finished(&pod.id.kind, body) && pod.meta.finalizers.is_empty();
        return Pod(body).is_running() || is_cleaned_up;
    }
    let is_starting =
        !Pod(body).container_statuses().is_empty() && Pod(body).phase() == "Pending" && !Pod(body).cannot_start();
    (Pod(body).is_running() || is_starting) && controller::workloads_of(pod).iter().any(has_moved_on)
}
