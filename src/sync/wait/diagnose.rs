//! The extra reads that explain a wait. They give up soon, and one that fails only leaves the explanation shorter.

use futures::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::health::{self, Expectation, Health, Suspicion};
use crate::kinds::cascade::{self, Contents};
use crate::kinds::{references, workload};
use crate::model::kind::{POD, PVC};
use crate::model::words::some_of;
use crate::model::{ApiError, Container, Found, Live, ManagedEntry, Query, Resource, Selector, json};
use crate::ssa::FieldSet;
use crate::sync::RunContext;

/// How many objects are looked into at a time.
pub const MOST: usize = 25;

#[derive(Default)]
pub struct Diagnosis {
    pub causes: Vec<String>,
    pub pods_can_never_start: bool,
    pub binds_late: bool,
    pub suspect: Suspect,
}

/// The container whose logs would explain most.
#[derive(Default)]
pub enum Suspect {
    #[default]
    None,
    Found(Container, Suspicion),
    /// The Pods could not be listed.
    Unknown(ApiError),
}

/// Why an object is not ready: its most troubled Pod, and the latest warning.
pub async fn diagnose(context: &RunContext, live: &Live) -> Diagnosis {
    let body = live.body();
    let mut diagnosis = Diagnosis::default();
    let pods = pods_of(context, live, &body).await.unwrap_or_else(|error| {
        diagnosis.suspect = Suspect::Unknown(error);
        Vec::new()
    });
    let mut unready = Vec::new();
    for pod in pods.iter().filter(|pod| !pod.is_terminating() && health_of(context, pod) != Health::Ready) {
        unready.push((pod.body(), pod));
    }
    unready.sort_by_key(|(pod, live)| {
        (health::can_never_start(pod, &body), health::pod_trouble(pod).is_some(), live.meta.creation_timestamp)
    });
    let worst = unready.pop();
    let suspects = match &worst {
        _ if live.id.kind == POD => vec![live],
        _ if live.id.kind.is_job() => pods.iter().collect(),
        worst => Vec::from_iter(worst.as_ref().map(|(_, pod)| *pod)),
    };
    let suspects = suspects.into_iter().filter_map(|pod| Some((health::suspect_container(&pod.body())?, pod)));
    if let Some(((container, suspicion), _)) = suspects.max_by_key(|((_, it), pod)| (*it, pod.meta.creation_timestamp))
    {
        diagnosis.suspect = Suspect::Found(container, suspicion);
    }
    let mut subjects = vec![live];
    if let Some((pod, live)) = &worst {
        let no_reason = if pod["spec"]["nodeName"].is_string() { "it is not ready" } else { "it has no node yet" };
        let trouble = health::pod_trouble(pod).unwrap_or(no_reason.into());
        diagnosis.causes.push(format!("{}: {}", live.id, context.secrets.scrub(&trouble)));
        diagnosis.pods_can_never_start = health::can_never_start(pod, &body);
        subjects.insert(0, live);
    }
    for subject in subjects {
        let query = Query::new(&Resource::events(), subject.id.namespace.as_deref());
        let events: Vec<_> =
            list(context, query.field("involvedObject.uid", &subject.meta.uid)).await.iter().map(Live::body).collect();
        diagnosis.binds_late |= events.iter().any(|event| event["reason"] == "WaitForFirstConsumer");
        if let Some(latest) =
            events.iter().filter(|event| event["type"] == "Warning").max_by_key(|event| last_seen(event))
        {
            diagnosis.causes.push(format!("latest warning: {}", context.secrets.scrub(&health::explanation(latest))));
            break;
        }
    }
    diagnosis
}

/// What keeps a terminating object, beyond the names of its finalizers.
pub async fn blockers(context: &RunContext, Found { target, .. }: &Found) -> Vec<String> {
    let Ok(Some(live)) = context.cluster.best_effort().get(target).await else { return Vec::new() };
    let body = live.body();
    let mut lines = Vec::new();
    let claim = &body["spec"]["claimRef"];
    if claim["name"].is_string() && body["status"]["phase"] == "Bound" {
        let namespace = json::text(&claim["namespace"]);
        lines.push(format!("it waits for {} {namespace}/{}", PVC.name, json::text(&claim["name"])));
    }
    let describe = |other: &Live| {
        if other.meta.finalizers.is_empty() {
            other.id.to_string()
        } else {
            format!("{} ({})", other.id, held_by(other, context.cluster.now()))
        }
    };
    let dependents: Vec<_> = dependents(context, &live, &body).await.iter().map(describe).collect();
    if !dependents.is_empty() {
        lines.push(format!("it waits for {}", some_of(&dependents)));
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
    lines
}

/// Each finalizer with the field manager that put it there, and for how long the object has been held.
pub fn held_by(live: &Live, now: Timestamp) -> String {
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
    let held = humantime::format_duration(std::time::Duration::from_secs(seconds));
    match holders.as_slice() {
        [] if live.id.kind.is_namespace() => format!("being emptied for {held}"),
        [] => format!("shutting down for {held}"),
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
    match Selector::from_json(&body["spec"]["selector"]) {
        Ok(selector) if has_pods && selector != Selector::default() => {
            let query = Query::new(&Resource::pods(), owner.id.namespace.as_deref()).labels(selector.to_string());
            context.cluster.best_effort().list(&query).await
        }
        _ => Ok(Vec::new()),
    }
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
