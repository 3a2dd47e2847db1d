//! Pods: why their containers do not run, and whose logs would explain it.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::verdict::{Check, Expectation, Health, condition, explanation, has_failed, has_succeeded, is_true};
use crate::kinds::workload;
use crate::model::{Container, json};

pub fn check(object: &Value, expectation: Expectation, now: Timestamp) -> Check {
    if has_succeeded(object) || !expectation.runs && object["status"]["phase"] == "Running" && is_true(object, "Ready")
    {
        return Ok(());
    }
    let created = json::text(&object["metadata"]["creationTimestamp"]).parse().unwrap_or(now);
    let unschedulable = condition(object, "PodScheduled").is_some_and(|found| found["reason"] == "Unschedulable");
    let failed = has_failed(object)
        || unschedulable && now.duration_since(created) > SignedDuration::from_secs(15)
        || can_never_start(object, object)
        || container_troubles(object).iter().any(|trouble| trouble.reason == "CrashLoopBackOff");
    let reason =
        pod_trouble(object).unwrap_or_else(|| format!("it is in phase {}", json::text(&object["status"]["phase"])));
    Err(if failed { Health::Failed(reason) } else { Health::Pending(reason) })
}

/// A container that is not running, and why.
struct Trouble<'a> {
    container: &'a str,
    reason: &'a str,
    text: String,
}

fn container_troubles(pod: &Value) -> Vec<Trouble<'_>> {
    let troubles = statuses(pod).filter_map(|status| {
        let ended = status["state"].get("terminated").filter(|state| state["exitCode"] != 0);
        let state = status["state"].get("waiting").or(ended)?;
        let container = json::text(&status["name"]);
        let reason = json::text(&state["reason"]);
        let exit =
            ended.or(status["lastState"].get("terminated")).map(|state| format!(" (exit code {})", state["exitCode"]));
        let text = format!("container {container}: {}{}", explanation(state), exit.unwrap_or_default());
        (reason != "PodInitializing").then_some(Trouble { container, reason, text })
    });
    troubles.collect()
}

/// Why a Pod is not running, if it says.
pub fn pod_trouble(pod: &Value) -> Option<String> {
    let unscheduled = condition(pod, "PodScheduled").filter(|condition| condition["status"] == "False");
    container_troubles(pod).into_iter().next().map(|trouble| trouble.text).or(unscheduled.map(explanation))
}

/// Whether `pod` runs an image of `workload` that can never be had. A crash or a failed pull may pass, so those only
/// fail a workload through its own deadline.
pub fn can_never_start(pod: &Value, workload: &Value) -> bool {
    let image = |object, name| {
        workload::containers(workload::pod_spec(object))
            .find(|container| container["name"] == name)
            .map(|container| &container["image"])
    };
    container_troubles(pod).iter().any(|trouble| {
        matches!(trouble.reason, "InvalidImageName" | "ErrImageNeverPull")
            && image(pod, trouble.container) == image(workload, trouble.container)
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
    let has_run = |status: &&Value| {
        let states = [&status["state"]["running"], &status["state"]["terminated"], &status["lastState"]["terminated"]];
        states.iter().any(|state| state.is_object())
    };
    let run = |status: &Value| (container(pod, status, false), status["restartCount"].as_u64().unwrap_or(0));
    statuses(pod).filter(has_run).map(run).collect()
}

/// Of equal suspects it gives the first, and init containers come first.
pub fn suspect_container(pod: &Value) -> Option<(Container, Suspicion)> {
    let mut suspects = Vec::new();
    for status in statuses(pod) {
        let state = &status["state"];
        let is_ready = status["ready"] == true;
        let mut suspect = |suspicion, previous| suspects.push((container(pod, status, previous), suspicion));
        if let Some(end) = state.get("terminated") {
            // A sidecar is killed when the others have ended.
            if end["exitCode"] != 0 && !is_sidecar(pod, status) {
                suspect(Suspicion::Crashed, false);
            }
        } else if !is_ready && status["lastState"]["terminated"].is_object() {
            suspect(Suspicion::Crashed, true);
        } else if state["running"].is_object() && !is_ready {
            suspect(Suspicion::NotReady, false);
        } else if state["running"].is_object() && !is_sidecar(pod, status) {
            suspect(Suspicion::Running, false);
        }
    }
    suspects.into_iter().rev().max_by_key(|(_, suspicion)| *suspicion)
}

pub fn statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainerStatuses", "containerStatuses"].into_iter().flat_map(|field| json::items(&pod["status"][field]))
}

fn is_sidecar(pod: &Value, status: &Value) -> bool {
    let init = json::items(&pod["spec"]["initContainers"]);
    init.iter().any(|container| container["name"] == status["name"] && container["restartPolicy"] == "Always")
}

fn container(pod: &Value, status: &Value, previous: bool) -> Container {
    let text = |value: &Value| json::text(value).to_owned();
    let metadata = &pod["metadata"];
    Container {
        namespace: text(&metadata["namespace"]),
        pod: text(&metadata["name"]),
        name: text(&status["name"]),
        previous,
    }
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
