//! `--debug`: a line for each request and each program, and never a secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;
use serde_json::json;

use crate::support::install::on_path;
use crate::support::{Fault, Printed, Request, Server, Test};

const TEMPLATE: &str = "
apiVersion: kubeplan.dev/v1
kind: Template
metadata: {name: shop}
spec:
  vars:
    tenant: {secret: true, fromEnv: TENANT}
---
apiVersion: v1
kind: Secret
metadata:
  name: for-${{ vars.tenant }}
stringData: {password: secret-value}
";

/// `VERB URL OUTCOME` of each request in the log, sorted.
fn logged_requests(output: &Printed) -> Vec<String> {
    let line = Regex::new(r"(?m)^debug: ([A-Z]+ /\S* \w+) in \d+ms$").unwrap();
    let mut requests: Vec<_> = line.captures_iter(&output.stderr).map(|found| found[1].to_owned()).collect();
    requests.sort();
    requests
}

#[test]
fn each_attempt_at_a_request_has_one_line_and_stdout_stays_clean() {
    let t = Test::new();
    t.write("a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    let proxy = t.proxy(|request| match (request.path(), request.attempt) {
        ("/api", 1) => Fault::status(503),
        ("/apis", 1) => Fault::ResetBefore,
        _ => Fault::None,
    });
    let output =
        t.kubeplan("sync -f a.yaml --name shop --debug -o json").kubeconfig(&proxy.kubeconfig).run().succeeds();
    assert_eq!(output.json()["changes"][0]["name"], "a");
    let describe = |request: &Request| {
        let outcome = request.status.map_or("failed".into(), |status| status.to_string());
        format!("{} {} {outcome}", request.method, request.url)
    };
    let mut received: Vec<_> = proxy.requests().iter().map(describe).collect();
    received.sort();
    assert_eq!(logged_requests(&output), received);
    output.says("GET /api 503").says("GET /apis failed");

    t.run("sync -f a.yaml --name shop").succeeds().omits("debug:");
}

#[test]
fn watches_are_logged_and_continue_tokens_are_shortened() {
    let t = Test::new();
    t.write(
        "two.yaml",
        "
        {apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: other}}
        ",
    );
    t.run("sync -f two.yaml --name shop").succeeds();
    let proxy = t.proxy(|request| Fault::Rewrite(request.url.replace("limit=1000", "limit=1")));
    let mut delete = t.kubeplan("delete --name shop --debug").kubeconfig(&proxy.kubeconfig).spawn();
    delete.wait_for("watch=true");
    t.patch("ConfigMap/held", json!({"metadata": {"finalizers": null}}));
    delete.wait().succeeds().says("continue=... 200");
}

#[test]
fn no_credential_or_secret_is_logged() {
    let t = Test::new();
    t.write("kubeplan.yaml", TEMPLATE);
    let credential = json!({"status": {"token": t.token()}});
    let plugin = t.script("plugin", &format!("echo '{credential}'"));
    let kubeconfig = t.kubeconfig_with("plugin", |file| {
        file["clusters"][0]["cluster"]["server"] = json!(t.server().replace("://", "://me:url-password@"));
        file["users"][0]["user"] = json!({"exec": {
            "apiVersion": "client.authentication.k8s.io/v1", "command": plugin,
            "args": ["--oidc-client-secret=plugin-argument"], "env": [{"name": "KEY", "value": "plugin-variable"}],
        }});
    });
    let sync = t.kubeplan("sync -f kubeplan.yaml --debug").env("TENANT", "secret-variable").kubeconfig(kubeconfig);
    let mut output = sync.run().succeeds().says("plugin ...: exit status: 0 in ").says("/secrets/for-(secret)");
    let encoded = STANDARD.encode("secret-value");
    for secret in
        [t.token(), "url-password", "plugin-argument", "plugin-variable", "secret-variable", "secret-value", &encoded]
    {
        output = output.omits(secret);
    }
}

#[test]
fn the_sandboxs_programs_are_logged_without_a_mirrors_password() {
    let t = Test::offline();
    for program in ["etcd", "kube-apiserver", "kube-controller-manager"] {
        t.script(&format!("servers/{program}"), "exit 1");
    }
    let sandbox = || t.kubeplan("sandbox --debug");
    sandbox().env("KUBEPLAN_SANDBOX_BIN", t.path("servers")).run().fails().says("etcd ...: started as process");

    std::fs::create_dir(t.path("bin")).unwrap();
    std::os::unix::fs::symlink(on_path("curl").expect("curl is not on PATH"), t.path("bin/curl")).unwrap();
    let mirror = Server::of_files(t.path("empty"));
    let install = sandbox().without_env("KUBEPLAN_SANDBOX_BIN").env("PATH", t.path("bin"));
    let output = install.env("KUBEPLAN_SANDBOX_MIRROR", mirror.url.replace("://", "://me:hunter2@")).run().fails();
    output.says("curl ... kube-apiserver.sha256: exit status: 22 in ").omits("hunter2");
}
