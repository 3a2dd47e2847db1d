//! The objects that a release left in a cluster, as a file in its folder.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use serde_json::Value;

use super::release::Release;
use super::shop;
use crate::support::{Test, eventually};

/// An inventory comes before the revisions that it owns, or those would be garbage.
const KINDS: [&str; 9] = [
    "ConfigMap",
    "Secret",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "Deployment",
    "Job",
    "PersistentVolumeClaim",
];

pub struct Snapshot {
    pub file: &'static str,
    /// Brings an empty cluster into the state, with the release's own binary.
    pub scenario: fn(&Test, &Release, &str),
}

impl Snapshot {
    /// A cluster as the release left it.
    pub fn restore(&self, release: &Release) -> Test {
        let t = shop::empty_cluster(release);
        self.restore_into(&t, release);
        t
    }

    /// The API server would assign new UIDs, so the objects go straight into etcd.
    pub fn restore_into(&self, t: &Test, release: &Release) {
        for object in self.objects(release) {
            t.sandbox().store(&object);
            let uid = &object["metadata"]["uid"];
            let is_served = || find(t, &object).is_some_and(|live| live["metadata"]["uid"] == *uid);
            eventually(&format!("{} is served", name(&object)), is_served);
        }
    }

    pub fn objects(&self, release: &Release) -> Vec<Value> {
        if let Some(binary) = &release.to_record {
            self.record_once(release, binary);
        }
        let text = release.read(self.file);
        serde_yaml::Deserializer::from_str(&text).map(|document| Value::deserialize(document).unwrap()).collect()
    }

    /// A saved plan is sealed with the UIDs of the state, so all tests must see the same recording.
    fn record_once(&self, release: &Release, binary: &str) {
        static RECORDED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let mut recorded = RECORDED.lock().unwrap_or_else(PoisonError::into_inner);
        if recorded.insert(self.file) {
            let t = shop::empty_cluster(release);
            (self.scenario)(&t, release, binary);
            release.write(self.file, &dump(&t));
        }
    }
}

fn dump(t: &Test) -> String {
    // A saved plan knows its cluster by the UID of this Namespace.
    let mut objects = vec![t.get("Namespace/kube-system")];
    for kind in KINDS {
        let listed = t.kubectl(&format!("get {kind} -A -o json --show-managed-fields")).succeeds().json();
        for object in listed["items"].as_array().unwrap() {
            let managers = object["metadata"]["managedFields"].as_array();
            if managers.is_some_and(|managers| managers.iter().any(|entry| entry["manager"] == "kubeplan")) {
                objects.push(object.clone());
            }
        }
    }
    let mut text = String::new();
    for mut object in objects {
        // etcd supplies it.
        object["metadata"].as_object_mut().unwrap().remove("resourceVersion");
        text += &format!("---\n{}", serde_yaml::to_string(&object).unwrap());
    }
    text
}

pub fn find(t: &Test, object: &Value) -> Option<Value> {
    t.in_namespace(object["metadata"]["namespace"].as_str().unwrap_or_default()).find(&name(object))
}

pub fn name(object: &Value) -> String {
    format!("{}/{}", object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap())
}
