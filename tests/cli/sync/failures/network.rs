//! A bad network, played by a proxy in front of the real API server.

use std::time::Instant;

use crate::sync::fixtures::*;

fn through(t: &Test, proxy: &Proxy, objects: &[Value], flags: &str) -> Output {
    t.syncing(objects, flags).kubeconfig(&proxy.kubeconfig).run()
}

fn refusal(code: u16, message: &str) -> Fault {
    Fault::Answer(code, json!({"kind": "Status", "status": "Failure", "code": code, "message": message}).to_string())
}

fn quota_conflict() -> Fault {
    refusal(409, r#"Operation cannot be fulfilled on resourcequotas "limits": the object has been modified"#)
}

#[test]
fn every_request_survives_a_transient_fault() {
    let faults: [fn() -> Fault; 9] = [
        || Fault::status(500).header("retry-after", "0"),
        || Fault::status(507).header("retry-after", "Mon, 01 Jan 2001 00:00:00 GMT"),
        || refusal(500, "Internal error occurred: etcdserver: leader changed"),
        || Fault::status(429),
        || Fault::status(502),
        || Fault::status(503),
        || Fault::status(504),
        || Fault::ResetBefore,
        || Fault::ResetAfter,
    ];
    for fault in faults {
        let t = Test::new();
        t.sync(&[note("changed"), note("old")], "").succeeds();
        let proxy = t.proxy(move |request| if request.attempt % 2 == 1 { fault() } else { Fault::None });
        through(&t, &proxy, &[config("changed", json!({"a": "2"})), service("new")], "")
            .succeeds()
            .says("retrying")
            .omits("warning");
        t.assert_settled();
        assert!(!t.exists("ConfigMap/old") && !t.exists("Lease/kubeplan.shop"));
    }
}

#[test]
fn every_write_and_dry_run_survives_a_busy_quota() {
    for fault in [quota_conflict, || refusal(500, "Internal error occurred: resource quota evaluation timed out")] {
        let t = Test::new();
        let is_refused = |request: &Request| request.method != "GET" && request.attempt % 2 == 1;
        let proxy = t.proxy(move |request| if is_refused(request) { fault() } else { Fault::None });
        let plan = through(&t, &proxy, &[note("a")], "--dry-run -o json").succeeds().json();
        assert_eq!(column(&plan, "checked"), json!(["server"]));
        through(&t, &proxy, &[note("a")], "").succeeds().omits("warning");
        t.assert_settled();
    }
}

#[test]
fn a_quota_that_stays_busy_is_not_taken_for_an_object_that_exists() {
    let t = Test::new();
    let is_create = |request: &Request| request.is_write() && request.path().ends_with("/configmaps/a");
    let proxy = t.proxy(move |request| if is_create(request) { quota_conflict() } else { Fault::None });
    through(&t, &proxy, &[note("a")], "--timeout 1s -o json")
        .fails()
        .error("unreachable", "ConfigMap $NS/a")
        .says("compete for the quota");
}

#[test]
fn a_conflict_on_the_quota_that_is_being_written_is_not_retried() {
    let t = Test::new();
    let quota = object("v1", "ResourceQuota", "limits", json!({"spec": {"hard": {"pods": "1"}}}));
    t.create(&quota);
    t.sync(&[quota], "--timeout 5s -o json")
        .fails()
        .error("foreign-object", "ResourceQuota $NS/limits")
        .omits("retrying");
}

#[test]
fn retry_after_is_obeyed() {
    let t = Test::new();
    let mut refused_at: Option<Instant> = None;
    let proxy = t.proxy(move |request| match request.path() == "/api" {
        true if refused_at.is_none() => {
            refused_at = Some(Instant::now());
            Fault::status(429).header("retry-after", "1")
        }
        true if refused_at.is_some_and(|time| time.elapsed().as_secs() < 1) => Fault::status(400),
        _ => Fault::None,
    });
    through(&t, &proxy, &[note("a")], "").succeeds();
}

#[test]
fn a_server_that_never_answers_is_asked_again_and_then_given_up() {
    let t = Test::new();
    let once = t.proxy(|request| {
        if request.attempt == 1 && request.is_write() && request.path().ends_with("/a") {
            Fault::Hang
        } else {
            Fault::None
        }
    });
    through(&t, &once, &[note("a")], "--timeout 9s").succeeds().says("gave no answer");
    through(&t, &t.proxy(|_| Fault::Hang), &[note("a")], "--timeout 1s -o json")
        .fails()
        .error("unreachable", None)
        .says("gave no answer");
    through(&t, &t.proxy(|_| Fault::status(503)), &[note("a")], "--timeout 1s -o json")
        .fails()
        .error("unreachable", None)
        .says("gave up after retrying for 1s");
}

#[test]
fn what_is_not_transient_is_not_retried() {
    let t = Test::new();
    for (status, code) in [(400, "rejected"), (403, "rejected"), (422, "rejected"), (500, "server-error")] {
        let is_create = |request: &Request| request.is_write() && request.path().ends_with("/configmaps/a");
        let proxy = t.proxy(move |request| if is_create(request) { Fault::status(status) } else { Fault::None });
        through(&t, &proxy, &[note("a")], "-o json").fails().error(code, "ConfigMap $NS/a");
        assert_eq!(proxy.requests().iter().filter(|request| is_create(request)).count(), 1, "{status}");
    }
    let portal = t.proxy(|_| Fault::Answer(200, "<html>Sign in</html>".into()));
    through(&t, &portal, &[note("a")], "-o json")
        .fails()
        .error("unreachable", None)
        .says("not what a Kubernetes API server sends");
}

#[test]
fn paged_lists_are_read_whole_even_when_the_token_expires() {
    let t = Test::new();
    let objects: Vec<_> = (0..7).map(|n| note(&format!("c{n}"))).collect();
    t.sync(&objects, "").succeeds();
    for expires in [false, true] {
        let proxy = t.proxy(move |request| match request.query("limit") {
            Some(_) if expires && request.query("continue").is_some() => Fault::status(410),
            Some(limit) => Fault::Rewrite(request.url.replace(&format!("limit={limit}"), "limit=2")),
            None => Fault::None,
        });
        through(&t, &proxy, &objects[..6], "--dry-run")
            .succeeds()
            .prints("0 to create, 0 to update, 1 to destroy, 6 unchanged");
        assert!(proxy.requests().iter().any(|request| request.query("continue").is_some()));
    }
}

#[test]
fn a_dropped_watch_is_opened_again() {
    let t = Test::new();
    t.sync(&[note("held").with_finalizer()], "").succeeds();
    let (latch, mut watches) = (Latch::default(), 0);
    let cut = latch.clone();
    let proxy = t.proxy(move |request| {
        watches += usize::from(request.is_watch());
        if request.is_watch() && watches == 1 { Fault::Cut(cut.clone()) } else { Fault::None }
    });
    let mut run = t.kubeplan("delete --name shop").kubeconfig(&proxy.kubeconfig).spawn();
    proxy.wait_for(|request| request.is_watch() && request.status.is_some());
    proxy.clear();
    latch.release();
    proxy.wait_for(|request| request.is_watch());
    t.let_go("ConfigMap/held");
    run.wait().succeeds();
}

#[test]
fn a_run_outlives_a_restart_of_the_api_server() {
    let t = Test::private();
    t.sync(&[note("held").with_finalizer(), account("later")], "").succeeds();
    let mut run = t.syncing(&[note("a")], "").spawn();
    run.wait_for("waiting for ConfigMap $NS/held");
    t.sandbox().stop();
    run.wait_for("retrying");
    t.sandbox().start();
    t.let_go("ConfigMap/held");
    run.wait().succeeds();
    assert!(!t.exists("ServiceAccount/later") && !t.exists("Lease/kubeplan.shop"));
}

#[test]
fn each_warning_is_shown_once() {
    let t = Test::new();
    let proxy = t.proxy(|_| Fault::None.header("warning", r#"299 - "v0 \"Thing\" is deprecated""#));
    let output = through(&t, &proxy, &[note("a"), note("b")], "-o json").succeeds().warning("server-warning", None);
    assert_eq!(output.stderr.matches("v0 \"Thing\" is deprecated").count(), 1);
    assert_eq!(output.json()["warnings"].as_array().unwrap().len(), 1);
}
