//! What ties a Pod to its workload: the ownerReferences, names and labels that controllers give it.

use serde_json::{Value, json};

use super::annotations::DAEMON_SET_GENERATION;
use super::pod::Pod;
use super::strategy;
use super::workload::Workload;
use crate::model::kind::{CRON_JOB, DAEMON_SET, DEPLOYMENT, JOB, POD, REPLICA_SET, ROLLOUT, STATEFUL_SET};
use crate::model::{GroupKind, Live, ObjectId, json};

pub const TEMPLATE_HASH: &str = "pod-template-hash";
pub const ROLLOUT_HASH: &str = "rollouts-pod-template-hash";
pub const REVISION_HASH: &str = "controller-revision-hash";
pub const TEMPLATE_GENERATION: &str = "pod-template-generation";

/// The objects that may stand for a Pod in a template: itself, its owner, and the owner of that. The last is known by
/// the name that it gives to a ReplicaSet or a Job, so no read is needed.
pub fn workloads_of(pod: &Live) -> Vec<ObjectId> {
    let namespace = pod.id.namespace.as_deref();
    let mut ids = vec![pod.id.clone()];
    for owner in &pod.meta.owner_references {
        let kind = owner.group_kind();
        for (parent, label) in [(DEPLOYMENT, TEMPLATE_HASH), (ROLLOUT, ROLLOUT_HASH)] {
            let name = pod.label(label).and_then(|hash| owner.name.strip_suffix(hash)?.strip_suffix('-'));
            if kind == REPLICA_SET {
                ids.extend(name.map(|name| ObjectId::new(parent, namespace, name)));
            }
        }
        if kind == JOB
            && let Some((name, minutes)) = owner.name.rsplit_once('-')
            && minutes.parse::<u64>().is_ok()
        {
            ids.push(ObjectId::new(CRON_JOB, namespace, name));
        }
        ids.push(ObjectId::new(kind, namespace, &owner.name));
    }
    ids
}

/// A Pod such as the workload's controller would create. Admission sees the labels that the controller adds too.
pub fn sample_pod(kind: &GroupKind, workload: &Value) -> Value {
    // As long as a hash can be, and as most are.
    const HASH: &str = "5d8f6c7b94";
    const UID: &str = "00000000-0000-4000-8000-000000000000";
    let name = json::text(&workload["metadata"]["name"]);
    let template = Workload(workload).pod();
    let mut spec = template.spec().clone();
    let mut volumes = template.volumes().to_vec();
    for claim in Workload(workload).claim_templates().iter().map(|claim| &claim["metadata"]["name"]) {
        volumes.retain(|volume| volume["name"] != *claim);
        volumes.push(json!({"name": claim, "persistentVolumeClaim": {"claimName": claim}}));
    }
    if !volumes.is_empty() {
        json::set(&mut spec, &["volumes"], volumes.into());
    }
    let mut labels = json!(template.labels());
    let added = match kind.to_ref() {
        DEPLOYMENT => json!({TEMPLATE_HASH: HASH}),
        ROLLOUT => json!({ROLLOUT_HASH: HASH}),
        DAEMON_SET => json!({REVISION_HASH: HASH, TEMPLATE_GENERATION: "1"}),
        STATEFUL_SET => json!({
            REVISION_HASH: format!("{name}-{HASH}"),
            "statefulset.kubernetes.io/pod-name": format!("{name}-0"),
            "apps.kubernetes.io/pod-index": "0",
        }),
        JOB | CRON_JOB if workload["spec"]["manualSelector"] != true => json!({
            "job-name": name,
            "batch.kubernetes.io/job-name": name,
            "controller-uid": UID,
            "batch.kubernetes.io/controller-uid": UID,
        }),
        _ => json!({}),
    };
    json_patch::merge(&mut labels, &added);
    if *kind == STATEFUL_SET {
        json::set(&mut spec, &["hostname"], format!("{name}-0").into());
    }
    let annotations = &template.0["metadata"]["annotations"];
    let metadata = json!({"generateName": format!("{name}-"), "labels": labels, "annotations": annotations});
    json!({"apiVersion": "v1", "kind": POD.name, "metadata": metadata, "spec": spec})
}

