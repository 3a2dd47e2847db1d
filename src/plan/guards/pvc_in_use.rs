//! A PVC must not be deleted while a workload in the template or its Stack mounts it: it would be terminating for good.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::kinds::workload::Workload;
use crate::kinds::{references, storage};
use crate::model::kind::{BATCH, PVC, STATEFUL_SET};
use crate::model::{Code, Live, ObjectId, Query, Resource};
use crate::plan::desired::Desired;
use crate::plan::{Answers, Halt, Inputs, Question};

/// Who uses which PVC. It is worked out once for a plan, and only if that deletes one.
#[derive(Default)]
pub struct PvcUsers {
    /// The workloads that keep running, by each PVC that they name. A StatefulSet is also there by its own name.
    workloads: OnceLock<HashMap<ObjectId, ObjectId>>,
    /// For each namespace, the PVCs of the Pods that have a node.
    mounted: Mutex<HashMap<Option<String>, HashSet<ObjectId>>>,
}

impl PvcUsers {
    fn workload_of<'a>(&self, inputs: Inputs<'a>, pvc: &ObjectId) -> Option<&'a Desired> {
        let workloads = self.workloads.get_or_init(|| {
            let of_others = inputs.stack.owners.of_others(inputs.set).map(|(_, desired)| desired);
            let mut workloads = HashMap::new();
            for desired in inputs.desired().ordinary().chain(of_others) {
                let id = desired.id();
                if id.kind.group == BATCH || Workload(&desired.body).replicas() == 0 {
                    continue;
                }
                let own = Some(id.clone()).filter(|id| id.kind == STATEFUL_SET);
                for named in references::needs(&desired.body, id.namespace.as_deref()).into_iter().chain(own) {
                    workloads.entry(named).or_insert(id.clone());
                }
            }
            workloads
        });
        let user = |named: &ObjectId| {
            let id = workloads.get(named)?;
            inputs.desired().ordinary_named(id).or_else(|| inputs.stack.owners.desired(id))
        };
        let mut makers = storage::possible_makers(pvc).into_iter().filter_map(|id| user(&id));
        user(pvc).or_else(|| makers.find(|it| storage::uses_pvc(&it.body, pvc)))
    }

    /// `pods` are those of its namespace.
    fn is_mounted(&self, pvc: &ObjectId, pods: &[Live]) -> bool {
        let mounted = || {
            let scheduled = pods.iter().map(Live::body).filter(|pod| pod["spec"]["nodeName"].is_string());
            scheduled.flat_map(|pod| references::needs(&pod, pvc.namespace.as_deref())).collect()
        };
        self.mounted.lock().entry(pvc.namespace.clone()).or_insert_with(mounted).contains(pvc)
    }
}

pub fn check(inputs: Inputs, users: &PvcUsers, to_delete: &Live, answers: &Answers) -> Result<(), Halt> {
    let pvc = &to_delete.id;
    if pvc.kind != PVC {
        return Ok(());
    }
    let Some(user) = users.workload_of(inputs, pvc) else { return Ok(()) };
    let query = Query::new(&Resource::pods(), pvc.namespace.as_deref());
    let is_in_use = match answers.many(Question::List(query.clone()))? {
        Ok(pods) => users.is_mounted(pvc, pods),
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
