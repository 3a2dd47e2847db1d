//! An error names the container that has failed, how it has ended, and what it has printed.

use super::*;

fn sidecar(script: &str) -> Value {
    json!({"initContainers": [running_script(script).with(json!({"name": "proxy", "restartPolicy": "Always"}))]})
}

/// The errors of waits that end all through a crash loop.
fn errors_of(t: &RealTest, workload: Value) -> Vec<Printed> {
    t.sync(&[workload], "").succeeds();
    t.await_restart();
    (0..20).map(|_| t.run(&format!("{SYNC} --wait --timeout 1s")).fails()).collect()
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_container_that_runs_out_of_memory_is_said_to() {
    let t = RealTest::new();
    let hungry = web(1, "sleep 2; exec dd if=/dev/zero of=/dev/null bs=300M count=1");
    for error in errors_of(&t, hungry.with_container(json!({"resources": {"limits": {"memory": "24Mi"}}}))) {
        error.says("is not ready after 1s: OOMKilled (exit code 137) in container main of Pod $NS/web-");
    }
    t.record("out-of-memory");
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_program_that_does_not_exist_is_named() {
    let t = RealTest::new();
    for error in errors_of(&t, web(1, "").with_container(json!({"command": ["/bin/absent"]}))) {
        error.says("/bin/absent: no such file");
    }
    t.record("no-such-file");
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_sidecar_that_crashes_is_blamed_with_its_own_logs() {
    let t = RealTest::new();
    for error in errors_of(&t, web(1, &server(8080, 0)).with_pod(sidecar("echo no upstream; sleep 1; exit 4"))) {
        error.says("(exit code 4) in container proxy").says("| no upstream");
    }
    t.record("sidecar");
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_sidecar_that_is_stopped_with_its_job_is_not_blamed() {
    let t = RealTest::new();
    let migrate = job("web", running_script("sleep 2; echo no such table; exit 2"));
    let failed = t.sync(&[migrate.with_pod(sidecar("trap 'exit 143' TERM; sleep 999 & wait"))], "--wait").fails();
    failed.says("(exit code 2) in container main").says("| no such table").omits("proxy");
    t.record("job");
}