/// The label, and its value, of the Pods that have a workload's present template.
#[derive(Debug, PartialEq)]
pub struct Revision {
    label: &'static str,
    value: String,
}

impl Revision {
    /// A Deployment's is that of one of `replica_sets`. `None` if it is unknown.
    pub fn of(kind: &GroupKind, workload: &Value, replica_sets: &[Live]) -> Option<Self> {
        let (label, value) = match kind.to_ref() {
            DEPLOYMENT => (TEMPLATE_HASH, new_replica_set(workload, replica_sets)?.label(TEMPLATE_HASH)),
            ROLLOUT => (ROLLOUT_HASH, workload["status"]["currentPodHash"].as_str()),
            STATEFUL_SET => (REVISION_HASH, workload["status"]["updateRevision"].as_str()),
            DAEMON_SET => (TEMPLATE_GENERATION, json::annotation(workload, DAEMON_SET_GENERATION)),
            _ => return None,
        };
        Some(Self { label, value: value?.into() })
    }

    pub fn has(&self, pod: &Live) -> bool {
        pod.label(self.label) == Some(&self.value)
    }
}

/// The one with the Deployment's present template. After a return to an earlier template, that is not the newest.
pub fn new_replica_set<'a>(deployment: &Value, replica_sets: &'a [Live]) -> Option<&'a Live> {
    let template = |workload: &Value| {
        let mut template = Workload(workload).pod().0.clone();
        json::remove(&mut template, &["metadata", "labels", TEMPLATE_HASH]);
        template
    };
    let wanted = template(deployment);
    let same = replica_sets.iter().filter(|it| owns(deployment, it) && template(&it.body()) == wanted);
    same.min_by_key(|it| it.meta.creation_timestamp)
}

/// Whether a StatefulSet waits for this Pod to be ready, although it is to replace it.
pub fn is_stuck_pod(stateful_set: &Value, pod: &Live) -> bool {
    let ordinal = pod.id.name.rsplit('-').next().and_then(|digits| digits.parse::<i64>().ok());
    let first = stateful_set["spec"]["ordinals"]["start"].as_i64().unwrap_or(0);
    owns(stateful_set, pod)
        && !pod.is_terminating()
        && ordinal.is_some_and(|ordinal| ordinal - first >= strategy::held_back(&STATEFUL_SET.into(), stateful_set))
        && pod.label(REVISION_HASH) != stateful_set["status"]["updateRevision"].as_str()
        && !Pod(&pod.body()).is_ready()
}

fn owns(workload: &Value, live: &Live) -> bool {
    live.meta.owner_references.iter().any(|owner| workload["metadata"]["uid"] == *owner.uid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_is_traced_to_its_workload_by_names_alone() {
        for (api_version, kind, owner, labels, expected) in [
            (
                "apps/v1",
                "ReplicaSet",
                "web-7c9d",
                json!({TEMPLATE_HASH: "7c9d"}),
                "Deployment web, ReplicaSet web-7c9d",
            ),
            ("apps/v1", "ReplicaSet", "web-7c9d", json!({ROLLOUT_HASH: "7c9d"}), "Rollout web, ReplicaSet web-7c9d"),
            ("apps/v1", "ReplicaSet", "web-7c9d", json!({}), "ReplicaSet web-7c9d"),
            ("apps/v1", "StatefulSet", "db-7c9d", json!({TEMPLATE_HASH: "7c9d"}), "StatefulSet db-7c9d"),
            ("batch/v1", "Job", "report-29871300", json!({}), "CronJob report, Job report-29871300"),
            ("batch/v1", "Job", "db-migrate", json!({}), "Job db-migrate"),
        ] {
            let owners = json!([{"apiVersion": api_version, "kind": kind, "name": owner}]);
            let metadata = json!({"name": "p", "labels": labels, "ownerReferences": owners});
            let ids = workloads_of(&Live::from_json(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata})));
            assert_eq!(Vec::from_iter(ids.iter().map(ToString::to_string)).join(", "), format!("Pod p, {expected}"));
        }
    }
}
