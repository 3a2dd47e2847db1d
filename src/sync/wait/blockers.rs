//! The extra reads that explain why a deleted object is not gone. One that fails only leaves the explanation shorter.

use std::time::Duration;

use futures::future::join_all;
use humantime::FormattedDuration;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::diagnose::{list, pods_of};
use crate::health::{self, Expectation, Health};
use crate::kinds::cascade::{self, Contents};
use crate::kinds::{references, workload};
use crate::model::kind::{POD, PVC};
use crate::model::words::some_of;
use crate::model::{Found, Live, ManagedEntry, Query, Resource, json};
use crate::ssa::FieldSet;
use crate::sync::RunContext;

/// What keeps a terminating object, beyond the names of its finalizers.
#[derive(Default)]
pub struct Blockers {
    pub lines: Vec<String>,
    /// It waits for nothing but these Pods, which are being deleted.
    pub draining: Vec<Live>,
}

pub async fn blockers_of(context: &RunContext, Found { target, .. }: &Found) -> Blockers {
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
            let health =
                health::health(&service.id.kind, &service.body(), Expectation::default(), context.cluster.now());
            if let Health::Pending(reason) = health {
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
