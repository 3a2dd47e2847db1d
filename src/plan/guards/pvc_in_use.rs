//! A PVC must not be deleted while a workload in the template or its Stack mounts it: it would be terminating for good.

use serde_json::Value;

use crate::kinds::workload::Workload;
use crate::kinds::{references, storage};
use crate::model::kind::{BATCH, PVC};
use crate::model::{Code, Live, Query, Resource};
use crate::plan::desired::Desired;
use crate::plan::{Answers, Halt, Inputs, Question};

pub fn check(inputs: Inputs, to_delete: &Live, answers: &Answers) -> Result<(), Halt> {
    let pvc = &to_delete.id;
    if pvc.kind != PVC {
        return Ok(());
    }
    let namespace = pvc.namespace.as_deref();
    let mounts = |object: &Value| references::needs(object, namespace).contains(pvc);
    let keeps_running = |desired: &Desired| desired.id().kind.group != BATCH && Workload(&desired.body).replicas() != 0;
    let uses = |desired: &&Desired| {
        let is_from_template = storage::uses_pvc(&desired.body, pvc);
        desired.id().namespace == pvc.namespace && keeps_running(desired) && (mounts(&desired.body) || is_from_template)
    };
    let of_others = inputs.stack.owners.of_others(inputs.set).map(|(_, desired)| desired);
    let Some(user) = inputs.desired().ordinary().chain(of_others).find(uses) else { return Ok(()) };
    let query = Query::new(&Resource::pods(), namespace);
    let is_in_use = match answers.many(Question::List(query.clone()))? {
        Ok(pods) => pods.iter().map(Live::body).any(|pod| pod["spec"]["nodeName"].is_string() && mounts(&pod)),
        // Without a view of its Pods, a workload that exists is taken to run some.
        Err(error) if error.is_forbidden() => {
            inputs.observed.live(user.id()).is_some() || inputs.other_set_of(user.id()).is_some()
        }
        Err(error) => return Err(error.problem(format!("list {query}, to see whether {pvc} is in use")).into()),
    };
    if !is_in_use {
        return Ok(());
    }
    let message = format!("{pvc} cannot be deleted: {} stays, and its Pods use it", user.id());
    let hint = "scale it to 0 first, or annotate the PVC with kubeplan.dev/keep: \"true\" to release it";
    Err(user.problem(Code::PvcInUse, message).object(pvc).hint(hint).into())
}
