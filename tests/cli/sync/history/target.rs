//! Where a rollback goes, and what a plan and `status` know from the history.

use super::*;

/// It fails at once if its value is `bad`.
fn fragile(name: &str, value: &str) -> Value {
    version(name, value).annotated("kubeplan.dev/failed-when", "data.v == 'bad'")
}

#[test]
fn a_version_that_was_only_slow_is_good_once_a_rerun_finds_it_ready() {
    let t = Test::new();
    let release = |n: u8| [version("settings", n), deployment("web", 1, json!({}))];
    t.sync(&[version("settings", 1)], "").succeeds();
    t.sync(&release(2), "--wait --timeout 1s").fails();
    t.sync(&release(2), "").succeeds();
    let failed = &t.history()[0];
    assert_eq!((&failed["good"], &failed["errors"][0]["code"]), (&json!(false), &json!("not-ready")));
    t.run("history --name shop --revision 2").succeeds().prints("Error (not-ready): Deployment $NS/web");

    t.with_nodes(|| t.run("status --name shop --wait")).succeeds();
    assert_eq!(t.sync(&release(2), "-o json").succeeds().json()["revision"], Value::Null);
    t.sync(&release(3), "--message third").succeeds();
    t.run(ROLLBACK).succeeds().prints("back to revision 2");
    assert_eq!((t.value("settings"), t.exists("Deployment/web")), (json!("2"), true));
}

#[test]
fn a_plan_says_first_that_it_brings_back_what_was_rolled_back() {
    let t = Test::new();
    let release = |web: u8, other: u8| [version("web", web), version("other", other)];
    t.sync(&release(1, 1), "--message first").succeeds();
    t.sync(&release(2, 1), "").succeeds();
    let rollback = t.run(&format!("{ROLLBACK} --as ada --as-group system:masters")).succeeds();
    let first = rollback.stdout.lines().nth(1).unwrap();
    assert!(first.starts_with("This goes back to revision 1 (") && first.contains("\"first\""), "{rollback}");

    let plan = t.sync(&release(2, 2), "--dry-run").succeeds();
    let time = t.history()[0]["time"].as_str().unwrap().to_owned();
    let expected = format!("This brings back what ada rolled back at {time}, in revision 3: ConfigMap {}/web.", t.ns);
    assert_eq!(plan.stdout.lines().nth(1), Some(&*expected));
    t.sync(&release(2, 1), "--dry-run -o markdown").succeeds().prints("what ada rolled back");
    let brought_back = |objects: &[Value]| t.sync(objects, "-o json").succeeds().json()["bringsBack"].take();
    assert_eq!(t.sync(&release(2, 1), "--dry-run -o json").succeeds().json()["bringsBack"]["user"], "ada");
    assert_eq!([brought_back(&release(3, 1)), brought_back(&release(2, 1))], [Value::Null, Value::Null]);
}

#[test]
fn after_a_sync_with_no_revision_a_rollback_needs_a_target() {
    let t = Test::new();
    let rules = "[{apiGroups: ['', coordination.k8s.io], resources: [configmaps, leases], verbs: ['*']}]";
    let user = t.limited_user("deployer", rules);
    for value in 1..=2 {
        t.sync(&[version("a", value)], "").succeeds();
    }
    t.syncing(&[version("a", 3)], "").kubeconfig(&user).run().succeeds();
    t.run(&format!("{ROLLBACK} -o json")).fails().error("history-not-recorded", None).says("--to");
    t.run("status --name shop").succeeds().says("cannot see missing members");
    t.run(&format!("{ROLLBACK} --to 2")).succeeds();
    t.run(ROLLBACK).succeeds();
    assert_eq!(t.value("a"), "1");
}

#[test]
fn an_interrupted_rollback_after_a_failure_keeps_its_target() {
    let t = Test::new();
    let guarded = format!("{SYNC} --rollback-on-failure --soak 0s -o json");
    t.sync(&[fragile("a", "0"), fragile("b", "0")], "").succeeds();
    t.sync(&[fragile("a", "1"), fragile("b", "1")], "").succeeds();
    t.declare(&[fragile("a", "2"), fragile("b", "bad"), note("new")]);
    // The first write of `b` is the sync's, and the second is its rollback's.
    for (writes_of_b, again, code) in [(1, &*guarded, 1), (2, &*guarded, 1), (2, ROLLBACK, 0)] {
        let mut seen = 0;
        let is_write_of_b = |request: &Request| request.is_write() && request.path().ends_with("/configmaps/b");
        let proxy = t.proxy(move |request| {
            seen += usize::from(is_write_of_b(request));
            if is_write_of_b(request) && seen == writes_of_b { Fault::Hang } else { Fault::None }
        });
        let mut run = t.kubeplan(&guarded).kubeconfig(&proxy.kubeconfig).spawn();
        eventually("it stalls", || proxy.requests().iter().filter(|it| is_write_of_b(it)).count() == writes_of_b);
        run.signal(Signal::KILL).wait().exits(KILLED);
        t.delete("Lease/kubeplan.shop");
        t.run(again).exits(code);
        assert_eq!((t.value("a"), t.value("b"), t.exists("ConfigMap/new")), (json!("1"), json!("1"), false), "{again}");
    }
}

