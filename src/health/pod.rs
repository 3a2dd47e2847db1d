//! Pods: whether they stay up, which container is at fault if not, and how that has ended.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::verdict::{Check, Expectation, Health, explanation, has_failed, has_succeeded};
use crate::kinds::conditions::condition;
use crate::kinds::pod::{ContainerStatus, Pod};
use crate::kinds::references;
use crate::kinds::workload::Workload;
use crate::model::{Container, ObjectId, json};

/// How much longer than its last run a container that has restarted must stay up.
const STAYS_UP: SignedDuration = SignedDuration::from_secs(10);
/// A longer run is no part of a crash loop that a wait could sit out.
const SHORT_RUN: SignedDuration = SignedDuration::from_secs(60);

pub fn check(object: &Value, expectation: Expectation, now: Timestamp) -> Check {
    let pod = Pod(object);
    let is_up = pod.phase() == "Running" && pod.is_ready() && restarts(object).iter().all(|it| it.is_over(now));
    if has_succeeded(object) || !expectation.runs && is_up {
        return Ok(());
    }
    let created = time(&object["metadata"]["creationTimestamp"]).unwrap_or(now);
    let failed = has_failed(object)
        || pod.is_unschedulable() && now.duration_since(created) > SignedDuration::from_secs(15)
        || can_never_start(object, object)
        || pod.container_statuses().iter().any(|status| waiting_reason(status) == Some("CrashLoopBackOff"));
    let reason = match suspect(object, now) {
        Some(suspect) if suspect.suspicion > Suspicion::NotReady => suspect.describe(""),
        _ => own_trouble(object).unwrap_or_else(|| format!("it is in phase {}", pod.phase())),
    };
    Err(if failed { Health::Failed(reason) } else { Health::Pending(reason) })
}

/// Whether it serves nothing, and has shown that it is not merely starting.
pub fn is_failing(pod: &Value, now: Timestamp) -> bool {
    if Pod(pod).is_ready() {
        // With no readiness probe, a Pod in a crash loop is ready between its crashes.
        return restarts(pod).iter().any(|it| it.count > 1 && !it.is_over(now));
    }
    Pod(pod).phase() == "Running" || Pod(pod).cannot_start() || suspect(pod, now).is_some_and(|it| it.has_crashed())
}

/// What is wrong with a Pod as a whole: it has no node, or was evicted.
pub fn own_trouble(pod: &Value) -> Option<String> {
    if pod["status"]["reason"].is_string() {
        return Some(explanation(&pod["status"]));
    }
    let unscheduled = condition(pod, "PodScheduled").filter(|condition| condition["status"] == "False");
    unscheduled.map(explanation)
}

/// Whether `pod` runs an image of `workload` that can never be had. A crash or a failed pull may pass, so those only
/// fail a workload through its own deadline.
pub fn can_never_start(pod: &Value, workload: &Value) -> bool {
    let image =
        |object, name: &str| Workload(object).pod().containers().find(|it| it.name() == name).map(|it| it.image());
    Pod(pod).container_statuses().iter().any(|status| {
        matches!(waiting_reason(status), Some("InvalidImageName" | "ErrImageNeverPull"))
            && image(pod, &status.name) == image(workload, &status.name)
    })
}

/// A container that is meant to keep running, and has ended at least once.
#[derive(Clone, Debug)]
pub struct Restart {
    pub container: String,
    /// It includes an end that the kubelet has yet to follow with a start.
    pub count: u64,
    /// How the last run has ended, if the kubelet still knows.
    pub end: Option<String>,
    /// `None` if it is down.
    pub up_since: Option<Timestamp>,
    must_stay_up: SignedDuration,
}

impl Restart {
    /// Whether it has stayed up for long enough to be out of a crash loop.
    pub fn is_over(&self, now: Timestamp) -> bool {
        self.up_since.is_some_and(|since| now.duration_since(since) >= self.must_stay_up)
    }

    fn of(status: &ContainerStatus) -> Option<Self> {
        let end = last_end(status);
        let up_since = status.state.running.as_ref().map(|it| time(&it["startedAt"]).unwrap_or_default());
        let count = status.restart_count + u64::from(end.is_some() && up_since.is_none());
        let last_run = end.and_then(|it| Some(time(&it["finishedAt"])?.duration_since(time(&it["startedAt"])?)));
        let must_stay_up = STAYS_UP + last_run.filter(|run| *run <= SHORT_RUN).unwrap_or_default();
        (count > 0).then(|| Self { container: status.name.clone(), count, end: end.map(how), up_since, must_stay_up })
    }
}

