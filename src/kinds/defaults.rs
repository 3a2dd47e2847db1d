//! The values that the API server fills in. Leaving one out must change nothing, so each is listed only where it is sure.

use serde_json::Value;

use crate::model::{GroupKind, json};

/// A field, with enough of its surroundings to know its default.
pub struct Spot<'a> {
    pub kind: &'a GroupKind,
    /// For a field of a list's item, the key of the list.
    pub parent_key: &'a str,
    pub parent: &'a Value,
    pub key: &'a str,
}

pub fn is_default(spot: &Spot, value: &Value) -> bool {
    let Spot { kind, parent_key, parent, key } = *spot;
    if !kind.is_built_in() || kind.is_crd() && parent_key != "spec" {
        return false;
    }
    match (kind.kind.as_str(), parent_key, key) {
        (_, "metadata", "creationTimestamp") => true,
        (_, "volumeClaimTemplates", "apiVersion" | "kind" | "status") => true,
        (_, "containers" | "initContainers", "imagePullPolicy") => value == pull_policy(json::text(&parent["image"])),
        (_, "spec", "serviceAccount") => *value == parent["serviceAccountName"],
        ("Service", "ports", "targetPort") => *value == parent["port"],
        ("Job", "spec", "completions" | "parallelism") => parent["completions"] == 1 && parent["parallelism"] == 1,
        ("CronJob", "spec", "suspend") => value == false && parent["schedule"].is_string(),
        ("Job", "spec", "podReplacementPolicy") => value == "TerminatingOrFailed",
        ("Job", "spec", "backoffLimit") => value == 6 && parent["backoffLimitPerIndex"].is_null(),
        (kind, parent, key) => constant(kind, parent, key)
            .is_some_and(|text| serde_json::from_str(text).is_ok_and(|it: Value| it == *value)),
    }
}

/// As JSON.
fn constant(kind: &str, parent: &str, key: &str) -> Option<&'static str> {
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
        ("Pod", "spec", "enableServiceLinks") | ("Service", "spec", "allocateLoadBalancerNodePorts") => "true",
        ("Deployment" | "StatefulSet" | "DaemonSet", "spec", "revisionHistoryLimit") => "10",
        ("Deployment", "spec", "progressDeadlineSeconds") => "600",
        ("Deployment", "spec", "strategy") => {
            r#"{"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}}"#
        }
        ("DaemonSet", "spec", "updateStrategy") => {
            r#"{"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}"#
        }
        ("StatefulSet", "spec", "updateStrategy") => r#"{"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}"#,
        ("StatefulSet", "spec", "podManagementPolicy") => r#""OrderedReady""#,
        ("StatefulSet", "spec", "persistentVolumeClaimRetentionPolicy") => {
            r#"{"whenDeleted": "Retain", "whenScaled": "Retain"}"#
        }
        ("Job", "spec", "completionMode") => r#""NonIndexed""#,
        ("Job", "spec", "suspend" | "manualSelector") => "false",
        ("CronJob", "spec", "concurrencyPolicy") => r#""Allow""#,
        ("CronJob", "spec", "successfulJobsHistoryLimit") => "3",
        ("CronJob", "spec", "failedJobsHistoryLimit") => "1",
        ("Service", "spec", "type") => r#""ClusterIP""#,
        ("Service", "spec", "sessionAffinity") => r#""None""#,
        ("Service", "spec", "internalTrafficPolicy" | "externalTrafficPolicy") => r#""Cluster""#,
        ("Secret", "", "type") => r#""Opaque""#,
        ("CustomResourceDefinition", "spec", "conversion") => r#"{"strategy": "None"}"#,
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
