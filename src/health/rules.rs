//! Which rule decides for which kind, and the rules of the built-in kinds. A workload is ready when its current
//! generation has all its Pods.

use jiff::Timestamp;
use serde_json::Value;

use super::verdict::{Check, Expectation, Health, explanation, has_succeeded, met, raised, require};
use super::{annotations, cause, conventions, operators, pod, signs};
use crate::kinds::conditions::{condition, is_true};
use crate::kinds::service;
use crate::kinds::workload::{self, Workload};
use crate::model::kind::{
    API_SERVICE, APPS, CRD, DAEMON_SET, DEPLOYMENT, JOB, POD, PVC, REPLICA_SET, REPLICATION_CONTROLLER, SERVICE,
    STATEFUL_SET,
};
use crate::model::{GroupKind, KindRef, json};

pub fn health(kind: &GroupKind, object: &Value, expectation: Expectation, now: Timestamp) -> Health {
    check(kind, object, expectation, now).err().unwrap_or(Health::Ready)
}

/// Whether an object can become ready where no Pod ever runs.
pub fn needs_no_pod(kind: &GroupKind, object: &Value) -> bool {
    match kind.to_ref() {
        KindRef { group: APPS, .. } => !workload::has_pods(kind, object),
        SERVICE => !service::is_load_balancer(kind, object),
        JOB | POD | PVC | API_SERVICE => false,
        _ => kind.is_built_in(),
    }
}

fn check(kind: &GroupKind, object: &Value, expectation: Expectation, now: Timestamp) -> Check {
    require(object["metadata"]["deletionTimestamp"].is_null(), "it is terminating")?;
    if annotations::opts_out(object) && !expectation.cannot_opt_out {
        return Err(Health::NotAwaited(format!("{} is false", annotations::WAIT)));
    }
    let rule = operators::rule_for(kind);
    let is_stale = rule.is_stale(kind, object);
    let verdict = require(!is_stale, signs::STALE).and_then(|()| {
        let by_rules = if kind.is_built_in() {
            built_in(kind, object, expectation, now)
        } else {
            let expectation = if rule.may_lack_status(object) { Expectation::default() } else { expectation };
            rule.check(object, conventions::check(kind, object, expectation))
        };
        match annotations::overrule(kind, object, by_rules) {
            // The change may be the fix, or may have lifted the pause.
            Err(Health::Failed(reason)) if expectation.status_is_old => Err(Health::Failing(reason)),
            Err(Health::NotAwaited(reason)) if expectation.status_is_old => Err(Health::Pending(reason)),
            verdict => verdict,
        }
    });
    // A pause ends no wait for a Job that must run, or for `ready-when`: later steps rely on those.
    let may_pause = !expectation.runs && !annotations::defines_ready(object);
    if may_pause
        && matches!(verdict, Err(Health::Pending(_) | Health::Failing(_)))
        && let Some(reason) =
            pause_reason(kind, object).or_else(|| rule.pause(object, is_stale || expectation.status_is_old))
    {
        return Err(Health::NotAwaited(reason));
    }
    verdict
}

