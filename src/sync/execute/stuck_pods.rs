//! Deletes the Pods that keep a StatefulSet from going back to an earlier template.

use tokio::time::{Instant, sleep};

use super::Execution;
use super::execution::{GRACE, LONGEST_PAUSE};
use crate::cluster::{Mode, Precondition, Propagation};
use crate::kinds::workload;
use crate::model::{ApiError, Code, Live, Problem, Query, Resource, Selector, Target};
use crate::sync::Event;

/// The StatefulSet has been written, so a failure only warns.
pub async fn delete(run: Execution<'_>, stateful_set: &Target) {
    let id = &stateful_set.id;
    let problem = match try_to_delete(run, stateful_set).await {
        Ok(true) | Err(ApiError::Stopped) => return,
        Ok(false) => Problem::new(Code::NotReady, format!("the controller of {id} has not seen its new template")),
        Err(error) => error.problem(format!("delete the stuck Pods of {id}")),
    };
    run.context.emit(Event::Warning(problem.object(id).hint("if it stays stuck, delete its Pod that is not ready")));
}

/// Returns whether the controller has seen the template. A Pod that is deleted sooner would come back as it was.
async fn try_to_delete(run: Execution<'_>, target: &Target) -> Result<bool, ApiError> {
    let (cluster, began) = (&run.context.cluster, Instant::now());
    let stateful_set = loop {
        let Some(body) = cluster.get(target).await?.as_ref().map(Live::body) else { return Ok(true) };
        if body["status"]["observedGeneration"] == body["metadata"]["generation"] {
            break body;
        }
        if began.elapsed() > GRACE {
            return Ok(false);
        }
        sleep(LONGEST_PAUSE / 5).await;
    };
    let selector = Selector::from_json(&stateful_set["spec"]["selector"]).unwrap_or_default();
    let (pods, namespace) = (Resource::pods(), target.id.namespace.as_deref());
    for pod in cluster.list(&Query::new(&pods, namespace).labels(selector.to_string())).await? {
        if workload::is_stuck_pod(&stateful_set, &pod) {
            let precondition = Precondition::same_object(&pod.meta.uid);
            let address = Target::new(&pods, namespace, &pod.id.name);
            match cluster.delete(&address, precondition, Propagation::Background, Mode::Real).await {
                Err(error) if !error.is_conflict() => return Err(error),
                _ => run.context.emit(Event::Note(format!("deleted {}, which was stuck", pod.id))),
            }
        }
    }
    Ok(true)
}
