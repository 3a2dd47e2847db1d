//! Which rule decides for which kind.

use jiff::Timestamp;
use serde_json::Value;

use super::conditions::{condition, explanation, has_succeeded, is_true, met, raised};
use super::verdict::{Check, Expectation, Health, require};
use super::{pod, rollout};
use crate::kinds::{service, workload};
use crate::model::kind::{
    API_SERVICE, APPS, CONTROLLER_REVISION, CRD, DAEMON_SET, DEPLOYMENT, JOB, POD, PVC, REPLICA_SET,
    REPLICATION_CONTROLLER, SERVICE, STATEFUL_SET,
};
use crate::model::{GroupKind, KindRef, json};

/// Conditions that mean "working" in custom resources that have no `Ready`.
const SIGNS_OF_HEALTH: [&str; 7] =
    ["Available", "Programmed", "Accepted", "Established", "Reconciled", "Synced", "Healthy"];

pub fn health(kind: &GroupKind, object: &Value, expectation: Expectation, now: Timestamp) -> Health {
    match check(kind, object, expectation, now) {
        Ok(()) => Health::Ready,
        Err(health) => health,
    }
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
    let status = &object["status"];
    require(object["metadata"]["deletionTimestamp"].is_null(), "it is terminating")?;
    let counts_generations =
        kind.group == APPS && *kind != CONTROLLER_REVISION || status["observedGeneration"].is_i64();
    // A Pod's observed generation waits for the kubelet.
    let is_current =
        !counts_generations || *kind == POD || status["observedGeneration"] == object["metadata"]["generation"];
    require(is_current, "its controller has not seen the latest change")?;
    raised(object, "Stalled", Health::Failed)?;
    raised(object, "Reconciling", Health::Pending)?;
    match kind.to_ref() {
        DEPLOYMENT => rollout::deployment(object),
        STATEFUL_SET => rollout::stateful_set(object),
        DAEMON_SET => rollout::daemon_set(object),
        REPLICA_SET | REPLICATION_CONTROLLER => rollout::replica_set(object),
        POD => pod::check(object, expectation, now),
        JOB => job(object, expectation),
        PVC => {
            let unused = object["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_null();
            require(status["phase"] == "Bound" || expectation.binds_late && unused, "it is not bound")
        }
        SERVICE if service::is_load_balancer(kind, object) => {
            require(!json::items(&status["loadBalancer"]["ingress"]).is_empty(), "its load balancer has no address")
        }
        SERVICE => Ok(()),
        CRD => crd(object),
        API_SERVICE => met(object, "Available").and(require(is_true(object, "Available"), "it is not available")),
        _ if condition(object, "Ready").is_some() => met(object, "Ready"),
        _ if kind.is_built_in() => Ok(()),
        _ => custom_resource(object, expectation),
    }
}

fn job(object: &Value, expectation: Expectation) -> Check {
    raised(object, "Failed", Health::Failed)?;
    raised(object, "FailureTarget", Health::Failed)?;
    let suspended = object["spec"]["suspend"] == true;
    require(
        has_succeeded(object) || suspended && !expectation.runs,
        if suspended { "it is suspended" } else { "it has not finished" },
    )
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

fn custom_resource(object: &Value, expectation: Expectation) -> Check {
    let has_status = json::entries(&object["status"]).next().is_some();
    require(has_status || !expectation.reports_status, "no controller has written its status")?;
    SIGNS_OF_HEALTH.iter().try_for_each(|name| met(object, name))
}
