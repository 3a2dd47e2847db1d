//! The extra reads that explain a wait. They are brief, and one that fails only leaves the explanation shorter.

use futures::future::join_all;
use serde_json::Value;

use super::Context;
use crate::health::{self, Expectation, Health};
use crate::kinds::workload;
use crate::model::{Live, Query, Resource, Selector, Target, json};
use crate::plan::cascade::{self, some_of};
use crate::plan::{Found, finalizers};

/// How many objects are looked into at a time.
pub const MOST: usize = 25;

#[derive(Default)]
pub struct Diagnosis {
    pub causes: Vec<String>,
    pub hopeless: bool,
    pub binds_late: bool,
}

/// Why an object is not ready: its most troubled Pod, and the latest warning.
pub async fn diagnose(context: Context<'_>, live: &Live) -> Diagnosis {
    let body = live.body();
    let pods: Vec<_> = pods_of(context, live, &body)
        .await
        .into_iter()
        .filter(|pod| !pod.is_terminating())
        .map(|pod| (pod.body(), pod))
        .collect();
    let is_well = |pod: &Value, live: &Live| {
        health::health(&live.id.kind, pod, Expectation::default(), context.cluster.now()) == Health::Ready
    };
    let worst = (pods.iter().filter(|(pod, live)| !is_well(pod, live))).max_by_key(|(pod, live)| {
        (health::is_hopeless(pod, &body), health::pod_trouble(pod).is_some(), live.meta.creation_timestamp)
    });
    let mut diagnosis =
        Diagnosis { hopeless: worst.is_some_and(|(pod, _)| health::is_hopeless(pod, &body)), ..Diagnosis::default() };
    diagnosis.causes.extend(worst.map(|(pod, live)| {
        let trouble = health::pod_trouble(pod).unwrap_or_else(|| {
            if pod["spec"]["nodeName"].is_string() { "it is not ready" } else { "it has no node yet" }.into()
        });
        format!("{}: {}", live.id, context.secrets.scrub(&trouble))
    }));
    for subject in worst.map(|(_, pod)| pod).into_iter().chain([live]) {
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
pub async fn blockers(context: Context<'_>, Found { target, live }: &Found) -> Vec<String> {
    let cluster = context.cluster.best_effort();
    let Ok(Some(whole)) = cluster.get(target).await else { return Vec::new() };
    let (body, mut lines) = (whole.body(), Vec::new());
    let mut inside = pods_of(context, live, &body).await;
    if live.id.kind.parts() == ("", "PersistentVolumeClaim") {
        inside = list(context, Query::new(&Resource::pods(), live.id.namespace.as_deref())).await;
        inside.retain(|pod| workload::needs(&pod.body(), live.id.namespace.as_deref()).contains(&live.id));
    }
    if let Some(claim) = body["spec"]["claimRef"]["name"].as_str().filter(|_| body["status"]["phase"] == "Bound") {
        lines.push(format!(
            "it waits for PersistentVolumeClaim {}/{claim}",
            json::text(&body["spec"]["claimRef"]["namespace"])
        ));
    }
    if cascade::is_container(&live.id) {
        let queries = cascade::contents(&whole, &cluster.discover().await.unwrap_or_default());
        inside = join_all(queries.into_iter().map(|query| list(context, query))).await.concat();
    }
    if !inside.is_empty() {
        let describe = |other: &Live| match other.meta.finalizers.is_empty() {
            true => other.id.to_string(),
            false => format!("{} ({})", other.id, finalizers::held_by(other, cluster.now())),
        };
        lines.push(format!("it waits for {}", some_of(&inside.iter().map(describe).collect::<Vec<_>>())));
    }
    if live.id.kind.is_namespace() {
        let services = list(context, Query::new(&Resource::api_services(), None)).await;
        for service in services {
            if let Health::Pending(reason) =
                health::health(&service.id.kind, &service.body(), Expectation::default(), cluster.now())
            {
                lines.push(format!(
                    "{} is down, which holds every Namespace until it is repaired or deleted ({reason})",
                    service.id
                ));
            }
        }
        if lines.is_empty() {
            lines = finalizers::namespace_conditions(&body);
        }
    }
    lines
}

/// Whether instances of a custom kind get a status. Without the right to read its CRD, the subresource is the clue.
pub async fn promises_status(context: Context<'_>, resource: &Resource) -> bool {
    let crds = Resource::crds();
    match context.cluster.get(&Target::new(&crds, None, &format!("{}.{}", resource.plural, resource.gvk.group))).await {
        Ok(Some(crd)) => health::promises_status(&crd.body(), &resource.gvk.version),
        _ => resource.has_status,
    }
}

/// Whether this is a claim whose class binds it only when a Pod uses it.
pub async fn binds_late(context: Context<'_>, live: &Live) -> bool {
    if live.id.kind.parts() != ("", "PersistentVolumeClaim") {
        return false;
    }
    let body = live.body();
    let Some(class) = body["spec"]["storageClassName"]
        .as_str()
        .filter(|class| !class.is_empty() && body["status"]["phase"] != "Bound")
    else {
        return false;
    };
    let target = Target::new(&Resource::storage_classes(), None, class);
    matches!(context.cluster.get(&target).await, Ok(Some(class)) if class.body()["volumeBindingMode"] == "WaitForFirstConsumer")
}

async fn pods_of(context: Context<'_>, workload: &Live, body: &Value) -> Vec<Live> {
    match Selector::from_json(&body["spec"]["selector"]) {
        Ok(selector) if workload::has_pods(&workload.id.kind, body) && selector != Selector::default() => {
            list(context, Query::new(&Resource::pods(), workload.id.namespace.as_deref()).labels(selector.to_string()))
                .await
        }
        _ => Vec::new(),
    }
}

async fn list(context: Context<'_>, query: Query) -> Vec<Live> {
    context.cluster.best_effort().list(&query).await.unwrap_or_default()
}

fn last_seen(event: &Value) -> Option<jiff::Timestamp> {
    let times = [
        &event["series"]["lastObservedTime"],
        &event["lastTimestamp"],
        &event["eventTime"],
        &event["metadata"]["creationTimestamp"],
    ];
    times.into_iter().find_map(|time| time.as_str()?.parse().ok())
}
