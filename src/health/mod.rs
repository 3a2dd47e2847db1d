//! Whether an object is ready: kstatus's rules, made stricter where they pass what is not ready.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::kinds::workload;
use crate::model::{GroupKind, json};

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Ready,
    Pending(String),
    /// Waiting longer would not help.
    Failed(String),
}

/// What the object alone does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expectation {
    /// A Job or Pod that only counts once it has succeeded.
    pub runs: bool,
    /// A custom resource whose controller will write a status.
    pub reports_status: bool,
    /// A claim that is bound only when a Pod uses it.
    pub binds_late: bool,
}

/// Conditions that mean "working" in custom resources that have no `Ready`.
const SIGNS_OF_HEALTH: [&str; 7] =
    ["Available", "Programmed", "Accepted", "Established", "Reconciled", "Synced", "Healthy"];

pub fn health(kind: &GroupKind, object: &Value, expectation: Expectation, now: Timestamp) -> Health {
    match check(kind, object, expectation, now) {
        Ok(()) => Health::Ready,
        Err(health) => health,
    }
}

/// Whether a Job or Pod has ended in failure.
pub fn has_failed(object: &Value) -> bool {
    is_true(object, "Failed") || is_true(object, "FailureTarget") || object["status"]["phase"] == "Failed"
}

/// Whether a Job or Pod has ended in success.
pub fn has_succeeded(object: &Value) -> bool {
    is_true(object, "Complete") || object["status"]["phase"] == "Succeeded"
}

/// Whether an object can become ready where no Pod ever runs.
pub fn needs_no_pod(kind: &GroupKind, object: &Value) -> bool {
    match kind.parts() {
        ("apps", _) => !workload::has_pods(kind, object),
        ("", "Service") => object["spec"]["type"] != "LoadBalancer",
        (_, "Job" | "Pod" | "PersistentVolumeClaim" | "APIService") => false,
        _ => kind.is_built_in(),
    }
}

/// Whether a CRD leads one to expect a status on each instance.
pub fn promises_status(crd: &Value, version: &str) -> bool {
    json::items(&crd["spec"]["versions"]).iter().filter(|entry| entry["name"] == version).any(|entry| {
        let fields = &entry["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"];
        let reports = |field: &&str| fields.get(field).is_some();
        fields.get("conditions").is_some()
            || entry["subresources"]["status"].is_object()
                && (fields.is_null() || ["observedGeneration", "phase", "ready", "state"].iter().any(reports))
    })
}

/// A container that is not running, and why.
pub struct Trouble<'a> {
    pub container: &'a str,
    pub reason: &'a str,
    pub text: String,
}