/// Leaves out init containers, which may fail a few times and then succeed.
pub fn restarts(pod: &Value) -> Vec<Restart> {
    let is_long_running =
        |status: &&ContainerStatus| Pod(pod).long_running_containers().any(|it| it.name() == status.name);
    let may_end = |status: &&ContainerStatus| !Pod(pod).always_restarts() && status.state.terminated.is_some();
    Pod(pod)
        .container_statuses()
        .iter()
        .filter(|it| is_long_running(it) && !may_end(it))
        .filter_map(Restart::of)
        .collect()
}

/// How likely it is that a container is the cause, from the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspicion {
    Running,
    NotReady,
    /// It has never run, so it has no logs.
    CannotStart,
    /// It has crashed, and is up again.
    Restarted,
    Crashed,
}

/// The container that explains most of a Pod. The error and its logs are both about this one.
#[derive(Clone, Debug)]
pub struct Suspect {
    /// The run that has the logs.
    pub container: Container,
    pub suspicion: Suspicion,
    /// In few words, which stay when a row is cut.
    headline: String,
    details: Vec<String>,
    /// Its termination message. The container has written that, so it is shown and masked as its logs are.
    pub last_words: String,
    /// The Secrets that its Pod is given, and so may print.
    pub secrets: BTreeSet<ObjectId>,
}

impl Suspect {
    pub fn has_crashed(&self) -> bool {
        self.suspicion >= Suspicion::Restarted
    }

    /// `place` follows the name of the container.
    pub fn describe(&self, place: &str) -> String {
        let text = format!("{} in container {}{place}", self.headline, self.container.name);
        if self.details.is_empty() { text } else { format!("{text}: {}", self.details.join("; ")) }
    }
}

/// Of equal suspects it gives the first, and init containers come first.
pub fn suspect(pod: &Value, now: Timestamp) -> Option<Suspect> {
    let statuses = Pod(pod).container_statuses();
    statuses.iter().filter_map(|status| suspect_in(pod, status, now)).rev().max_by_key(|it| it.suspicion)
}

fn suspect_in(object: &Value, status: &ContainerStatus, now: Timestamp) -> Option<Suspect> {
    let pod = Pod(object);
    let ContainerStatus { name, ready, state, .. } = status;
    let is_sidecar = pod.init_containers().any(|it| it.name() == name && it.is_sidecar());
    let should_run = is_sidecar || pod.always_restarts() && pod.app_containers().any(|it| it.name() == name);
    if is_sidecar && state.terminated.is_some() && stops_sidecars(pod) {
        return None;
    }
    let end = last_end(status).filter(|end| should_run || end["exitCode"] != 0);
    let has_stayed_up = || Restart::of(status).is_none_or(|restart| restart.is_over(now));
    let message = |state: &Value| json::text(&state["message"]).trim().to_owned();
    // Only then is the message the runtime's.
    let has_not_run = end.is_some_and(|end| matches!(json::text(&end["reason"]), "StartError" | "ContainerCannotRun"));
    let end_message = end.map(message).unwrap_or_default();
    let (start_error, last_words) =
        if has_not_run { (end_message, String::new()) } else { (String::new(), end_message) };
    let (suspicion, headline, mut details) = match (end, waiting_reason(status), &state.waiting) {
        (Some(end), ..) if state.running.is_some() && !(*ready && has_stayed_up()) => {
            (Suspicion::Restarted, how(end), vec![start_error, restarted(status.restart_count)])
        }
        (Some(end), reason, waiting) if state.running.is_none() => {
            // That of a back-off only repeats the names.
            let state = waiting.as_ref().filter(|it| reason != Some("CrashLoopBackOff") && message(it) != start_error);
            let state = state.map(explanation).or(reason.map(String::from)).unwrap_or_default();
            (Suspicion::Crashed, how(end), vec![start_error, restarted(status.restart_count), state])
        }
        (_, Some(reason), Some(waiting)) => (Suspicion::CannotStart, reason.into(), vec![message(waiting)]),
        _ if state.running.is_none() || *ready && is_sidecar => return None,
        _ if *ready => (Suspicion::Running, "no fault".into(), Vec::new()),
        _ => (Suspicion::NotReady, "running but not ready".into(), Vec::new()),
    };
    details.retain(|text| !text.is_empty());
    let previous = suspicion >= Suspicion::Restarted && state.terminated.is_none();
    let secrets = references::secrets_in(object);
    Some(Suspect { container: container(object, name, previous), suspicion, headline, details, last_words, secrets })
}

