//! A credential that expires in the middle of a run.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::support::{Command, Fault, Signal, Test, eventually};

const HELD: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}";

/// A delete that holds the lock until `let_go`. Its plugin gives a token that lives for `seconds`. Each later run of the
/// plugin notes its process in `reruns`, does `again`, and then gives a token that lasts.
fn delete_with_plugin(t: &Test, seconds: i64, again: &str) -> Command {
    t.kubeplan("sync -f - --name shop").stdin(HELD).run().succeeds();
    let expiry = Timestamp::now() + SignedDuration::from_secs(seconds);
    t.write("first", json!({"status": {"token": t.token(), "expirationTimestamp": expiry}}).to_string());
    t.write("later", json!({"status": {"token": t.token()}}).to_string());
    t.write("reruns", "");
    let plugin =
        t.script("plugin", &format!("mkdir ran 2>/dev/null && exec cat first; echo $$ >>reruns; {again}; cat later"));
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": plugin});
    let kubeconfig = t.kubeconfig_with("plugin", |file| file["users"][0]["user"] = json!({"exec": exec}));
    t.kubeplan("delete --name shop -o json").kubeconfig(kubeconfig)
}

fn let_go(t: &Test) {
    t.patch("ConfigMap/held", json!({"metadata": {"finalizers": null}}));
}

#[test]
fn the_lock_is_renewed_while_the_plugin_runs_and_the_plugin_ends_with_the_command() {
    let t = Test::new();
    let mut delete = delete_with_plugin(&t, 24, "exec sleep 600").spawn();
    eventually("the plugin runs again", || !t.read("reruns").is_empty());
    let renewed_at = || t.get("Lease/kubeplan.shop")["spec"]["renewTime"].take();
    for _ in 0..2 {
        let before = renewed_at();
        eventually("the lock is renewed", || renewed_at() != before);
    }
    let_go(&t);
    // The wait lasts for as long as the plugin holds stderr open.
    delete.wait().succeeds();
    assert_eq!(t.read("reruns").lines().count(), 1);
}

#[test]
fn a_plugin_outlasts_the_requests_that_wait_for_it() {
    let t = Test::new();
    let command = delete_with_plugin(&t, -60, "until [ -e answer ]; do sleep 0.05; done");
    let mut delete = command.arg("--timeout=15s").spawn();
    delete.wait_for("has not answered yet");
    t.write("answer", "");
    let_go(&t);
    delete.wait().succeeds();
    assert_eq!(t.read("reruns").lines().count(), 1);
}

#[test]
fn a_signal_ends_the_wait_for_a_plugin() {
    let t = Test::new();
    let mut delete = delete_with_plugin(&t, -60, "trap '' TERM; touch deaf; exec sleep 600").spawn();
    eventually("the plugin hangs", || t.path("deaf").exists());
    delete.signal(Signal::TERM).wait().exits(130);
}

#[test]
fn a_plugin_that_keeps_failing_is_a_failed_login() {
    let t = Test::new();
    let mut delete = delete_with_plugin(&t, -60, "exit 7").spawn();
    eventually("the plugin has failed", || !t.read("reruns").is_empty());
    let_go(&t);
    let output = delete.wait().fails().says("failed (exit status: 7)").says("log in again");
    assert_eq!(output.json()["errors"][0]["code"], "login-failed");
}

#[test]
fn a_token_file_that_goes_away_leaves_its_last_token() {
    let t = Test::new();
    let file = t.write("token", t.token());
    let kubeconfig = |server: &str| {
        t.kubeconfig_with("file", |config| {
            config["clusters"][0]["cluster"]["server"] = json!(server);
            config["users"][0]["user"] = json!({"tokenFile": t.path("token")});
        })
    };
    // The pause is longer than a token from a file is used.
    let proxy = t.proxy(move |_| match fs::remove_file(&file) {
        Ok(()) => Fault::status(429).header("retry-after", "6"),
        Err(_) => Fault::None,
    });
    t.kubeplan("list").kubeconfig(kubeconfig(&proxy.server.url)).run().succeeds();
}