pub fn container_troubles(pod: &Value) -> Vec<Trouble<'_>> {
    let statuses =
        ["initContainerStatuses", "containerStatuses"].into_iter().flat_map(|field| json::items(&pod["status"][field]));
    let troubles = statuses.filter_map(|status| {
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
pub fn is_hopeless(pod: &Value, workload: &Value) -> bool {
    let image = |object, name| {
        workload::containers(workload::spec(object))
            .find(|container| container["name"] == name)
            .map(|container| &container["image"])
    };
    container_troubles(pod).iter().any(|trouble| {
        matches!(trouble.reason, "InvalidImageName" | "ErrImageNeverPull")
            && image(pod, trouble.container) == image(workload, trouble.container)
    })
}

type Check = Result<(), Health>;

fn check(kind: &GroupKind, object: &Value, expectation: Expectation, now: Timestamp) -> Check {
    let (spec, status) = (&object["spec"], &object["status"]);
    require(object["metadata"]["deletionTimestamp"].is_null(), "it is terminating")?;
    let counts_generations =
        kind.group == "apps" && kind.kind != "ControllerRevision" || status["observedGeneration"].is_i64();
    // A Pod's observed generation waits for the kubelet.
    let is_current =
        !counts_generations || kind.kind == "Pod" || status["observedGeneration"] == object["metadata"]["generation"];
    require(is_current, "its controller has not seen the latest change")?;
    raised(object, "Stalled", Health::Failed)?;
    raised(object, "Reconciling", Health::Pending)?;
    match kind.parts() {
        ("apps", "Deployment") => deployment(object),
        ("apps", "StatefulSet") => stateful_set(object),
        ("apps", "DaemonSet") => {
            let wanted = count(status, "desiredNumberScheduled");
            at_least(
                status,
                wanted,
                &[
                    ("currentNumberScheduled", "scheduled"),
                    ("updatedNumberScheduled", "updated"),
                    ("numberReady", "ready"),
                    ("numberAvailable", "available"),
                ],
            )
        }
        ("apps", "ReplicaSet") | ("", "ReplicationController") => {
            raised(object, "ReplicaFailure", Health::Pending)?;
            at_least(
                status,
                replicas(object),
                &[("fullyLabeledReplicas", "created"), ("readyReplicas", "ready"), ("availableReplicas", "available")],
            )?;
            none_left_over(object)
        }
        ("", "Pod") => pod(object, expectation, now),
        ("batch", "Job") => {
            raised(object, "Failed", Health::Failed)?;
            raised(object, "FailureTarget", Health::Failed)?;
            let suspended = spec["suspend"] == true;
            require(
                has_succeeded(object) || suspended && !expectation.runs,
                if suspended { "it is suspended" } else { "it has not finished" },
            )
        }
        ("", "PersistentVolumeClaim") => {
            let unused = object["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_null();
            require(status["phase"] == "Bound" || expectation.binds_late && unused, "it is not bound")
        }
        ("", "Service") => require(
            spec["type"] != "LoadBalancer" || !json::items(&status["loadBalancer"]["ingress"]).is_empty(),
            "its load balancer has no address",
        ),
        ("apiextensions.k8s.io", _) => {
            let refused = |name| {
                condition(object, name).filter(|found| found["status"] == "False" && found["reason"] != "Installing")
            };
            refused("NamesAccepted")
                .or(refused("Established"))
                .map_or(Ok(()), |found| Err(Health::Failed(explanation(found))))?;
            require(is_true(object, "Established"), "it is not established")
        }
        ("apiregistration.k8s.io", _) => {
            met(object, "Available").and(require(is_true(object, "Available"), "it is not available"))
        }
        _ if condition(object, "Ready").is_some() => met(object, "Ready"),
        _ if kind.is_built_in() => Ok(()),
        _ => {
            require(
                !expectation.reports_status || json::entries(status).next().is_some(),
                "no controller has written its status",
            )?;
            SIGNS_OF_HEALTH.iter().try_for_each(|name| met(object, name))
        }
    }
}

fn deployment(object: &Value) -> Check {
    let progressing = condition(object, "Progressing").unwrap_or(&Value::Null);
    if progressing["reason"] == "ProgressDeadlineExceeded" {
        return Err(Health::Failed(explanation(progressing)));
    }
    raised(object, "ReplicaFailure", Health::Pending)?;
    at_least(
        &object["status"],
        replicas(object),
        &[("updatedReplicas", "updated"), ("readyReplicas", "ready"), ("availableReplicas", "available")],
    )?;
    none_left_over(object)?;
    require(is_true(object, "Available"), "it is not available")?;
    let no_deadline =
        object["spec"]["progressDeadlineSeconds"].as_i64().is_none_or(|seconds| seconds == i64::from(i32::MAX));
    require(
        no_deadline || object["spec"]["paused"] == true || progressing["reason"] == "NewReplicaSetAvailable",
        "its rollout has not finished",
    )
}

fn stateful_set(object: &Value) -> Check {
    let (strategy, status) = (&object["spec"]["updateStrategy"], &object["status"]);
    if strategy["type"] == "OnDelete" {
        return Ok(());
    }
    at_least(status, replicas(object), &[("replicas", "created"), ("readyReplicas", "ready")])?;
    none_left_over(object)?;
    match count(&strategy["rollingUpdate"], "partition") {
        0 => {
            at_least(status, replicas(object), &[("updatedReplicas", "updated")])?;
            require(status["currentRevision"] == status["updateRevision"], "its rollout has not finished")
        }
        partition => at_least(status, replicas(object) - partition, &[("updatedReplicas", "updated")]),
    }
}

fn pod(object: &Value, expectation: Expectation, now: Timestamp) -> Check {
    if has_succeeded(object) || !expectation.runs && object["status"]["phase"] == "Running" && is_true(object, "Ready")
    {
        return Ok(());
    }
    let created = json::text(&object["metadata"]["creationTimestamp"]).parse().unwrap_or(now);
    let unschedulable = condition(object, "PodScheduled").is_some_and(|found| found["reason"] == "Unschedulable");
    let failed = has_failed(object)
        || unschedulable && now.duration_since(created) > SignedDuration::from_secs(15)
        || is_hopeless(object, object)
        || container_troubles(object).iter().any(|trouble| trouble.reason == "CrashLoopBackOff");
    let reason =
        pod_trouble(object).unwrap_or_else(|| format!("it is in phase {}", json::text(&object["status"]["phase"])));
    Err(if failed { Health::Failed(reason) } else { Health::Pending(reason) })
}

fn at_least(status: &Value, wanted: i64, counts: &[(&str, &str)]) -> Check {
    let short = counts.iter().find(|(field, _)| count(status, field) < wanted);
    short.map_or(Ok(()), |(field, word)| {
        Err(Health::Pending(format!("{} of {wanted} Pods are {word}", count(status, field))))
    })
}

fn none_left_over(object: &Value) -> Check {
    let extra = count(&object["status"], "replicas") - replicas(object);
    require(extra <= 0, &format!("{extra} old Pods have yet to go"))
}

/// Fails if the condition is there and is false, unknown, or about an older generation.
fn met(object: &Value, name: &str) -> Check {
    let Some(found) = condition(object, name) else { return Ok(()) };
    require(found["status"] == "True", &format!("{name} is {}: {}", json::text(&found["status"]), explanation(found)))?;
    let generation = object["metadata"]["generation"].as_i64();
    require(
        found["observedGeneration"].as_i64().is_none_or(|seen| Some(seen) >= generation),
        "its controller has not seen the latest change",
    )
}

fn raised(object: &Value, name: &str, verdict: fn(String) -> Health) -> Check {
    condition(object, name)
        .filter(|found| found["status"] == "True")
        .map_or(Ok(()), |found| Err(verdict(explanation(found))))
}

fn require(holds: bool, otherwise: &str) -> Check {
    if holds { Ok(()) } else { Err(Health::Pending(otherwise.into())) }
}

fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    json::items(&object["status"]["conditions"]).iter().find(|condition| condition["type"] == name)
}

fn is_true(object: &Value, name: &str) -> bool {
    condition(object, name).is_some_and(|found| found["status"] == "True")
}

/// The reason and message of a condition, a container state or an Event.
pub fn explanation(state: &Value) -> String {
    let parts: Vec<_> = ["reason", "message"]
        .iter()
        .map(|field| json::text(&state[field]).trim())
        .filter(|text| !text.is_empty())
        .collect();
    if parts.is_empty() { "no reason is given".into() } else { parts.join(": ") }
}

fn replicas(object: &Value) -> i64 {
    object["spec"]["replicas"].as_i64().unwrap_or(1)
}

fn count(status: &Value, field: &str) -> i64 {
    status[field].as_i64().unwrap_or(0)
}

#[cfg(test)]
mod tests;
