//! Records what controllers and the kubelet write, for the table tests in `src/health/tests/replay.rs`.

use std::collections::HashMap;
use std::path::Path;

use super::*;

const LISTS: [&str; 5] = [
    "/api/v1/namespaces/$NS/pods",
    "/apis/apps/v1/namespaces/$NS/deployments",
    "/apis/apps/v1/namespaces/$NS/replicasets",
    "/apis/apps/v1/namespaces/$NS/statefulsets",
    "/apis/batch/v1/namespaces/$NS/jobs",
];

impl RealTest {
    /// If `KUBEPLAN_TEST_RECORD` names a folder, writes each change in the namespace so far to a file there.
    pub fn record(&self, name: &str) {
        let Some(folder) = std::env::var_os("KUBEPLAN_TEST_RECORD") else { return };
        let since = self.get("Namespace/$NS")["metadata"]["resourceVersion"].take();
        let mut events = Vec::<Value>::new();
        for list in LISTS {
            let path = format!("{list}?watch=true&timeoutSeconds=1&resourceVersion={}", since.as_str().unwrap());
            match self.request("GET", &path, None) {
                (200, Value::String(lines)) => events.extend(lines.lines().map(|it| it.parse::<Value>().unwrap())),
                (200, only) => events.push(only),
                refusal => panic!("{refusal:?}"),
            }
        }
        let version = |event: &Value| event["object"]["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>();
        events.sort_by_key(|event| version(event).unwrap());
        let mut last = HashMap::new();
        let mut text = String::new();
        for mut event in events {
            let mut object = event["object"].take();
            let writes = object["metadata"]["managedFields"].as_array().unwrap().iter();
            let at = writes.filter_map(|entry| entry["time"].as_str()).max().unwrap().to_owned();
            trim(&mut object);
            let is_gone = event["type"] == "DELETED";
            if last.insert(object["metadata"]["uid"].clone(), object.clone()).as_ref() != Some(&object) || is_gone {
                text += &format!("{}\n", json!({"at": at, "isGone": is_gone, "object": object}));
            }
        }
        std::fs::write(Path::new(&folder).join(format!("{name}.jsonl")), text.replace(&self.ns, "shop")).unwrap();
    }
}

/// Leaves out what no verdict reads.
fn trim(value: &mut Value) {
    const UNREAD: &str = "allocatedResources annotations blockOwnerDeletion containerID dnsPolicy enableServiceLinks \
        generateName hostIP hostIPs imageID imagePullPolicy lastProbeTime managedFields podIP podIPs preemptionPolicy \
        priority qosClass readinessProbe resourceVersion resources schedulerName securityContext serviceAccount \
        serviceAccountName terminationMessagePath terminationMessagePolicy tolerations user volumeMounts volumes";
    const PASSED: [&str; 3] = ["ContainersReady", "Initialized", "PodReadyToStartContainers"];
    match value {
        Value::Object(fields) => {
            fields.retain(|key, _| !UNREAD.split(' ').any(|unread| unread == key));
            fields.values_mut().for_each(trim);
        }
        Value::Array(items) => {
            items.retain(|item| !PASSED.iter().any(|name| item["type"] == *name));
            items.iter_mut().for_each(trim);
        }
        _ => {}
    }
}
