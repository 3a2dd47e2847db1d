//! The values that the API server fills in. Leaving one out must change nothing, so each is listed only where it is sure.

use serde_json::{Value, json};

use crate::model::kind::{
    CRD, CRON_JOB, DAEMON_SET, DEPLOYMENT, JOB, NETWORK_POLICY, POD, SECRET, SERVICE, STATEFUL_SET,
};
use crate::model::{GroupKind, KindRef, json};

/// A field, with enough of its surroundings to know its default.
pub struct Field<'a> {
    pub kind: &'a GroupKind,
    /// For a field of a list's item, the key of the list.
    pub parent_key: &'a str,
    pub parent: &'a Value,
    pub key: &'a str,
}

pub fn is_default(field: &Field, value: &Value) -> bool {
    let Field { kind, parent_key, parent, key } = *field;
    if !kind.is_built_in() || kind.is_crd() && parent_key != "spec" {
        return false;
    }
    match (kind.to_ref(), parent_key, key) {
        (_, "metadata", "creationTimestamp") => true,
        (_, "volumeClaimTemplates", "apiVersion" | "kind" | "status") => true,
        (_, "containers" | "initContainers", "imagePullPolicy") => value == pull_policy(json::text(&parent["image"])),
        (_, "spec", "serviceAccount") => *value == parent["serviceAccountName"],
        (SERVICE, "ports", "targetPort") => *value == parent["port"],
        (JOB, "spec", "completions" | "parallelism") => parent["completions"] == 1 && parent["parallelism"] == 1,
        (CRON_JOB, "spec", "suspend") => value == false && parent["schedule"].is_string(),
        (JOB, "spec", "podReplacementPolicy") => value == "TerminatingOrFailed",
        (JOB, "spec", "backoffLimit") => value == 6 && parent["backoffLimitPerIndex"].is_null(),
        (kind, parent, key) => constant(kind, parent, key)
            .is_some_and(|text| serde_json::from_str(text).is_ok_and(|it: Value| it == *value)),
    }
}

/// The default of a field that depends on its neighbours, where null is none. The server chooses it once, and does not
/// choose again when those change.
pub fn derived(field: &Field) -> Option<Value> {
    let Field { kind, parent_key, parent, key } = *field;
    Some(match (kind.to_ref(), parent_key, key) {
        _ if !kind.is_built_in() => return None,
        (_, "containers" | "initContainers", "imagePullPolicy") => pull_policy(json::text(&parent["image"])).into(),
        (_, "image", "pullPolicy") => pull_policy(json::text(&parent["reference"])).into(),
        (_, "volumes", "emptyDir") if json::entries(parent).all(|(name, _)| name == "name" || name == key) => json!({}),
        (_, "volumes", "emptyDir") => Value::Null,
        (NETWORK_POLICY, "spec", "policyTypes") if json::items(&parent["egress"]).is_empty() => json!(["Ingress"]),
        (NETWORK_POLICY, "spec", "policyTypes") => json!(["Ingress", "Egress"]),
        _ => return None,
    })
}

/// As JSON.
fn constant(kind: KindRef, parent: &str, key: &str) -> Option<&'static str> {
    let is_probe = matches!(parent, "livenessProbe" | "readinessProbe" | "startupProbe");
    Some(match (kind, parent, key) {
        (_, "containers" | "initContainers", "terminationMessagePath") => r#""/dev/termination-log""#,
        (_, "containers" | "initContainers", "terminationMessagePolicy") => r#""File""#,
        (_, "containers" | "initContainers", "resources") | (_, "spec", "securityContext") => "{}",
        (_, "ports", "protocol") => r#""TCP""#,
        (_, "httpGet", "scheme") => r#""HTTP""#,
        (_, "fieldRef", "apiVersion") => r#""v1""#,
        (_, "resourceFieldRef", "divisor") => r#""0""#,
        (_, "hostPath", "type") | (_, "grpc", "service") => r#""""#,
        (_, "configMap" | "secret" | "projected" | "downwardAPI", "defaultMode") => "420",
        (_, _, "timeoutSeconds" | "successThreshold") if is_probe => "1",
        (_, _, "periodSeconds") if is_probe => "10",
        (_, _, "failureThreshold") if is_probe => "3",
        (_, "spec", "dnsPolicy") => r#""ClusterFirst""#,
        (_, "spec", "restartPolicy") => r#""Always""#,
        (_, "spec", "schedulerName") => r#""default-scheduler""#,
        (_, "spec", "terminationGracePeriodSeconds") => "30",
        (_, "spec", "volumeMode") => r#""Filesystem""#,
        (POD, "spec", "enableServiceLinks") | (SERVICE, "spec", "allocateLoadBalancerNodePorts") => "true",
        (DEPLOYMENT | STATEFUL_SET | DAEMON_SET, "spec", "revisionHistoryLimit") => "10",
        (DEPLOYMENT, "spec", "progressDeadlineSeconds") => "600",
        (DEPLOYMENT, "spec", "strategy") => {
            r#"{"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}}"#
        }
        (DAEMON_SET, "spec", "updateStrategy") => {
            r#"{"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}"#
        }
        (STATEFUL_SET, "spec", "updateStrategy") => r#"{"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}"#,
        (STATEFUL_SET, "spec", "podManagementPolicy") => r#""OrderedReady""#,
        (STATEFUL_SET, "spec", "persistentVolumeClaimRetentionPolicy") => {
            r#"{"whenDeleted": "Retain", "whenScaled": "Retain"}"#
        }
        (JOB, "spec", "completionMode") => r#""NonIndexed""#,
        (JOB, "spec", "suspend" | "manualSelector") => "false",
        (CRON_JOB, "spec", "concurrencyPolicy") => r#""Allow""#,
        (CRON_JOB, "spec", "successfulJobsHistoryLimit") => "3",
        (CRON_JOB, "spec", "failedJobsHistoryLimit") => "1",
        (SERVICE, "spec", "type") => r#""ClusterIP""#,
        (SERVICE, "spec", "sessionAffinity") => r#""None""#,
        (SERVICE, "spec", "internalTrafficPolicy" | "externalTrafficPolicy") => r#""Cluster""#,
        (SECRET, "", "type") => r#""Opaque""#,
        (CRD, "spec", "conversion") => r#"{"strategy": "None"}"#,
        _ => return None,
    })
}

fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
    match name.rsplit('/').next().and_then(|last| last.split_once(':')) {
        Some((_, "latest")) => "Always",
        None if !digest => "Always",
        _ => "IfNotPresent",
    }
}
