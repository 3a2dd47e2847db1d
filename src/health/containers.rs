//! Which of a Pod's containers have logs, and whose would explain its trouble.

use serde_json::Value;

use crate::model::{Container, json};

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
        let (state, is_ready) = (&status["state"], status["ready"] == true);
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
