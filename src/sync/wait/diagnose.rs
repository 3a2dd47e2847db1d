//! The extra reads that explain a wait. They give up soon, and one that fails only leaves the explanation shorter.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use humantime::FormattedDuration;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::health::{self, Expectation, Health, Suspect, cause};
use crate::kinds::cascade::{self, Contents};
use crate::kinds::{controller, references, workload};
use crate::model::kind::{DEPLOYMENT, POD, PVC, STATEFUL_SET};
use crate::model::words::some_of;
use crate::model::{ApiError, Found, Live, ManagedEntry, ObjectId, Query, Resource, Selector, json};
use crate::ssa::FieldSet;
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

/// What keeps a terminating object, beyond the names of its finalizers.
#[derive(Default)]
pub struct Blockers {
    pub lines: Vec<String>,
    /// It waits for nothing but these Pods, which are being deleted.
    pub draining: Vec<Live>,
}

pub async fn blockers(context: &RunContext, Found { target, .. }: &Found) -> Blockers {
    let Ok(Some(live)) = context.cluster.best_effort().get(target).await else { return Blockers::default() };
    let body = live.body();
    let mut lines = Vec::new();
    let claim = &body["spec"]["claimRef"];
    if claim["name"].is_string() && body["status"]["phase"] == "Bound" {
        let namespace = json::text(&claim["namespace"]);
        lines.push(format!("it waits for {} {namespace}/{}", PVC.name, json::text(&claim["name"])));
    }
    let describe = |other: &Live| {
        if other.meta.finalizers.is_empty() && grace_left(other, context.cluster.now()).is_none() {
            other.id.to_string()
        } else {
            format!("{} ({})", other.id, held_by(other, context.cluster.now()))
        }
    };
    let mut dependents = dependents(context, &live, &body).await;
    if !dependents.is_empty() {
        lines.push(format!("it waits for {}", some_of(&Vec::from_iter(dependents.iter().map(describe)))));
    }
    if dependents.iter().any(|other| grace_left(other, context.cluster.now()).is_none()) {
        dependents.clear();
    }
    if live.id.kind.is_namespace() {
        for service in list(context, Query::new(&Resource::api_services(), None)).await {
            if let Health::Pending(reason) = health_of(context, &service) {
                let id = &service.id;
                let reason = context.secrets.scrub(&reason);
                lines.push(format!(
                    "{id} is down, which holds every Namespace until it is repaired or deleted ({reason})"
                ));
            }
        }
        if lines.is_empty() {
            let raised =
                json::items(&body["status"]["conditions"]).iter().filter(|condition| condition["status"] == "True");
            lines.extend(raised.map(|condition| context.secrets.scrub(json::text(&condition["message"]))));
        }
    }
    Blockers { lines, draining: dependents }
}

/// How long the kubelet gives a Pod that is being deleted, before it kills it.
pub fn grace_left(live: &Live, now: Timestamp) -> Option<FormattedDuration> {
    let seconds = u64::try_from(live.meta.deletion_timestamp?.duration_since(now).as_secs()).ok()?;
    (live.id.kind == POD && seconds > 0).then(|| humantime::format_duration(Duration::from_secs(seconds)))
}

/// Each finalizer with the field manager that put it there, and for how long the object has been held.
pub fn held_by(live: &Live, now: Timestamp) -> String {
    if let Some(left) = grace_left(live, now) {
        return format!("shutting down, with {left} of its grace period left");
    }
    let describe = |finalizer: &String| {
        let added_it = |entry: &&ManagedEntry| {
            FieldSet::of(entry)
                .at(&["metadata", "finalizers"])
                .is_some_and(|owned| owned.item(&json!(finalizer)).is_some())
        };
        match live.meta.managed_fields.iter().find(added_it) {
            Some(entry) => format!("finalizer {finalizer} (added by {})", entry.manager),
            None => format!("finalizer {finalizer}"),
        }
    };
    let holders: Vec<_> = live.meta.finalizers.iter().map(describe).collect();
    let seconds =
        live.meta.deletion_timestamp.map_or(0, |since| now.duration_since(since).as_secs().max(0).unsigned_abs());
    let held = humantime::format_duration(Duration::from_secs(seconds));
    match holders.as_slice() {
        [] if live.id.kind.is_namespace() => format!("being emptied for {held}"),
        [] => format!("shutting down for {held}"),
        _ if workload::makes_pods(&live.id.kind) && live.meta.finalizers == ["foregroundDeletion"] => {
            format!("its Pods have been shutting down for {held}, and may use their grace period")
        }
        _ => format!("held for {held} by {}", holders.join(" and ")),
    }
}

/// The objects that have to go before `live` can.
async fn dependents(context: &RunContext, live: &Live, body: &Value) -> Vec<Live> {
    if let Some(contents) = Contents::of(live) {
        let discovery = context.cluster.best_effort().discover().await.unwrap_or_default();
        let queries = match contents {
            Contents::InNamespace(name) => cascade::namespace_queries(&name, &discovery),
            Contents::OfKind(kind) => {
                Vec::from_iter(discovery.preferred(&kind).map(|resource| Query::new(resource, None).metadata_only()))
            }
        };
        return join_all(queries.into_iter().map(|query| list(context, query))).await.concat();
    }
    if live.id.kind == PVC {
        let namespace = live.id.namespace.as_deref();
        let mut pods = list(context, Query::new(&Resource::pods(), namespace)).await;
        pods.retain(|pod| references::needs(&pod.body(), namespace).contains(&live.id));
        return pods;
    }
    pods_of(context, live, body).await.unwrap_or_default()
}

async fn pods_of(context: &RunContext, owner: &Live, body: &Value) -> Result<Vec<Live>, ApiError> {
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

fn health_of(context: &RunContext, live: &Live) -> Health {
    health::health(&live.id.kind, &live.body(), Expectation::default(), context.cluster.now())
}

async fn list(context: &RunContext, query: Query) -> Vec<Live> {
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