/// The kubelet stops the sidecars of a Pod that is being deleted, or whose other containers have ended for good.
fn stops_sidecars(pod: Pod) -> bool {
    let has_ended = |status: &ContainerStatus| {
        let is_app = pod.app_containers().any(|it| it.name() == status.name);
        let is_sidecar = pod.init_containers().any(|it| it.name() == status.name && it.is_sidecar());
        status.state.terminated.as_ref().is_some_and(|end| is_app || !is_sidecar && end["exitCode"] != 0)
    };
    pod.0["metadata"]["deletionTimestamp"].is_string()
        || matches!(pod.phase(), "Failed" | "Succeeded")
        || !pod.always_restarts() && pod.container_statuses().iter().any(has_ended)
}

/// Each container that has run, with how often it was restarted.
pub fn started_containers(pod: &Value) -> Vec<(Container, u64)> {
    let has_run = |it: &ContainerStatus| it.state.running.is_some() || last_end(it).is_some();
    let started = Pod(pod).container_statuses().into_iter().filter(has_run);
    started.map(|status| (container(pod, &status.name, false), status.restart_count)).collect()
}

/// `None` for the reasons that every container passes through.
fn waiting_reason(status: &ContainerStatus) -> Option<&str> {
    let reason = status.state.waiting.as_ref()?["reason"].as_str();
    reason.filter(|reason| !matches!(*reason, "PodInitializing" | "ContainerCreating"))
}

fn last_end(status: &ContainerStatus) -> Option<&Value> {
    status.state.terminated.as_ref().or(status.last_state.terminated.as_ref())
}

fn how(end: &Value) -> String {
    format!("{} (exit code {})", end["reason"].as_str().unwrap_or("Error"), end["exitCode"])
}

pub fn restarted(times: u64) -> String {
    match times {
        0 => String::new(),
        1 => "restarted once".into(),
        _ => format!("restarted {times} times"),
    }
}

fn time(text: &Value) -> Option<Timestamp> {
    text.as_str()?.parse().ok()
}

fn container(pod: &Value, name: &str, previous: bool) -> Container {
    let text = |field: &str| json::text(&pod["metadata"][field]).to_owned();
    Container { namespace: text("namespace"), pod: text("name"), name: name.into(), previous }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_container_that_explains_most_is_chosen() {
        let status = |name: &str, state: &str| {
            let ended = |code: i32| json!({"terminated": {"exitCode": code}});
            let (state, last, ready) = match state {
                "done" => (ended(0), json!({}), false),
                "failed" => (ended(1), json!({}), false),
                "looping" => (json!({"waiting": {}}), ended(1), false),
                "restarted" => (json!({"running": {}}), ended(1), false),
                "recovered" => (json!({"running": {}}), ended(1), true),
                "unready" => (json!({"running": {}}), json!({}), false),
                "unpulled" => (json!({"waiting": {"reason": "ErrImagePull"}}), json!({}), false),
                _ => (json!({"waiting": {}}), json!({}), false),
            };
            json!({"name": name, "state": state, "lastState": last, "ready": ready})
        };
        for (policy, init, states, expected) in [
            ("Always", "init", ["looping", "waiting", "waiting"], Some(("init", true))),
            ("Always", "init", ["unready", "waiting", "waiting"], Some(("init", false))),
            ("Always", "init", ["done", "unready", "failed"], Some(("b", false))),
            ("Always", "init", ["done", "recovered", "restarted"], Some(("b", true))),
            ("Always", "init", ["done", "recovered", "unready"], Some(("b", false))),
            ("Always", "init", ["done", "recovered", "recovered"], Some(("a", false))),
            ("Always", "init", ["done", "unready", "unpulled"], Some(("b", false))),
            ("Always", "init", ["done", "waiting", "done"], Some(("b", false))),
            ("Never", "init", ["done", "waiting", "done"], None),
            ("Never", "sidecar", ["failed", "failed", "done"], Some(("a", false))),
            ("Never", "sidecar", ["failed", "waiting", "waiting"], Some(("sidecar", false))),
            ("Always", "sidecar", ["failed", "recovered", "recovered"], Some(("sidecar", false))),
            ("Always", "sidecar", ["looping", "waiting", "waiting"], Some(("sidecar", true))),
        ] {
            let pod = json!({
                "spec": {
                    "restartPolicy": policy,
                    "initContainers": [{"name": "sidecar", "restartPolicy": "Always"}],
                    "containers": [{"name": "a"}, {"name": "b"}],
                },
                "status": {
                    "initContainerStatuses": [status(init, states[0])],
                    "containerStatuses": [status("a", states[1]), status("b", states[2])],
                },
            });
            let found = suspect(&pod, Timestamp::MAX).map(|suspect| suspect.container);
            assert_eq!(found.as_ref().map(|it| (it.name.as_str(), it.previous)), expected, "{init} {states:?}");
        }
    }
}
