//! Two runs at once, and runs that are cut short.

use crate::sync::fixtures::*;

const LEASE: &str = "Lease/kubeplan.shop";

/// A sync that holds the lock, and waits for `ConfigMap/held` before it deletes `ServiceAccount/later`.
fn stalled(t: &Test, objects: &[Value], flags: &str) -> Running {
    t.sync(&[note("held").with_finalizer(), account("later")], "").succeeds();
    let mut run = t.syncing(objects, flags).spawn();
    run.wait_for("waiting for ConfigMap $NS/held");
    run
}

#[test]
fn a_second_run_waits_names_the_holder_and_plans_afresh() {
    let t = Test::new();
    let mut first = stalled(&t, &[note("first")], "");
    let holder = t.get(LEASE)["spec"]["holderIdentity"].as_str().unwrap().to_owned();
    t.sync(&[note("second")], "--timeout 1s -o json")
        .fails()
        .error("lock-held", "Lease.coordination.k8s.io $NS/kubeplan.shop")
        .says(&format!("still held by {holder}"));
    let mut second = t.kubeplan(SYNC).spawn();
    second.wait_for(&format!("waiting for the lock on $NS/shop, held by {holder}"));
    let renewed = t.get(LEASE)["spec"]["renewTime"].take();
    eventually("the lock is renewed", || t.get(LEASE)["spec"]["renewTime"] != renewed);
    assert!(!t.exists("ConfigMap/second"));

    t.let_go("ConfigMap/held");
    first.wait().succeeds();
    second.wait().succeeds().says("this is the plan now").prints("Done: 1 created, 0 updated, 1 destroyed");
    assert!(!t.exists("ConfigMap/first") && !t.exists(LEASE));
}

#[test]
fn an_unattended_run_that_waited_for_the_lock_destroys_nothing_that_it_did_not_show() {
    let t = Test::new();
    let gate =
        job("gate", image("gate")).annotated("kubeplan.dev/run", "on-change").annotated("kubeplan.dev/wave", "-1");
    let mut newer = t.syncing(&[gate.clone(), note("a"), secret("key", json!({"a": "1"}))], "").spawn();
    newer.wait_for("waiting for Job");
    let mut older = t.syncing(&[gate, note("a")], "--yes -o json").spawn();
    older.wait_for("waiting for the lock");
    t.drive_pod("gate", succeeded());
    newer.wait().succeeds();
    older.wait().fails().error("stale-plan", None).says("Secret $NS/key: is now to destroy");
    assert!(t.is_alive("Secret/key") && !t.exists(LEASE));
}

#[test]
fn a_run_that_loses_its_lock_stops_writing() {
    let t = Test::new();
    let mut run = stalled(&t, &[note("a")], "-o json");
    t.patch(LEASE, json!({"spec": {"holderIdentity": "another run"}}));
    t.let_go("ConfigMap/held");
    run.wait().fails().error("lock-lost", None);
    assert!(t.exists("ServiceAccount/later") && t.get(LEASE)["spec"]["holderIdentity"] == "another run");
}

#[test]
fn an_interrupt_lets_requests_in_flight_finish_and_says_what_was_done() {
    for signal in [Signal::INT, Signal::TERM] {
        let t = Test::new();
        let latch = Latch::default();
        let hold = latch.clone();
        let is_create = |request: &Request| request.is_write() && request.path().ends_with("/configmaps/a");
        let proxy = t.proxy(move |request| if is_create(request) { Fault::Hold(hold.clone()) } else { Fault::None });
        let mut run =
            t.syncing(&[note("a"), deployment("web", 0, json!({}))], "").kubeconfig(&proxy.kubeconfig).spawn();
        proxy.wait_for(is_create);
        run.signal(signal).wait_for("interrupted");
        latch.release();
        run.wait().exits(130).prints("Done:\n  create ConfigMap $NS/a\nNot done:\n  create Deployment $NS/web\n");
        assert!(t.exists("ConfigMap/a") && !t.exists("Deployment/web") && !t.exists(LEASE));
    }
}

#[test]
fn the_lock_of_a_killed_run_frees_itself_and_the_rerun_leaks_nothing() {
    let t = Test::new();
    stalled(&t, &[service("made")], "").signal(Signal::KILL).wait().exits(KILLED);
    t.let_go("ConfigMap/held");
    t.settle(&[note("a")], "").says("waiting for the lock");
    assert!(!t.exists("Service/made") && !t.exists("ServiceAccount/later") && !t.exists(LEASE));
    assert_eq!(t.kinds(), "ConfigMap");
}

#[test]
fn an_object_that_is_deleted_after_the_plan_is_not_brought_back_by_its_update() {
    let t = Test::new();
    t.settle(&[note("a")], "");
    let api = Api::clone(&t);
    let proxy = t.proxy(move |request| {
        if request.is_write() && request.path().ends_with("/configmaps/a") {
            api.delete("ConfigMap/a");
        }
        Fault::None
    });
    t.syncing(&[config("a", json!({"a": "2"}))], "-o json")
        .kubeconfig(&proxy.kubeconfig)
        .run()
        .fails()
        .error("object-changed", "ConfigMap $NS/a")
        .says("was deleted");
    assert!(!t.exists("ConfigMap/a"));
}

#[test]
fn a_lock_that_cannot_be_taken_although_it_is_free_is_an_error_and_no_hang() {
    let t = Test::new();
    let proxy = t.proxy(|request| {
        if request.method == "POST" && request.path().ends_with("/leases") { Fault::status(409) } else { Fault::None }
    });
    let refused = t.syncing(&[note("a")], "-o json").kubeconfig(&proxy.kubeconfig).run().fails();
    refused.says("no write to it has an effect");
    assert!(!t.exists("ConfigMap/a"));
}
