//! The set `shop` of a release's inputs, on a cluster of its own.

use serde_json::json;

use super::release::Release;
use crate::support::{Output, Test, eventually};

pub fn empty_cluster(release: &Release) -> Test {
    let t = Test::private_in("shop");
    t.apply("{apiVersion: v1, kind: Namespace, metadata: {name: shop-edge}}");
    release.copy_inputs(&t);
    t
}

/// Syncs the environment `old`, and plays the kubelet for its Jobs.
pub fn install(t: &Test, binary: &str) {
    let mut run = t.program(binary, "sync -f shop -e old").spawn();
    for image in ["migrate:1", "warm-up:1"] {
        t.drive_pod(image, json!({"phase": "Succeeded"}));
    }
    run.wait().succeeds();
    eventually("the Job has deleted itself", || !t.exists("Job/warm-up"));
}

/// Syncs the environment `new`, and ends the Pod of its hook in `phase`.
pub fn upgrade(t: &Test, binary: &str, flags: &str, phase: &str) -> Output {
    let mut run = t.program(binary, &format!("sync -f shop -e new -o json {flags}")).spawn();
    t.drive_pod("migrate:2", json!({"phase": phase}));
    run.wait()
}