#[test]
fn what_expired_revisions_have_created_is_still_pruned() {
    let t = Test::new();
    t.template(json!({"history": 2}));
    t.declare(&[fragile("a", "1")]);
    t.run("sync").succeeds();
    for round in 0..3 {
        t.declare(&[fragile("a", "bad"), version("new", round)]);
        t.run("sync --wait").fails();
    }
    assert_eq!(t.results(), ["4 failed", "1 succeeded"]);
    t.run(ROLLBACK).succeeds();
    assert_eq!((t.value("a"), t.exists("ConfigMap/new")), (json!("1"), false));
}

#[test]
fn an_error_is_stored_without_its_secrets() {
    let t = Test::new();
    t.template(json!({"vars": {"password": {"secret": true}}}));
    t.declare(&[note("a"), secret("key", json!({"k": "${{ vars.password }}"}))]);
    let status = json!({"kind": "Status", "code": 422, "reason": "Invalid", "message": "no hunter2-long here"});
    let refuses = |request: &Request| request.is_write() && request.path().ends_with("/configmaps/a");
    let proxy = t.proxy(move |it| if refuses(it) { Fault::Answer(422, status.to_string()) } else { Fault::None });
    t.kubeplan("sync --var password=hunter2-long").kubeconfig(&proxy.kubeconfig).run().fails();
    let listed = t.get("Secret/kubeplan.shop.v1")["metadata"].to_string();
    assert!(listed.contains(" here") && !listed.contains("hunter2"), "{listed}");
}

#[test]
fn status_knows_the_members_from_the_latest_revision() {
    let t = Test::new();
    let objects = [note("a"), deployment("web", 0, json!({}))];
    t.sync(&objects, "").succeeds();
    t.delete("Deployment/web");
    let status = t.run("status --name shop -o json").fails().json();
    assert_eq!((&status["missing"][0]["name"], &status["warnings"]), (&json!("web"), &json!([])));
    t.sync(&objects[..1], "--history 0").succeeds().prints("No changes").says("deleted 1 revision");
    t.run("status --name shop -o json").succeeds().warning("unchecked", None).says("cannot see missing members");
}

#[test]
fn a_renamed_set_keeps_its_history_and_one_that_splits_off_does_not() {
    let t = Test::new();
    let old = "sync -f app.yaml --name old";
    t.declare(&[version("a", 1), note("b"), note("c")]);
    t.run(old).succeeds();
    t.declare(&[version("a", 2), note("b"), note("c"), note("new")]);
    t.run(old).succeeds();
    t.run(&format!("{SYNC} --adopt=set:old")).succeeds().says("keeps its history");
    t.run("delete --name old").succeeds();
    t.declare(&[note("c")]);
    t.run("sync -f app.yaml --name part --adopt=set:shop").succeeds().omits("keeps its history");

    assert_eq!(t.results(), ["3 succeeded", "2 succeeded", "1 succeeded"]);
    t.run("status --name shop").succeeds();
    let report = t.run(&format!("{ROLLBACK} -o json")).succeeds().json();
    assert_eq!(actions(&report), ["update ConfigMap/a", "destroy ConfigMap/new"]);
    assert_eq!(kept(&report), ["ConfigMap/c"]);
}

#[test]
fn a_rerun_that_waits_has_the_last_word_on_a_revision_that_did_not() {
    let t = Test::new();
    t.apply(crd(&["size"]));
    let release = |n: u8| {
        [widget("w", json!({"size": n.to_string()})).annotated("kubeplan.dev/ready-when", "status.phase == 'up'")]
    };
    let good = || Value::from_iter(t.history().iter().map(|it| it["good"].clone()));
    t.sync(&release(1), "").succeeds();
    t.sync(&release(1), "--wait --timeout 1s").fails();
    assert_eq!(good(), json!([false]));
    t.set_status("Widget/w", json!({"phase": "up"}));
    t.sync(&release(2), "").succeeds();
    t.sync(&release(2), "--wait").succeeds();
    t.set_status("Widget/w", json!({"phase": "down"}));
    t.sync(&release(3), "").succeeds();
    assert_eq!(good(), json!([true, true, false]));
}

#[test]
fn a_member_that_a_partial_sync_finds_missing_is_still_wanted() {
    let t = Test::new();
    let release = |n: u8| [version("a", n), note("app")];
    t.sync(&release(1), "").succeeds();
    t.delete("ConfigMap/app");
    t.sync(&release(2), "--only ConfigMap/a").succeeds();
    t.run("status --name shop").fails().prints("app missing");
    t.sync(&release(2), "").succeeds();
    t.run(ROLLBACK).succeeds();
    assert_eq!((t.value("a"), t.exists("ConfigMap/app")), (json!("1"), true));
}
