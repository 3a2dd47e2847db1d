//! Pods, and why their containers do not run.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::conditions::{condition, explanation, has_failed, has_succeeded, is_true};
use super::containers;
use super::verdict::{Check, Expectation, Health};
use crate::kinds::workload;
use crate::model::json;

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
    let troubles = containers::statuses(pod).filter_map(|status| {
        let ended = status["state"].get("terminated").filter(|state| state["exitCode"] != 0);
        let state = status["state"].get("waiting").or(ended)?;
        let (container, reason) = (json::text(&status["name"]), json::text(&state["reason"]));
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
