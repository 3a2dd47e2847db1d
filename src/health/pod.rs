//! Pods: why their containers do not run, and whose logs would explain it.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::verdict::{Check, Expectation, Health, condition, explanation, has_failed, has_succeeded, is_true};
use crate::kinds::pod::{ContainerStatus, Pod};
use crate::kinds::workload::Workload;
use crate::model::{Container, json};

pub fn check(object: &Value, expectation: Expectation, now: Timestamp) -> Check {
    let pod = Pod(object);
    if has_succeeded(object) || !expectation.runs && pod.phase() == "Running" && is_true(object, "Ready") {
        return Ok(());
    }
    let created = json::text(&object["metadata"]["creationTimestamp"]).parse().unwrap_or(now);
    let failed = has_failed(object)
        || pod.is_unschedulable() && now.duration_since(created) > SignedDuration::from_secs(15)
        || can_never_start(object, object)
        || container_troubles(object).iter().any(|trouble| trouble.reason == "CrashLoopBackOff");
    let reason = pod_trouble(object).unwrap_or_else(|| format!("it is in phase {}", pod.phase()));
    Err(if failed { Health::Failed(reason) } else { Health::Pending(reason) })
}

/// A container that is not running, and why.
struct Trouble {
    container: String,
    reason: String,
    text: String,
}

fn container_troubles(pod: &Value) -> Vec<Trouble> {
    let mut troubles = Vec::new();
    for ContainerStatus { name, state, last_state, .. } in Pod(pod).container_statuses() {
        let ended = state.terminated.as_ref().filter(|state| state["exitCode"] != 0);
        let Some(state) = state.waiting.as_ref().or(ended).filter(|it| it["reason"] != "PodInitializing") else {
            continue;
        };
        let exit = ended.or(last_state.terminated.as_ref()).map(|end| format!(" (exit code {})", end["exitCode"]));
        let text = format!("container {name}: {}{}", explanation(state), exit.unwrap_or_default());
        troubles.push(Trouble { container: name, reason: json::text(&state["reason"]).into(), text });
    }
    troubles
}

/// Why a Pod is not running, if it says.
pub fn pod_trouble(pod: &Value) -> Option<String> {
    let unscheduled = condition(pod, "PodScheduled").filter(|condition| condition["status"] == "False");
    container_troubles(pod).into_iter().next().map(|trouble| trouble.text).or(unscheduled.map(explanation))
}

/// Whether `pod` runs an image of `workload` that can never be had. A crash or a failed pull may pass, so those only
/// fail a workload through its own deadline.
pub fn can_never_start(pod: &Value, workload: &Value) -> bool {
    let image =
        |object, name: &str| Workload(object).pod().containers().find(|it| it.name() == name).map(|it| it.image());
    container_troubles(pod).iter().any(|trouble| {
        matches!(&*trouble.reason, "InvalidImageName" | "ErrImageNeverPull")
            && image(pod, &trouble.container) == image(workload, &trouble.container)
    })
}

/// How likely it is that a container is the cause, from the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspicion {
    Running,
    NotReady,
    Crashed,
}

/// Each container that has run, with how often it was restarted.
pub fn started_containers(pod: &Value) -> Vec<(Container, u64)> {
    let has_run = |it: &ContainerStatus| {
        it.state.running.is_some() || it.state.terminated.is_some() || it.last_state.terminated.is_some()
    };
    let started = Pod(pod).container_statuses().into_iter().filter(has_run);
    started.map(|status| (container(pod, &status.name, false), status.restart_count)).collect()
}

/// Of equal suspects it gives the first, and init containers come first.
pub fn suspect_container(pod: &Value) -> Option<(Container, Suspicion)> {
    let mut suspects = Vec::new();
    for ContainerStatus { name, ready, state, last_state, .. } in Pod(pod).container_statuses() {
        let is_sidecar = Pod(pod).init_containers().any(|it| it.name() == name && it.is_sidecar());
        let mut suspect = |suspicion, previous| suspects.push((container(pod, &name, previous), suspicion));
        if let Some(end) = state.terminated {
            // A sidecar is killed when the others have ended.
            if end["exitCode"] != 0 && !is_sidecar {
                suspect(Suspicion::Crashed, false);
            }
        } else if !ready && last_state.terminated.is_some() {
            suspect(Suspicion::Crashed, true);
        } else if state.running.is_some() && !ready {
            suspect(Suspicion::NotReady, false);
        } else if state.running.is_some() && !is_sidecar {
            suspect(Suspicion::Running, false);
        }
    }
    suspects.into_iter().rev().max_by_key(|(_, suspicion)| *suspicion)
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
                _ => (json!({"waiting": {}}), json!({}), false),
            };
            json!({"name": name, "state": state, "lastState": last, "ready": ready})
        };
        for (init, states, expected) in [
            ("init", ["looping", "waiting", "waiting"], Some(("init", true))),
            ("init", ["unready", "waiting", "waiting"], Some(("init", false))),
            ("init", ["done", "unready", "failed"], Some(("b", false))),
            ("init", ["done", "recovered", "restarted"], Some(("b", true))),
            ("init", ["done", "recovered", "unready"], Some(("b", false))),
            ("init", ["done", "recovered", "recovered"], Some(("a", false))),
            ("init", ["done", "waiting", "done"], None),
            ("sidecar", ["failed", "failed", "done"], Some(("a", false))),
            ("sidecar", ["looping", "waiting", "waiting"], Some(("sidecar", true))),
        ] {
            let pod = json!({
                "spec": {"initContainers": [{"name": "sidecar", "restartPolicy": "Always"}]},
                "status": {
                    "initContainerStatuses": [status(init, states[0])],
                    "containerStatuses": [status("a", states[1]), status("b", states[2])],
                },
            });
            let found = suspect_container(&pod).map(|(container, _)| container);
            assert_eq!(found.as_ref().map(|it| (it.name.as_str(), it.previous)), expected, "{init} {states:?}");
        }
    }
}
