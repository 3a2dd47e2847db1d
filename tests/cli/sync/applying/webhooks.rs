//! Admission webhooks that do not answer, or say no.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::sync::fixtures::*;

fn dead(resources: &[&str]) -> Value {
    webhook("Validating", json!({"service": {"namespace": "$NS", "name": "absent"}}), resources)
}

fn await_refusal(t: &Test) {
    eventually("the webhook is called", || {
        t.request("POST", "/api/v1/namespaces/$NS/configmaps?dryRun=All", Some(&note("probe"))).0 >= 400
    });
}

#[test]
fn a_dead_webhook_of_others_fails_the_plan_by_name() {
    let t = Test::new();
    t.create(dead(&["configmaps"]));
    await_refusal(&t);
    t.sync(&[note("a")], "-o json")
        .fails()
        .error("webhook-unavailable", "ConfigMap $NS/a")
        .says("failed calling webhook \"$NS.example.com\"")
        .omits("retrying");
}

#[test]
fn a_dead_webhook_of_ours_is_retried_to_the_deadline_and_can_be_repaired() {
    let t = Test::new();
    let report = t.settle(&[dead(&["configmaps"]), deployment("backend", 0, json!({})), note("a")], "-o json").json();
    assert_eq!(column(&report, "kind"), json!(["ConfigMap", "Deployment", "ValidatingWebhookConfiguration"]));
    await_refusal(&t);
    let changed = config("a", json!({"a": "2"}));
    t.sync(&[dead(&["configmaps"]), changed.clone()], "--timeout 2s -o json")
        .fails()
        .error("webhook-unavailable", "ConfigMap $NS/kubeplan.shop")
        .says("failed calling webhook \"$NS.example.com\"");

    let server = t.webhook(|_| Verdict::Allow);
    t.settle(&[webhook("Validating", server.client_config(), &["configmaps"]), changed], "")
        .says("its repair goes first");
    assert_eq!(t.get("ConfigMap/a")["data"]["a"], "2");
}

#[test]
fn a_dead_webhook_that_blocks_even_the_lock_can_be_dropped_or_deleted() {
    for line in [SYNC, "delete --name shop"] {
        let t = Test::new();
        let mut everything = dead(&["configmaps", "leases"]);
        everything["webhooks"][0]["rules"][0]["apiGroups"] = json!(["*"]);
        t.sync(&[dead(&["podtemplates"]), note("a").with_finalizer(), note("b")], "").succeeds();
        t.patch("ValidatingWebhookConfiguration/$NS", json!({"webhooks": everything["webhooks"]}));
        await_refusal(&t);
        t.declare(&[config("b", json!({"a": "2"}))]);
        t.run(&format!("{line} --force-finalizers --timeout 3s")).succeeds();
        assert!(!t.exists("ValidatingWebhookConfiguration/$NS") && !t.exists("ConfigMap/a"), "{line}");
    }
}

#[test]
fn no_delete_starts_after_a_failed_write_and_a_rerun_prunes_what_the_failed_run_made() {
    let t = Test::new();
    t.settle(&[note("old"), account("a")], "");
    // It passes the dry run, and refuses the real write.
    let server = t.webhook(|request| {
        if request["dryRun"] == true && request["name"] != "probe" || request["name"] == "kubeplan.shop" {
            Verdict::Allow
        } else {
            Verdict::Deny("not today".into())
        }
    });
    t.create(webhook("Validating", server.client_config(), &["configmaps", "serviceaccounts"]));
    await_refusal(&t);
    let proxy = t.proxy(|_| Fault::None);
    for (failing, denied) in [
        (vec![account("a"), note("new")], "ConfigMap $NS/new"),
        (vec![account("a").annotated("changed", "yes")], "ServiceAccount $NS/a"),
    ] {
        let objects = [&failing[..], &[service("made"), deployment("later", 0, json!({}))]].concat();
        let report = t
            .syncing(&objects, "-o json")
            .kubeconfig(&proxy.kubeconfig)
            .run()
            .fails()
            .error("admission-denied", denied)
            .json();
        let results = column(&report, "result").to_string();
        assert!(results.contains("failed") && results.ends_with(r#""skipped","skipped"]"#), "{results}");
    }
    assert!(proxy.writes().iter().all(|request| request.method != "DELETE" || request.path().contains("/leases/")));
    assert!(t.exists("Service/made") && t.exists("ConfigMap/old"));

    // The delete of `old` is denied, and so it stays in the inventory.
    t.sync(&[account("a")], "-o json").fails().error("admission-denied", "ConfigMap $NS/old").says("not today");
    assert!(!t.exists("Service/made") && t.kinds().as_str().unwrap().contains("ConfigMap"));
    t.delete("ValidatingWebhookConfiguration/$NS");
    eventually("the rerun succeeds", || t.run(SYNC).code == 0);
    assert!(!t.exists("ConfigMap/old") && t.kinds() == "ServiceAccount");
}

#[test]
fn a_mutating_webhook_shows_in_the_diff_and_a_new_one_takes_recheck() {
    let t = Test::new();
    t.settle(&[note("a")], "");
    let called = Arc::new(AtomicBool::new(false));
    let seen = called.clone();
    let server = t.webhook(move |_| {
        seen.store(true, Ordering::SeqCst);
        Verdict::Patch(json!([{"op": "add", "path": "/metadata/labels/injected", "value": "yes"}]))
    });
    let mut mutating = webhook("Mutating", server.client_config(), &["configmaps"]);
    mutating["webhooks"][0]["objectSelector"] = json!({"matchExpressions": [{"key": PART_OF, "operator": "Exists"}]});
    t.create(mutating);
    eventually("the webhook is called", || {
        t.run(&format!("{SYNC} --dry-run --recheck")).code == 0 && called.load(Ordering::SeqCst)
    });
    t.run(&format!("{SYNC} --dry-run")).succeeds().prints("No changes.");
    t.settle(&[note("a")], "--recheck").prints("+  injected: \"yes\"");
}
