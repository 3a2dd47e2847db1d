//! The annotations that controllers and kubectl keep on objects.

use crate::model::LAST_APPLIED;

/// On a DaemonSet, the generation of its Pod template.
pub const DAEMON_SET_GENERATION: &str = "deprecated.daemonset.template.generation";

/// They tell of the state of one cluster, and get into a template only when it is saved from there. They are left alone,
/// so that such a template settles.
pub const OF_CONTROLLERS: [&str; 24] = [
    "autoscaling.alpha.kubernetes.io/conditions",
    "autoscaling.alpha.kubernetes.io/current-metrics",
    "batch.kubernetes.io/job-tracking",
    "cloud.google.com/neg-status",
    "control-plane.alpha.kubernetes.io/leader",
    "deployment.kubernetes.io/desired-replicas",
    "deployment.kubernetes.io/max-replicas",
    "deployment.kubernetes.io/revision",
    "deployment.kubernetes.io/revision-history",
    DAEMON_SET_GENERATION,
    "endpoints.kubernetes.io/last-change-trigger-time",
    "field.cattle.io/publicEndpoints",
    "ingress.kubernetes.io/backends",
    "ingress.kubernetes.io/forwarding-rule",
    "ingress.kubernetes.io/https-forwarding-rule",
    "ingress.kubernetes.io/https-target-proxy",
    "ingress.kubernetes.io/target-proxy",
    "ingress.kubernetes.io/url-map",
    "kubernetes.io/service-account.uid",
    "metallb.io/ip-allocated-from-pool",
    "metallb.universe.tf/ip-allocated-from-pool",
    "pv.kubernetes.io/bind-completed",
    "pv.kubernetes.io/bound-by-controller",
    "rollout.argoproj.io/revision",
];

/// A controller overwrites these, but a new object may well start with the template's.
pub const SET_AT_FIRST: [&str; 3] = [
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/selected-node",
    "volume.kubernetes.io/storage-provisioner",
];

/// kubectl's records of what it did, which are no edits.
pub const OF_KUBECTL: [&str; 3] = [LAST_APPLIED, "kubectl.kubernetes.io/restartedAt", "kubernetes.io/change-cause"];
