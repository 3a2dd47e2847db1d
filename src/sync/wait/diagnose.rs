//! The extra reads that explain why an object is not ready.
//! They give up soon, and one that fails only leaves the explanation shorter.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::health::{self, Suspect, cause};
use crate::kinds::{controller, workload};
use crate::model::kind::{DEPLOYMENT, POD, STATEFUL_SET};
use crate::model::{ApiError, Live, ObjectId, Query, Resource, Selector, json};
use crate::sync::RunContext;

/// How many objects are looked into at a time.
pub const MOST: usize = 25;

#[derive(Default)]
pub struct Diagnosis {
    /// What is wrong with a Pod of the present template.
    pub trouble: Option<String>,
    /// An old Pod's trouble, and the latest warning.
    pub causes: Vec<String>,
    pub pods_can_never_start: bool,
    pub binds_late: bool,
    pub is_own_deadline: Option<bool>,
    /// The Pod that a StatefulSet waits for, although it is to replace it.
    pub stuck_pod: Option<ObjectId>,
    /// The container whose logs would explain most.
    pub suspect: Option<Suspect>,
    /// Why the Pods could not be listed.
    pub unlisted: Option<ApiError>,
}

/// Why an object is not ready: its most troubled Pod, and the latest warning.
pub async fn diagnose(context: &RunContext, live: &Live) -> Diagnosis {
    let body = live.body();
    let replica_sets = async {
        match selected(&Resource::replica_sets(), live, &body) {
            Some(query) if live.id.kind == DEPLOYMENT => list(context, query).await,
            _ => Vec::new(),
        }
    };
    let (pods, replica_sets) = tokio::join!(pods_of(context, live, &body), replica_sets);
    let mut diagnosis = Diagnosis { unlisted: pods.as_ref().err().cloned(), ..Diagnosis::default() };
    if live.id.kind == DEPLOYMENT {
        diagnosis.is_own_deadline = cause::is_own_deadline(&body, &replica_sets);
    }
    let pods = if live.id.kind == POD { vec![live.clone()] } else { pods.unwrap_or_default() };
    let mut subjects = vec![live];
    if let Some(cause) = cause::of(live, &pods, &replica_sets, context.cluster.now()) {
        let text = context.secrets.scrub(&cause.text);
        if cause.is_old {
            diagnosis.causes.push(text);
            subjects.push(cause.pod);
        } else if live.id.kind != POD {
            diagnosis.trouble = Some(text);
            subjects.insert(0, cause.pod);
        }
        if live.id.kind == STATEFUL_SET && controller::is_stuck_pod(&body, cause.pod) {
            diagnosis.stuck_pod = Some(cause.pod.id.clone());
        }
        diagnosis.pods_can_never_start = cause.can_never_start;
        diagnosis.suspect = cause.suspect;
    }
    for subject in subjects {
        let query = Query::new(&Resource::events(), subject.id.namespace.as_deref());
        let events: Vec<_> =
            list(context, query.field("involvedObject.uid", &subject.meta.uid)).await.iter().map(Live::body).collect();
        diagnosis.binds_late |= events.iter().any(|event| event["reason"] == "WaitForFirstConsumer");
        // A back-off says no more than the container's state, and would hide the probe that has failed.
        let warnings = events.iter().filter(|event| event["type"] == "Warning" && event["reason"] != "BackOff");
        let has_crashed = diagnosis.suspect.as_ref().is_some_and(Suspect::has_crashed);
        let kills =
            |event: &Value| ["Liveness", "Startup"].iter().any(|it| json::text(&event["message"]).starts_with(it));
        if let Some(latest) = warnings.max_by_key(|event| (has_crashed && kills(event), last_seen(event))) {
            diagnosis.causes.push(format!("latest warning: {}", context.secrets.scrub(&health::explanation(latest))));
            break;
        }
    }
    diagnosis
}

pub async fn pods_of(context: &RunContext, owner: &Live, body: &Value) -> Result<Vec<Live>, ApiError> {
    // Such as a Rollout of Argo.
    let is_custom_workload = !owner.id.kind.is_built_in()
        && (workload::template_path(body).is_some() || body["spec"]["workloadRef"].is_object());
    let has_pods = workload::has_pods(&owner.id.kind, body) || is_custom_workload && owner.id.namespace.is_some();
    let Some(query) = selected(&Resource::pods(), owner, body) else { return Ok(Vec::new()) };
    if !has_pods {
        return Ok(Vec::new());
    }
    let mut pods = context.cluster.best_effort().list(&query).await?;
    // The selectors of two workloads may overlap, as after a rename.
    if owner.id.kind.is_built_in() {
        pods.retain(|pod| controller::workloads_of(pod).contains(&owner.id));
    }
    Ok(pods)
}

/// The objects of a kind that a workload's selector matches.
pub fn selected(resource: &Arc<Resource>, owner: &Live, body: &Value) -> Option<Query> {
    let selector = Selector::from_json(&body["spec"]["selector"]).ok().filter(|it| *it != Selector::default())?;
    Some(Query::new(resource, owner.id.namespace.as_deref()).labels(selector.to_string()))
}

/// Empty if it fails.
pub async fn list(context: &RunContext, query: Query) -> Vec<Live> {
    context.cluster.best_effort().list(&query).await.unwrap_or_default()
}

fn last_seen(event: &Value) -> Option<Timestamp> {
    let times = [
        &event["series"]["lastObservedTime"],
        &event["lastTimestamp"],
        &event["eventTime"],
        &event["metadata"]["creationTimestamp"],
    ];
    times.into_iter().find_map(|time| time.as_str()?.parse().ok())
}
