//! A PVC must not be deleted while a workload in the template still mounts it: it would be terminating for good.

use serde_json::Value;

use crate::kinds::workload;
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
    let mounts = |object: &Value| workload::needs(object, namespace).contains(pvc);
    let keeps_running = |desired: &Desired| desired.id().kind.group != BATCH && desired.body["spec"]["replicas"] != 0;
    let uses =
        |desired: &&Desired| desired.id().namespace == pvc.namespace && keeps_running(desired) && mounts(&desired.body);
    let Some(user) = inputs.desired().iter().find(uses) else { return Ok(()) };
    let pods = answers.many(Question::List(Query::new(&Resource::pods(), namespace)))?.unwrap_or_default();
    if !pods.iter().map(Live::body).any(|pod| pod["spec"]["nodeName"].is_string() && mounts(&pod)) {
        return Ok(());
    }
    let message = format!("{pvc} cannot be deleted: {} stays, and its Pods use it", user.id());
    let hint = "scale it to 0 first, or annotate the PVC with kubeplan.dev/keep: \"true\" to release it";
    Err(user.problem(Code::PvcInUse, message).object(pvc).hint(hint).into())
}
