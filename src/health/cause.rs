//! Which Pod explains a workload that is not ready, and whether a Deployment's progress deadline is about its rollout.

use jiff::Timestamp;
use serde_json::Value;

use super::pod::{self, Suspect, Suspicion};
use super::verdict::Expectation;
use crate::kinds::conditions::condition;
use crate::kinds::controller::{self, Revision};
use crate::model::kind::POD;
use crate::model::{Live, json};

pub struct Cause<'a> {
    pub pod: &'a Live,
    /// It has an earlier template.
    pub is_old: bool,
    pub can_never_start: bool,
    pub suspect: Option<Suspect>,
    /// It begins with the reason.
    pub text: String,
}

/// The most troubled Pod of the present template, or else of an earlier one. A Job's Pods count until they succeed.
pub fn of<'a>(workload: &Live, pods: &'a [Live], replica_sets: &[Live], now: Timestamp) -> Option<Cause<'a>> {
    let template = workload.body();
    let revision = Revision::of(&workload.id.kind, &template, replica_sets);
    let expectation = Expectation { runs: workload.id.kind.is_job() || workload.id.kind == POD, ..Default::default() };
    let mut causes = Vec::new();
    for live in pods.iter().filter(|pod| !pod.is_terminating()) {
        let body = live.body();
        if pod::check(&body, expectation, now).is_ok() {
            continue;
        }
        let is_old = revision.as_ref().is_some_and(|revision| !revision.has(live));
        let name = format!("{}{}", if is_old { "the old " } else { "" }, live.id);
        let suspect = pod::suspect(&body, now);
        let trouble = pod::own_trouble(&body);
        let text = match (&trouble, &suspect) {
            (Some(trouble), _) => match trouble.split_once(": ") {
                Some((reason, message)) => format!("{reason} for {name}: {message}"),
                None => format!("{trouble} for {name}"),
            },
            (None, Some(suspect)) if suspect.suspicion > Suspicion::Running => suspect.describe(&format!(" of {name}")),
            (None, Some(_)) if expectation.runs => format!("still running: {name}"),
            (None, Some(_)) => format!("not ready: {name}"),
            (None, None) if body["spec"]["nodeName"].is_string() => format!("not started yet: {name}"),
            (None, None) => format!("no node yet for {name}"),
        };
        // An evicted Pod stays for days, and its successor is the one to look at.
        let is_left_over = !expectation.runs && body["status"]["phase"] == "Failed";
        let can_never_start = pod::can_never_start(&body, &template);
        let suspicion = suspect.as_ref().map(|it| it.suspicion).filter(|it| *it > Suspicion::NotReady);
        let rank = (!is_left_over, !is_old, can_never_start, suspicion, trouble.is_some());
        causes.push((rank, Cause { pod: live, is_old, can_never_start, suspect, text }));
    }
    causes.into_iter().max_by_key(|(rank, cause)| (*rank, cause.pod.meta.creation_timestamp)).map(|(_, cause)| cause)
}

/// The condition by which a Deployment says that its progress deadline has passed.
pub fn passed_deadline(deployment: &Value) -> Option<&Value> {
    condition(deployment, "Progressing").filter(|it| it["reason"] == "ProgressDeadlineExceeded")
}

/// Whether that condition is about the present template. After a return to an earlier ReplicaSet, the controller leaves
/// it standing until the rollout has made progress. `None` if that is unknown.
pub fn is_own_deadline(deployment: &Value, replica_sets: &[Live]) -> Option<bool> {
    let message = json::text(&passed_deadline(deployment)?["message"]);
    // If no ReplicaSet could be created, it names the Deployment.
    let Some(named) = message.strip_prefix("ReplicaSet \"") else { return Some(true) };
    let own = controller::new_replica_set(deployment, replica_sets)?;
    Some(named.split('"').next() == Some(&own.id.name))
}
