//! A prune takes nothing from a running Pod.

use super::*;

fn draining(seconds: u8) -> Value {
    web(1, &server(8080, 0))
        .with_container(json!({"lifecycle": {"preStop": {"exec": {"command": ["sleep", seconds.to_string()]}}}}))
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn an_account_and_its_binding_outlast_the_pod_that_drains_with_them() {
    let t = RealTest::new();
    let release = |name: &str| {
        [
            account(name),
            role(name),
            binding(name, "Role", name, name),
            draining(15).with_pod(json!({"serviceAccountName": name})),
        ]
    };
    t.sync(&release("first"), "--wait").succeeds();
    let late = t.sync(&release("second"), "--rollback-on-failure --soak 0s --timeout 8s -o json").fails();
    late.error("not-ready", "ServiceAccount $NS/first").says("of its grace period").omits("rolling back");
    assert!(t.is_labelled("ServiceAccount/first") && t.exists("RoleBinding/first"));
    t.sync(&release("second"), "").succeeds();
    assert!(!t.exists("ServiceAccount/first") && !t.exists("RoleBinding/first"));
    assert!(t.list("Pod").iter().all(|pod| pod["spec"]["serviceAccountName"] == "second"));
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_workload_stays_until_one_that_takes_over_its_service_is_ready() {
    let t = RealTest::new();
    let release = |name: &str, script: &str| [service("web"), renamed(web(1, script), name)];
    t.sync(&release("first", &server(8080, 0)), "--wait").succeeds();
    let late = t.sync(&release("second", CRASH), "--timeout 5s").fails();
    late.says("until it is ready, no sync prunes Deployment $NS/first");
    t.sync(&release("second", CRASH), "--timeout 1s").fails();
    assert!(t.is_alive("Deployment/first"));
    t.sync(&release("second", &server(8080, 0)), "").succeeds();
    assert!(!t.exists("Deployment/first"));
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_delete_says_that_it_waits_for_a_grace_period() {
    let t = RealTest::new();
    t.sync(&[draining(20)], "--wait").succeeds();
    t.run("delete --name shop --timeout 3s")
        .fails()
        .says("left of the grace period of Pod $NS/web-")
        .omits("finalizer");
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn a_rollout_that_needs_the_host_port_of_its_old_pod_is_foreseen() {
    let t = RealTest::new();
    let exposed = json!({"ports": [{"containerPort": 8080, "hostPort": fastrand::u16(20000..30000)}]});
    let release = |start| [web(1, &server(8080, start)).with_container(exposed.clone())];
    t.sync(&release(0), "--wait").succeeds();
    t.sync(&release(1), "--wait --timeout 5s").fails().prints("its rollout can never finish").says("Unschedulable");
    let [one_by_one] = release(2).map(|it| it.with_spec(json!({"strategy": {"rollingUpdate": {"maxUnavailable": 1}}})));
    t.sync(&[one_by_one], "--wait").succeeds().omits("can never finish");
}
