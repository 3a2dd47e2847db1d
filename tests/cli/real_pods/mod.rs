//! What only a real kubelet can show. These tests need a disposable cluster with one node and the image `busybox:1`.
//! `docs/sandbox.md` says how to run them.

mod causes;
mod downtime;
mod prunes;
mod recording;
mod waits;

use crate::sync::fixtures::*;

const CRASH: &str = "echo giving up; exit 3";

/// A script that answers on a port once it has taken so many seconds to start.
fn server(port: u16, start: u8) -> String {
    format!("trap exit TERM; sleep {start} & wait; echo ok > /tmp/index.html; httpd -f -p {port} -h /tmp & wait")
}

fn running_script(script: &str) -> Value {
    json!({"image": "busybox:1", "command": ["sh", "-c", script]})
}

fn probed(port: u16) -> Value {
    json!({"readinessProbe": {"tcpSocket": {"port": port}, "periodSeconds": 1}})
}

/// The Deployment `web`, whose container runs `script` and is ready when it answers on port 8080.
fn web(replicas: u32, script: &str) -> Value {
    deployment("web", replicas, running_script(script).with(probed(8080)))
}

/// Its Pods keep their labels, and get one that tells them from those of `web`.
fn renamed(workload: Value, name: &str) -> Value {
    let own = json!({"metadata": {"name": name}, "spec": {"selector": {"matchLabels": {"name": name}}}});
    workload.with(own).with_labels(json!({"name": name}))
}

trait AdjustPods {
    fn with_spec(self, patch: Value) -> Value;
    fn with_pod(self, patch: Value) -> Value;
    fn with_container(self, patch: Value) -> Value;
    fn with_labels(self, patch: Value) -> Value;
}

impl AdjustPods for Value {
    fn with_spec(self, patch: Value) -> Value {
        self.with(json!({"spec": patch}))
    }

    fn with_pod(self, patch: Value) -> Value {
        self.with_spec(json!({"template": {"spec": patch}}))
    }

    fn with_container(mut self, patch: Value) -> Value {
        json_patch::merge(&mut self["spec"]["template"]["spec"]["containers"][0], &patch);
        self
    }

    fn with_labels(self, patch: Value) -> Value {
        self.with_spec(json!({"template": {"metadata": {"labels": patch}}}))
    }
}

/// A test that takes its Pods with it, since one node holds only so many.
struct RealTest(Test);

impl RealTest {
    fn new() -> Self {
        Self(Test::with_real_pods())
    }

    fn staying_pods(&self) -> impl Iterator<Item = Value> {
        self.list("Pod").into_iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null())
    }

    fn await_restart(&self) {
        eventually("it has restarted", || {
            self.staying_pods().any(|pod| pod.to_string().contains(r#""restartCount":1"#))
        });
    }

    /// What the Pods run.
    fn scripts(&self) -> Vec<Value> {
        self.staying_pods().map(|pod| pod["spec"]["containers"][0]["command"][2].clone()).collect()
    }
}

impl std::ops::Deref for RealTest {
    type Target = Test;

    fn deref(&self) -> &Test {
        &self.0
    }
}

impl Drop for RealTest {
    fn drop(&mut self) {
        let _ = self.request("DELETE", "/api/v1/namespaces/$NS", None);
    }
}
