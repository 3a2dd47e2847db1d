//! Where the built-in kinds describe a Pod.

use crate::model::GroupKind;
use crate::model::kind::{
    CRON_JOB, DAEMON_SET, DEPLOYMENT, JOB, POD, POD_TEMPLATE, REPLICA_SET, REPLICATION_CONTROLLER, STATEFUL_SET,
};

/// The path to the map that holds the Pod's `metadata` and `spec`.
pub fn pod_path(kind: &GroupKind) -> Option<&'static [&'static str]> {
    match kind.to_ref() {
        POD => Some(&[]),
        POD_TEMPLATE => Some(&["template"]),
        CRON_JOB => Some(&["spec", "jobTemplate", "spec", "template"]),
        DEPLOYMENT | STATEFUL_SET | DAEMON_SET | REPLICA_SET | JOB | REPLICATION_CONTROLLER => {
            Some(&["spec", "template"])
        }
        _ => None,
    }
}