/// kstatus's rules, made stricter where they pass what is not ready.
fn built_in(kind: &GroupKind, object: &Value, expectation: Expectation, now: Timestamp) -> Check {
    let status = &object["status"];
    match kind.to_ref() {
        DEPLOYMENT => deployment(object, expectation),
        STATEFUL_SET => stateful_set(object),
        DAEMON_SET => daemon_set(object),
        REPLICA_SET | REPLICATION_CONTROLLER => replica_set(object),
        POD => pod::check(object, expectation, now),
        JOB => job(object),
        PVC => {
            let unused = object["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_null();
            require(status["phase"] == "Bound" || expectation.binds_late && unused, "it is not bound")
        }
        SERVICE if service::is_load_balancer(kind, object) => {
            require(!json::items(&status["loadBalancer"]["ingress"]).is_empty(), "its load balancer has no address")
        }
        SERVICE => Ok(()),
        CRD => crd(object),
        API_SERVICE => {
            met(object, "Available")?;
            require(is_true(object, "Available"), "it is not available")
        }
        _ => met(object, "Ready"),
    }
}

fn job(object: &Value) -> Check {
    raised(object, "Failed", Health::Failed)?;
    raised(object, "FailureTarget", Health::Failed)?;
    let is_suspended = Workload(object).is_suspended();
    require(has_succeeded(object), if is_suspended { "it is suspended" } else { "it has not finished" })
}

fn crd(object: &Value) -> Check {
    for name in ["NamesAccepted", "Established"] {
        if let Some(found) = condition(object, name)
            && found["status"] == "False"
            && found["reason"] != "Installing"
        {
            return Err(Health::Failed(explanation(found)));
        }
    }
    require(is_true(object, "Established"), "it is not established")
}

/// What in the object's spec or annotations holds its controller back.
fn pause_reason(kind: &GroupKind, object: &Value) -> Option<String> {
    const ON_DELETE: &str = "with the OnDelete strategy, its Pods are replaced only when you delete them";
    let workload = Workload(object);
    let pods = workload.counts();
    match kind.to_ref() {
        DEPLOYMENT if workload.is_paused() => Some("it is paused".into()),
        JOB if workload.is_suspended() => Some("it is suspended".into()),
        STATEFUL_SET if workload.updates_on_delete() => Some(ON_DELETE.into()),
        DAEMON_SET if workload.updates_on_delete() && pods.updated_number_scheduled < pods.current_number_scheduled => {
            Some(ON_DELETE.into())
        }
        _ if kind.is_built_in() => None,
        _ => custom_pause_reason(object),
    }
}

fn custom_pause_reason(object: &Value) -> Option<String> {
    let fields = ["paused", "pause", "suspend", "suspended"];
    if let Some(field) = fields.into_iter().find(|field| object["spec"][field] == true) {
        return Some(format!("spec.{field} is true"));
    }
    if Workload(object).replicas() == 0 && Workload(object).counts().replicas == 0 {
        return Some("it is scaled to zero".into());
    }
    let is_pause = |(key, value): &(&String, &Value)| {
        key.rsplit_once('/').is_some_and(|(_, name)| matches!(name, "paused" | "pause-reconciliation"))
            && json::text(value).eq_ignore_ascii_case("true")
    };
    json::entries(&object["metadata"]["annotations"]).find(is_pause).map(|(key, _)| format!("{key} is true"))
}

fn deployment(object: &Value, expectation: Expectation) -> Check {
    let progressing = condition(object, "Progressing").unwrap_or(&Value::Null);
    match (cause::passed_deadline(object), expectation.is_own_deadline) {
        (Some(passed), Some(true)) => return Err(Health::Failed(explanation(passed))),
        (Some(passed), None) => return Err(Health::Failing(explanation(passed))),
        _ => {}
    }
    raised(object, "ReplicaFailure", Health::Pending)?;
    let workload = Workload(object);
    let pods = workload.counts();
    let stages =
        [(pods.updated_replicas, "updated"), (pods.ready_replicas, "ready"), (pods.available_replicas, "available")];
    exactly(workload, &stages)?;
    require(is_true(object, "Available"), "it is not available")?;
    let no_deadline =
        object["spec"]["progressDeadlineSeconds"].as_i64().is_none_or(|seconds| seconds == i64::from(i32::MAX));
    let is_done = no_deadline || workload.is_paused() || progressing["reason"] == "NewReplicaSetAvailable";
    require(is_done, "its rollout has not finished")
}

fn stateful_set(object: &Value) -> Check {
    let workload = Workload(object);
    let pods = workload.counts();
    exactly(workload, &[(pods.replicas, "created"), (pods.ready_replicas, "ready")])?;
    if workload.min_ready_seconds() > 0 {
        at_least(workload.replicas(), &[(pods.available_replicas, "available")])?;
    }
    let partition = if workload.updates_on_delete() { 0 } else { workload.partition() };
    at_least(workload.replicas() - partition, &[(pods.updated_replicas, "updated")])?;
    // With OnDelete or a partition, its controller never moves `currentRevision` on.
    let is_current = object["status"]["currentRevision"] == object["status"]["updateRevision"];
    require(is_current || workload.updates_on_delete() || partition != 0, "its rollout has not finished")
}

fn daemon_set(object: &Value) -> Check {
    let pods = Workload(object).counts();
    let stages = [
        (pods.current_number_scheduled, "scheduled"),
        (pods.updated_number_scheduled, "updated"),
        (pods.number_ready, "ready"),
        (pods.number_available, "available"),
    ];
    at_least(pods.desired_number_scheduled.unwrap_or(0), &stages)
}

fn replica_set(object: &Value) -> Check {
    raised(object, "ReplicaFailure", Health::Pending)?;
    let pods = Workload(object).counts();
    let stages = [
        (pods.fully_labeled_replicas, "created"),
        (pods.ready_replicas, "ready"),
        (pods.available_replicas, "available"),
    ];
    exactly(Workload(object), &stages)
}

/// Each stage is how many Pods have reached it, and the word for it.
fn at_least(wanted: i64, stages: &[(i64, &str)]) -> Check {
    let short = stages.iter().find(|(count, _)| *count < wanted);
    short.map_or(Ok(()), |(count, word)| Err(Health::Pending(format!("{count} of {wanted} Pods are {word}"))))
}

/// All its replicas have reached each stage, and it has no other Pod.
fn exactly(workload: Workload, stages: &[(i64, &str)]) -> Check {
    at_least(workload.replicas(), stages)?;
    let pods = workload.counts();
    let extra = pods.replicas - workload.replicas();
    // The old ones stay for as long as a new one is not ready.
    if extra > 0 {
        at_least(pods.replicas, &[(pods.ready_replicas, "ready")])?;
    }
    require(extra <= 0, &format!("{extra} old Pods have yet to go"))
}
